// A library of NumPy's divisions on a Value that is i32 or u32. Dividing by zero gives zero.

fn floor_quotient(a: Value, b: Value) -> Value {
  let rest = remainder(a, b);
  return select(a / b - Value((rest != 0) & ((rest ^ b) < 0)), 0, b == 0);
}

fn floor_rest(a: Value, b: Value) -> Value {
  return select(modulo(a, b), 0, b == 0);
}

fn truncated_rest(a: Value, b: Value) -> Value {
  return select(remainder(a, b), 0, b == 0);
}

fn integer_power(a: Value, b: Value) -> Value {
  return Value(whole_power(vec2(u32(a), 0), vec2(u32(b), 0)).x);
}
