// A library of powers whose base is an integer, held as an int64.

// A negative exponent gives the reciprocal, rounded towards zero.
fn whole_power(base: vec2u, exponent: vec2u) -> vec2u {
  var product = vec2u(1, 0);
  var factor = base;
  for (var bits = abs64(exponent); any(bits != vec2u()); bits = shift_right64(bits, 1)) {
    product = select(product, multiply64(product, factor), (bits.x & 1) == 1);
    factor = multiply64(factor, factor);
  }
  return select(product, vec2u(), negative64(exponent) & any(abs64(base) != vec2u(1, 0)));
}

fn truncated_power(base: vec2u, exponent: f32) -> vec2u {
  if (exponent == floor(exponent)) {
    return whole_power(base, float_to64(exponent));
  }
  // A root that is whole must not fall just short.
  let power = pow(float_from64(base), exponent);
  return float_to64(select(power, round(power), abs(power - round(power)) < 1e-6 * power));
}
