// A library of operations on a Value that is i32 or u32.

fn less(a: Value, b: Value) -> bool {
  return a < b;
}

fn equal(a: Value, b: Value) -> bool {
  return a == b;
}

fn maximum(a: Value, b: Value) -> Value {
  return max(a, b);
}

fn minimum(a: Value, b: Value) -> Value {
  return min(a, b);
}

fn sign_of(x: Value) -> Value {
  return Value(x > 0) - Value(x < 0);
}

fn divide(a: Value, b: Value) -> Value {
  return a / b;
}

fn remainder(a: Value, b: Value) -> Value {
  return a - a / b * b;
}

fn modulo(a: Value, b: Value) -> Value {
  let rest = remainder(a, b);
  return select(rest, rest + b, (rest != 0) & ((rest ^ b) < 0));
}

fn shift_left(x: Value, count: Value) -> Value {
  return select(0, x << u32(count), u32(count) < 32);
}

fn shift_right(x: Value, count: Value) -> Value {
  return select((x >> 31) >> 1, x >> u32(count), u32(count) < 32);
}
