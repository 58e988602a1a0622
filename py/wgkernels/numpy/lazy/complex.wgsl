// A library of functions on complex numbers, each a vec2f of its real and its imaginary part.

fn complex_equal(a: vec2f, b: vec2f) -> bool {
  return equal(a.x, b.x) & equal(a.y, b.y);
}

// By the real parts, and then the imaginary ones.
fn complex_less(a: vec2f, b: vec2f) -> bool {
  return less(a.x, b.x) | (equal(a.x, b.x) & less(a.y, b.y));
}

fn complex_is_nan(z: vec2f) -> bool {
  return is_nan(z.x) | is_nan(z.y);
}

fn conjugate(z: vec2f) -> vec2f {
  return vec2(z.x, negated(z.y));
}

fn times_i(z: vec2f) -> vec2f {
  return vec2(negated(z.y), z.x);
}

fn over_i(z: vec2f) -> vec2f {
  return vec2(z.y, negated(z.x));
}

fn complex_product(a: vec2f, b: vec2f) -> vec2f {
  return vec2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

fn over_real(z: vec2f, divisor: f32) -> vec2f {
  return vec2(divide(z.x, divisor), divide(z.y, divisor));
}

// Smith's method, which squares nothing.
fn complex_quotient(a: vec2f, b: vec2f) -> vec2f {
  if (is_zero(b.y)) {
    return over_real(a, b.x);
  }
  let is_steep = abs(b.y) > abs(b.x);
  let top = select(a, over_i(a), is_steep);
  let bottom = select(b, over_i(b), is_steep);
  let slope = bottom.y / bottom.x;
  return over_real(top + slope * over_i(top), bottom.x + bottom.y * slope);
}

fn complex_sign(z: vec2f) -> vec2f {
  return select(over_real(z, hypotenuse(z.x, z.y)), z, complex_equal(z, vec2f()));
}

fn complex_exponential(z: vec2f) -> vec2f {
  let turned = exponential(z.x) * cosine_and_sine(z.y);
  return vec2(turned.x, select(turned.y, z.y, is_zero(z.y)));
}

fn complex_expm1(z: vec2f) -> vec2f {
  let half_sine = cosine_and_sine(0.5 * z.y).y;
  return vec2(unless_nan(expm1(z.x), z.x) * cosine_and_sine(z.y).x - 2 * half_sine * half_sine, complex_exponential(z).y);
}

fn complex_logarithm(z: vec2f) -> vec2f {
  return vec2(logarithm(hypotenuse(z.x, z.y)), angle_of_point(z.x, z.y));
}

fn complex_log1p(z: vec2f) -> vec2f {
  let far = complex_logarithm(vec2(1 + z.x, z.y));
  return vec2(select(far.x, 0.5 * log1p(2 * z.x + dot(z, z)), dot(z, z) < 0.25), far.y);
}

fn complex_root(z: vec2f) -> vec2f {
  if (is_infinite(z.y) | complex_equal(z, vec2f())) {
    return vec2(abs(z.y), z.y);
  }
  let larger = sqrt(0.5 * abs(z.x) + hypotenuse(0.5 * z.x, 0.5 * z.y));
  let parts = vec2(larger, abs(z.y) / (2 * larger));
  return select(vec2(parts.x, with_sign(parts.y, z.y)), vec2(parts.y, with_sign(parts.x, z.y)), z.x < 0);
}

// Small whole exponents take products, which are exact where they can be.
fn complex_power(base: vec2f, exponent: vec2f) -> vec2f {
  if (is_zero(exponent.y) & equal(exponent.x, floor(exponent.x)) & (abs(exponent.x) < 100)) {
    var product = vec2f(1, 0);
    var factor = base;
    for (var bits = u32(abs(exponent.x)); bits > 0; bits >>= 1) {
      product = select(product, complex_product(product, factor), (bits & 1) == 1);
      factor = complex_product(factor, factor);
    }
    return select(product, complex_quotient(vec2f(1, 0), product), exponent.x < 0);
  }
  if (complex_equal(base, vec2f())) {
    return select(vec2(nan()), vec2f(), exponent.x > 0);
  }
  return complex_exponential(complex_product(exponent, complex_logarithm(base)));
}

fn complex_sinh(z: vec2f) -> vec2f {
  let parts = vec2(hyperbolic_sine(z.x), hyperbolic_cosine(z.x)) * cosine_and_sine(z.y);
  return vec2(parts.x, select(parts.y, z.y, is_zero(z.y)));
}

fn complex_cosh(z: vec2f) -> vec2f {
  let parts = vec2(hyperbolic_cosine(z.x), hyperbolic_sine(z.x)) * cosine_and_sine(z.y);
  return vec2(parts.x, select(parts.y, z.y * sign(z.x), is_zero(z.y)));
}

fn complex_tanh(z: vec2f) -> vec2f {
  let point = cosine_and_sine(z.y);
  if (abs(z.x) > 20) {
    return vec2(sign(z.x), 4 * point.x * point.y * exp(-2 * abs(z.x)));
  }
  let sinh = hyperbolic_sine(z.x);
  return vec2(sinh * hyperbolic_cosine(z.x), point.x * point.y) / (sinh * sinh + point.x * point.x);
}

// The inverse functions follow Kahan (1987), whose forms respect the sign of zero on a branch cut.
fn complex_asin(z: vec2f) -> vec2f {
  let below = complex_root(vec2(1 - z.x, negated(z.y)));
  let above = complex_root(vec2(1 + z.x, z.y));
  let area = area_sine(below.x * above.y - below.y * above.x);
  return vec2(angle_of_point(below.x * above.x - below.y * above.y, z.x), area);
}

fn complex_acos(z: vec2f) -> vec2f {
  let below = complex_root(vec2(1 - z.x, negated(z.y)));
  let above = complex_root(vec2(1 + z.x, z.y));
  return vec2(2 * angle_of_point(above.x, below.x), area_sine(above.x * below.y - above.y * below.x));
}

fn complex_acosh(z: vec2f) -> vec2f {
  let angle = complex_acos(z);
  return vec2(abs(angle.y), with_sign(angle.x, z.y));
}

fn complex_atanh(z: vec2f) -> vec2f {
  return 0.5 * (complex_log1p(z) - complex_log1p(vec2(negated(z.x), negated(z.y))));
}
