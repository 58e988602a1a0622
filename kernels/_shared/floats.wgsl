// A library of exact operations on f32. They work on bits, since a compiler may assume that no value is NaN or infinite.

// WGSL refuses a constant that is not finite, but not a function that gives one.
fn from_bits(bits: u32) -> f32 {
  return bitcast<f32>(bits);
}

fn nan() -> f32 {
  return from_bits(0x7fc00000u);
}

fn infinity() -> f32 {
  return from_bits(0x7f800000u);
}

fn size_bits(x: f32) -> u32 {
  return bitcast<u32>(x) & 0x7fffffff;
}

fn is_nan(x: f32) -> bool {
  return size_bits(x) > 0x7f800000;
}

fn is_infinite(x: f32) -> bool {
  return size_bits(x) == 0x7f800000;
}

fn is_finite(x: f32) -> bool {
  return size_bits(x) < 0x7f800000;
}

fn has_minus(x: f32) -> bool {
  return bitcast<i32>(x) < 0;
}

fn with_sign(size: f32, signed: f32) -> f32 {
  return from_bits(size_bits(size) | (bitcast<u32>(signed) & 0x80000000u));
}

// The exponent as it is stored, but 1 for a subnormal number: |x| is mantissa * 2^(exponent - 150).
fn exponent_of(x: f32) -> u32 {
  return max(size_bits(x) >> 23, 1);
}

fn mantissa_of(x: f32) -> u32 {
  return size_bits(x) - ((exponent_of(x) - 1) << 23);
}

fn place_in_order(x: f32) -> i32 {
  return select(i32(size_bits(x)), -i32(size_bits(x)), has_minus(x));
}

fn less(a: f32, b: f32) -> bool {
  return (place_in_order(a) < place_in_order(b)) & !is_nan(a) & !is_nan(b);
}

fn equal(a: f32, b: f32) -> bool {
  return (place_in_order(a) == place_in_order(b)) & !is_nan(a);
}

fn maximum(a: f32, b: f32) -> f32 {
  return select(a, b, less(a, b) | is_nan(b));
}

fn minimum(a: f32, b: f32) -> f32 {
  return select(a, b, less(b, a) | is_nan(b));
}

fn sign_of(x: f32) -> f32 {
  return select(with_sign(1, x), x, (size_bits(x) == 0) | is_nan(x));
}

// Correctly rounded among normal numbers. WGSL's quotient may be off by 2.5 units, so that 49 / 49 is not 1.
fn divide(a: f32, b: f32) -> f32 {
  let top = (size_bits(a) & 0x7fffff) | 0x800000;
  let bottom = (size_bits(b) & 0x7fffff) | 0x800000;
  let doubled = u32(top < bottom);
  let inverse = 1 / from_bits(bottom + 0x3f000000);
  let guess = size_bits(from_bits(top + 0x3f000000 + (doubled << 23)) * inverse) - 0x3f000000;
  // The residual is small, so the words that wrap round give it exactly.
  let residual = i32((top << (23 + doubled)) - guess * bottom);
  let steps = i32(floor(f32(residual) * inverse * 0x1p-23f));
  let mantissa = guess + u32(steps) + u32(2 * (residual - steps * i32(bottom)) > i32(bottom));
  let exponents = vec2(size_bits(a), size_bits(b)) >> vec2(23);
  let exponent = exponents.x - exponents.y + 127 - doubled;
  let exact = from_bits((((exponent - 1) << 23) + mantissa) | ((bitcast<u32>(a) ^ bitcast<u32>(b)) & 0x80000000u));
  return select(a / b, exact, max(max(exponents.x - 1, exponents.y - 1), exponent - 1) < 254);
}

// Has the sign of a. Long division of the mantissas, eight bits at a time, makes it exact.
fn remainder(a: f32, b: f32) -> f32 {
  if (!is_finite(a) | is_nan(b) | (size_bits(b) == 0)) {
    return nan();
  }
  if (size_bits(a) < size_bits(b)) {
    return a;
  }
  var rest = mantissa_of(a) % mantissa_of(b);
  for (var bits = exponent_of(a) - exponent_of(b); bits > 0; bits -= min(bits, 8)) {
    rest = (rest << min(bits, 8)) % mantissa_of(b);
  }
  return with_sign(ldexp(f32(rest) * 0x1p-23f, i32(exponent_of(b)) - 127), a);
}

// Has the sign of b.
fn modulo(a: f32, b: f32) -> f32 {
  let rest = remainder(a, b);
  return with_sign(select(rest, rest + b, (size_bits(rest) != 0) & (has_minus(a) != has_minus(b))), b);
}

// The nearest float16, for a size from 2^-14 to 65504. Any other keeps eleven bits too.
fn to_half(x: f32) -> f32 {
  let bits = bitcast<u32>(x);
  return select(x, from_bits((bits + 0xfff + ((bits >> 13) & 1)) & 0xffffe000u), is_finite(x));
}

fn quantize(quotient: f32, zero_point: f32, least: f32, greatest: f32) -> f32 {
  return select(clamp(round(quotient) + zero_point, least, greatest), least, is_nan(quotient));
}
