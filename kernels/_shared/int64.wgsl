// A library of arithmetic on int64, held as its low and its high word. All of it wraps round.

fn widen64(x: i32) -> vec2u {
  return bitcast<vec2u>(vec2(x, x >> 31));
}

fn negative64(x: vec2u) -> bool {
  return x.y >= 0x80000000u;
}

fn below64(a: vec2u, b: vec2u) -> bool {
  return select(a.y < b.y, a.x < b.x, a.y == b.y);
}

fn add64(a: vec2u, b: vec2u) -> vec2u {
  return a + b + vec2(0, u32(a.x + b.x < a.x));
}

fn subtract64(a: vec2u, b: vec2u) -> vec2u {
  return a - b - vec2(0, u32(a.x < b.x));
}

fn negate64(x: vec2u) -> vec2u {
  return subtract64(vec2u(), x);
}

fn abs64(x: vec2u) -> vec2u {
  return select(x, negate64(x), negative64(x));
}

fn high_product(a: u32, b: u32) -> u32 {
  let cross = (a >> 16) * (b & 0xffff) + (((a & 0xffff) * (b & 0xffff)) >> 16);
  let middle = (a & 0xffff) * (b >> 16) + (cross & 0xffff);
  return (a >> 16) * (b >> 16) + (cross >> 16) + (middle >> 16);
}

fn multiply64(a: vec2u, b: vec2u) -> vec2u {
  return vec2(a.x * b.x, high_product(a.x, b.x) + a.x * b.y + a.y * b.x);
}

// The count is below 64.
fn shift_left64(x: vec2u, count: u32) -> vec2u {
  let moved = x << vec2(count);
  return select(vec2(moved.x, moved.y | ((x.x >> 1) >> ~count)), vec2(0, moved.x), count >= 32);
}

// Zeros come in from the left. The count is below 64.
fn shift_right64(x: vec2u, count: u32) -> vec2u {
  let moved = x >> vec2(count);
  return select(vec2(moved.x | ((x.y << 1) << ~count), moved.y), vec2(moved.y, 0), count >= 32);
}

// Rounds towards zero. The divisor is not zero.
fn divide64(a: vec2u, b: vec2u) -> vec2u {
  var rest = abs64(a);
  let divisor = abs64(b);
  var quotient = vec2(rest.x / divisor.x, 0);
  if ((rest.y | divisor.y) != 0) {
    quotient = vec2u();
    for (var bit = 63u; bit < 64; bit--) {
      if (!below64(shift_right64(rest, bit), divisor)) {
        rest = subtract64(rest, shift_left64(divisor, bit));
        quotient |= shift_left64(vec2u(1, 0), bit);
      }
    }
  }
  return select(quotient, negate64(quotient), negative64(a ^ b));
}

fn float_from64(x: vec2u) -> f32 {
  let size = abs64(x);
  // At most 31 bits are kept, since some devices round a larger u32 twice.
  let excess = select(33 - countLeadingZeros(size.y), size.x >> 31, size.y == 0);
  let leading = shift_right64(size, excess);
  // The bits that were shifted out can still break a tie.
  let inexact = any(shift_left64(leading, excess) != size);
  return ldexp(f32(leading.x | u32(inexact)), i32(excess)) * select(1.0, -1.0, negative64(x));
}

// Rounds towards zero.
fn float_to64(x: f32) -> vec2u {
  let high = floor(abs(x) * 0x1p-32f);
  let size = vec2(u32(abs(x) - high * 0x1p32f), u32(high));
  return select(size, negate64(size), x < 0);
}
