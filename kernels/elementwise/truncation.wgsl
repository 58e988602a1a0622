// A library of casts from f32 that round towards zero, stop at the ends of the range, and give 0 for NaN. WGSL's own
// stop short of the upper end, and give any value for NaN.

fn truncated_i32(x: f32) -> i32 {
  return select(select(i32(x), 0x7fffffff, x >= 0x1p31f), 0, is_nan(x));
}

fn truncated_u32(x: f32) -> u32 {
  return select(select(u32(x), 0xffffffffu, x >= 0x1p32f), 0u, is_nan(x) | has_minus(x));
}

fn truncated_i64(x: f32) -> vec2u {
  let end = select(vec2(0xffffffffu, 0x7fffffffu), vec2(0u, 0x80000000u), has_minus(x));
  return select(select(float_to64(x), end, size_bits(x) >= size_bits(0x1p63f)), vec2u(), is_nan(x));
}
