// A library of the operations of integers.wgsl, for int64.

fn less(a: vec2u, b: vec2u) -> bool {
  return select(below64(a, b), negative64(a), negative64(a ^ b));
}

fn equal(a: vec2u, b: vec2u) -> bool {
  return all(a == b);
}

fn maximum(a: vec2u, b: vec2u) -> vec2u {
  return select(a, b, less(a, b));
}

fn minimum(a: vec2u, b: vec2u) -> vec2u {
  return select(a, b, less(b, a));
}

fn sign_of(x: vec2u) -> vec2u {
  return widen64(select(i32(any(x != vec2u())), -1, negative64(x)));
}

fn divide(a: vec2u, b: vec2u) -> vec2u {
  return divide64(a, b);
}

fn remainder(a: vec2u, b: vec2u) -> vec2u {
  return subtract64(a, multiply64(divide64(a, b), b));
}

fn modulo(a: vec2u, b: vec2u) -> vec2u {
  let rest = remainder(a, b);
  return select(rest, add64(rest, b), !equal(rest, vec2u()) & negative64(rest ^ b));
}

fn shift_left(x: vec2u, count: vec2u) -> vec2u {
  return select(vec2u(), shift_left64(x, count.x), below64(count, vec2u(64, 0)));
}

fn shift_right(x: vec2u, count: vec2u) -> vec2u {
  let fill = widen64(-i32(negative64(x)));
  return fill ^ select(vec2u(), shift_right64(x ^ fill, count.x), below64(count, vec2u(64, 0)));
}
