// A library of NumPy's functions on f32 that no operator has.

fn is_zero(x: f32) -> bool {
  return size_bits(x) == 0;
}

fn negated(x: f32) -> f32 {
  return from_bits(bitcast<u32>(x) ^ 0x80000000u);
}

fn square_root(x: f32) -> f32 {
  return select(sqrt(x), nan(), x < 0);
}

// Some devices lose the sign of a zero that rounding gives.
fn signed_like(whole: f32, x: f32) -> f32 {
  return select(x, with_sign(whole, x), is_finite(x));
}

fn floor_quotient(a: f32, b: f32) -> f32 {
  if (is_zero(b) | is_nan(a) | is_nan(b)) {
    return a / b;
  }
  let rest = remainder(a, b);
  let quotient = round(divide(a - rest, b)) - f32(!is_zero(rest) & (has_minus(a) != has_minus(b)));
  return select(nan(), with_sign(quotient, from_bits(bitcast<u32>(a) ^ bitcast<u32>(b))), is_finite(a));
}

// The halves that distances are raised to take a root and products, which is quicker and closer than a logarithm.
fn real_power(base: f32, exponent: f32) -> f32 {
  let size = abs(exponent);
  if ((equal(size, 0.5) | equal(size, 1.5)) & (base > 1e-20) & (base < 1e20) & is_finite(base)) {
    let power = sqrt(base) * select(1, base, size > 1);
    return select(power, 1 / power, exponent < 0);
  }
  return float_power(base, exponent, (size < 0x1p24f) & ((u32(size) & 1) == 1) & equal(size, floor(size)));
}

fn hypotenuse(a: f32, b: f32) -> f32 {
  let larger = from_bits(max(size_bits(a), size_bits(b)));
  // A power of two, which changes no digit, keeps the squares in range.
  let shift = clamp(i32(exponent_of(larger)) - 127, -100, 100);
  let scaled = ldexp(vec2(a, b), vec2(-shift));
  let length = select(larger, ldexp(sqrt(dot(scaled, scaled)), shift), is_finite(larger));
  return select(length, infinity(), is_infinite(a) | is_infinite(b));
}

fn log_of_sum(a: f32, b: f32) -> f32 {
  let larger = maximum(a, b);
  return select(larger, larger + log1p(exp(-abs(a - b))), is_finite(a) & is_finite(b));
}

fn binary_logarithm(x: f32) -> f32 {
  let parts = log2_parts(x);
  return select(logarithm(x), parts.x + parts.y, is_finite(x) & !has_minus(x) & !is_zero(x));
}

fn next_after(a: f32, b: f32) -> f32 {
  let stepped = from_bits(bitcast<u32>(a) + select(0xffffffffu, 1u, less(a, b) != has_minus(a)));
  let next = select(stepped, with_sign(from_bits(1), b), is_zero(a));
  return select(select(next, b, equal(a, b)), nan(), is_nan(a) | is_nan(b));
}

// The same for values that are float16.
fn next_half_after(a: f32, b: f32) -> f32 {
  let grows = is_zero(a) | (less(a, b) != has_minus(a));
  let size = min(abs(a), 65536);
  let spacing = max(from_bits((size_bits(size) - u32(!grows)) & 0x7f800000) * 0x1p-10f, 0x1p-24f);
  let next = with_sign(size + select(-spacing, spacing, grows), select(a, b, is_zero(a)));
  return select(select(next, b, equal(a, b)), nan(), is_nan(a) | is_nan(b));
}

// The top word of the 96-bit product, whose bias is at most 2^-32.
fn count_below(words: vec2u, limit: u32) -> u32 {
  return add64(multiply64(vec2(words.y, 0), vec2(limit, 0)), vec2(high_product(words.x, limit), 0)).y;
}
