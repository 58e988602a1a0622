// A library of the operations of integers.wgsl, for int64.

fn floor_quotient(a: vec2u, b: vec2u) -> vec2u {
  if (equal(b, vec2u())) {
    return b;
  }
  let quotient = divide(a, b);
  let rest = subtract64(a, multiply64(quotient, b));
  return subtract64(quotient, vec2(u32(!equal(rest, vec2u()) & negative64(rest ^ b)), 0));
}

fn floor_rest(a: vec2u, b: vec2u) -> vec2u {
  return modulo(a, select(b, vec2(1, 0), equal(b, vec2u())));
}

fn truncated_rest(a: vec2u, b: vec2u) -> vec2u {
  return remainder(a, select(b, vec2(1, 0), equal(b, vec2u())));
}

// The nearest i32.
fn saturated(x: vec2u) -> i32 {
  return select(select(0x7fffffff, -0x7fffffff - 1, negative64(x)), i32(x.x), equal(x, widen64(i32(x.x))));
}
