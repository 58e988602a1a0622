// A library of activations. Each lets a NaN through, and none can overflow. NVIDIA's compiler turns a choice between
// two floats that are compared into `max` or `min`, which drop a NaN. So such choices go by the bits.

fn unless_nan(result: f32, x: f32) -> f32 {
  return select(result, x, (bitcast<u32>(x) & 0x7fffffff) > 0x7f800000);
}

// As integers, the floats from -0 to -infinity are the lowest.
fn relu(x: f32) -> f32 {
  return select(x, 0.0, bitcast<i32>(x) <= -0x800000);
}

fn leaky_relu(x: f32, slope: f32) -> f32 {
  return select(x, slope * x, x < 0);
}

fn clip(x: f32, low: f32, high: f32) -> f32 {
  return unless_nan(min(max(x, low), high), x);
}

fn hard_sigmoid(x: f32, slope: f32, offset: f32) -> f32 {
  return clip(slope * x + offset, 0, 1);
}

// Some devices' `exp` turns a NaN into an infinity.
fn exponential(x: f32) -> f32 {
  return unless_nan(exp(x), x);
}

fn sigmoid(x: f32) -> f32 {
  let decay = exponential(-abs(x));
  return select(1.0, decay, x < 0) / (1 + decay);
}

fn swish(x: f32, slope: f32) -> f32 {
  return x * sigmoid(slope * x);
}

fn hyperbolic_tangent(x: f32) -> f32 {
  let decay = exp(-2 * abs(x));
  // Near zero, 1 - decay would cancel.
  let s = x * x;
  let near_zero = x * (1 + s * (-0.33333285 + s * (0.133308976 + s * (-0.0535351727 + s * 0.0186690172))));
  return select(sign(x) * (1 - decay) / (1 + decay), near_zero, abs(x) < 0.4);
}

// The chance that a standard normal variable exceeds |x|. The polynomial is a fit with a relative error of 8e-7.
fn normal_tail(x: f32) -> f32 {
  let t = 1 / (1 + 0.36 * abs(x));
  let high_terms = 0.0250373657 + t * (0.18314748 + t * (-0.181375694 + t * 0.0475269575));
  return exp2(-0.72134752 * x * x) * t * (0.143720263 + t * (0.141671177 + t * (0.140272433 + t * high_terms)));
}

fn gelu(x: f32) -> f32 {
  let tail = normal_tail(x);
  return x * select(1 - tail, tail, x < 0);
}

fn fast_gelu(x: f32) -> f32 {
  return swish(x, 1.595769122 + 0.071354816 * x * x);
}
