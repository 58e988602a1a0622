// A library of exponentials, logarithms and their kin, with a small relative error even where they pass through zero.

// exp(x) - 1.
fn expm1(x: f32) -> f32 {
  let high_terms = 1.0 / 24 + x * (1.0 / 120 + x * (1.0 / 720 + x * (1.0 / 5040)));
  return select(exp(x) - 1, x * (1 + x * (0.5 + x * (1.0 / 6 + x * high_terms))), abs(x) < 0.4);
}

// log(1 + x) for x from -0.3 to 0.42, where WGSL's `log` promises only an absolute error.
fn log_near_one(x: f32) -> f32 {
  let ratio = x / (1 + 0.5 * x);
  let s = ratio * ratio;
  return ratio * (1 + s * (1.0 / 12 + s * (1.0 / 80 + s * (1.0 / 448 + s * (1.0 / 2304)))));
}

// log2 |x| as a whole number and a rest, for a finite x other than zero.
fn log2_parts(x: f32) -> vec2f {
  let bits = size_bits(f32(mantissa_of(x)));
  let whole = (bits - 0x3f3504f3) >> 23; // Leaves a factor between the square roots of 0.5 and of 2.
  let factor = from_bits(bits - (whole << 23));
  return vec2(f32(i32(whole + exponent_of(x)) - 150), 1.442695041 * log_near_one(factor - 1));
}

fn logarithm(x: f32) -> f32 {
  let parts = log2_parts(x);
  let of_size = select(x, 0.693147181 * (parts.x + parts.y), is_finite(x));
  return select(select(of_size, nan(), has_minus(x)), -infinity(), size_bits(x) == 0);
}

// log(1 + x).
fn log1p(x: f32) -> f32 {
  return select(logarithm(1 + x), log_near_one(x), abs(x) < 0.3);
}

fn softplus(x: f32) -> f32 {
  return relu(x) + log1p(exp(-abs(x)));
}

// exp(|x|) / 2, which is finite a little further than exp(|x|).
fn half_growth(x: f32) -> f32 {
  return exponential(abs(x) - 0.693147181);
}

fn hyperbolic_cosine(x: f32) -> f32 {
  return half_growth(x) + 0.5 * exp(-abs(x));
}

fn hyperbolic_sine(x: f32) -> f32 {
  let s = x * x;
  let near_zero = x * (1 + s * (1.0 / 6 + s * (1.0 / 120 + s * (1.0 / 5040 + s * (1.0 / 362880)))));
  return select(with_sign(half_growth(x) - 0.5 * exp(-abs(x)), x), near_zero, abs(x) < 1);
}

fn area_sine(x: f32) -> f32 {
  let size = abs(x);
  let is_large = size > 4096;
  let excess = select(size + size * size / (1 + sqrt(1 + size * size)), size - 1, is_large);
  return with_sign(log1p(excess) + select(0.0, 0.693147181, is_large), x);
}

fn area_cosine(x: f32) -> f32 {
  let is_large = x > 4096;
  // As a product, since a compiler may reorder a sum so that the 1 comes off last.
  let root = sqrt(x - 1);
  let excess = select(root * (root + sqrt(x + 1)), x - 1, is_large);
  return select(log1p(excess) + select(0.0, 0.693147181, is_large), nan(), x < 1);
}

fn area_tangent(x: f32) -> f32 {
  return select(with_sign(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x), nan(), abs(x) > 1);
}

fn error_function(x: f32) -> f32 {
  let s = x * x;
  let near_zero = x * (1.12837909 + s * (-0.376119294 + s * (0.112737332 + s * (-0.0263601701 + s * 0.00415874427))));
  return select(with_sign(1 - 2 * normal_tail(1.414213562 * x), x), near_zero, abs(x) < 0.75);
}

// As C's pow. Small whole exponents take products, which are exact where they can be.
fn float_power(base: f32, exponent: f32, is_odd: bool) -> f32 {
  if (equal(exponent, 2)) {
    return base * base;
  }
  let is_whole = equal(exponent, floor(exponent));
  if (is_whole & (abs(exponent) <= 32)) {
    var product = 1.0;
    var factor = select(base, divide(1, base), exponent < 0);
    for (var bits = u32(abs(exponent)); bits > 0; bits >>= 1) {
      product *= select(1.0, factor, (bits & 1) == 1);
      factor *= factor;
    }
    return product;
  }
  let parts = log2_parts(base);
  let is_ordinary = is_finite(base) & (size_bits(base) != 0);
  let log_size = select(select(-infinity(), infinity(), is_infinite(base)), parts.x + parts.y, is_ordinary);
  let size = select(exp2(exponent * log_size), 1.0, equal(abs(base), 1));
  let is_undefined = is_nan(base) | (is_nan(exponent) & !equal(base, 1)) | (is_ordinary & has_minus(base) & !is_whole);
  return select(select(size, -size, is_odd & has_minus(base)), nan(), is_undefined);
}
