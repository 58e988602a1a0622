// A library of circular functions. WGSL's own need only be good to 2^-11, and only from -pi to pi.

// A whole number of quarter turns, and the angle that is left, for a size of 64 or more. The product with 1 / 2pi
// takes just the 96 bits of that constant which bear on the fraction of a turn (Payne and Hanek's method).
fn split_large_angle(size: f32) -> vec2f {
  var table = array(0u, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410, 0x7f9458ea);
  let first_bit = exponent_of(size) - 118;
  let at = first_bit / 32;
  let words = vec4(table[at], table[at + 1], table[at + 2], table[at + 3]);
  let window = (words.xyz << vec3(first_bit)) | ((words.yzw >> vec3(1)) >> vec3(~first_bit));
  let mantissa = mantissa_of(size);
  let turn = add64(multiply64(vec2(mantissa, 0), window.yx), vec2(high_product(mantissa, window.z), 0));
  let quarters = (turn.y + 0x20000000) >> 30;
  return vec2(f32(quarters), float_from64(turn - vec2(0, quarters << 30)) * (6.283185307179586 * 0x1p-64));
}

fn split_angle(size: f32) -> vec2f {
  if (size >= 64) {
    return split_large_angle(size);
  }
  // In steps of 2^-31, a quarter turn is 0xc90fdaa2 and a fraction. Floats in parts would not survive a compiler that
  // reassociates, so the whole steps come off in integers. What is left is small, and words that wrap give it exactly.
  let quarters = round(size * 0.636619772);
  let steps = (mantissa_of(size) << (exponent_of(size) - 119)) - u32(quarters) * 0xc90fdaa2;
  let rest = f32(bitcast<i32>(steps)) * 0x1p-31f - quarters * 6.077100506506192e-11;
  return vec2(quarters, select(rest, size, quarters == 0));
}

fn cosine_and_sine(x: f32) -> vec2f {
  let parts = split_angle(abs(x));
  let s = parts.y * parts.y;
  let near = vec2(
    1 + s * (-0.5 + s * (1.0 / 24 + s * (-1.0 / 720 + s * (1.0 / 40320)))),
    parts.y * (1 + s * (-1.0 / 6 + s * (1.0 / 120 + s * (-1.0 / 5040 + s * (1.0 / 362880))))),
  );
  let quarters = u32(parts.x);
  let turned = select(near, vec2(-near.y, near.x), (quarters & 1) == 1) * select(1.0, -1.0, (quarters & 2) == 2);
  return select(vec2(nan()), vec2(turned.x, select(turned.y, -turned.y, has_minus(x))), is_finite(x));
}

fn tangent(x: f32) -> f32 {
  let point = cosine_and_sine(x);
  return point.y / point.x;
}

// The angle of a point whose coordinates are not negative. The polynomial is a fit with a relative error of 2e-8.
fn angle_of(x: f32, y: f32) -> f32 {
  let is_steep = y > x;
  let slope = select(y, x, is_steep) / select(x, y, is_steep);
  let s = slope * slope;
  let high_terms = 0.106408929 + s * (-0.0750419651 + s * (0.0426902376 + s * (-0.0160677636 + s * 0.00284965386)));
  let angle = slope * (1 + s * (-0.333330733 + s * (0.199926184 + s * (-0.142036352 + s * high_terms))));
  return select(angle, 1.570796327 - angle, is_steep);
}

fn arc_tangent(x: f32) -> f32 {
  return with_sign(angle_of(1, abs(x)), x);
}

// As C's atan2. Two sizes that a device may flush to zero are taken as whole numbers, whose ratio is the same.
fn angle_of_point(x: f32, y: f32) -> f32 {
  let bits = vec2(size_bits(x), size_bits(y));
  let sizes = select(abs(vec2(x, y)), vec2f(bits), max(bits.x, bits.y) < 0x800000);
  let slope = select(divide(sizes.y, sizes.x), f32(bits.y != 0), (bits.x == bits.y) | (bits.y == 0));
  let angle = select(angle_of(1, slope), 1.570796327, (bits.x == 0) & (bits.y != 0));
  return select(with_sign(select(angle, 3.141592654 - angle, has_minus(x)), y), nan(), is_nan(x) | is_nan(y));
}

fn other_leg(x: f32) -> f32 {
  return select(sqrt((1 - x) * (1 + x)), nan(), abs(x) > 1);
}

fn arc_sine(x: f32) -> f32 {
  return with_sign(angle_of(other_leg(x), abs(x)), x);
}

fn arc_cosine(x: f32) -> f32 {
  let angle = angle_of(abs(x), other_leg(x));
  return select(angle, 3.141592654 - angle, x < 0);
}
