// A library of random numbers that are a pure function of a seed, a counter and a position, so threads share no state.
// `random_words` needs the fields of `params` that sampling/seeds.py lists.

// Threefry-2x32 with 20 rounds (Salmon and others, 2011). It needs no wide product, which WGSL lacks.
fn threefry(key: vec2u, block: vec2u) -> vec2u {
  var keys = vec3(key, key.x ^ key.y ^ 0x1bd11bda);
  var rotations = vec4u(13, 15, 26, 6);
  var x = block + key;
  for (var injection = 1u; injection <= 5; injection++) {
    for (var step = 0; step < 4; step++) {
      x.x += x.y;
      x.y = ((x.y << rotations[step]) | (x.y >> (32 - rotations[step]))) ^ x.x;
    }
    rotations = select(vec4u(13, 15, 26, 6), vec4u(17, 29, 16, 24), injection % 2 == 1);
    keys = keys.yzx;
    x += keys.xy + vec2(0, injection);
  }
  return x;
}

fn random_words(position: u32) -> vec2u {
  let key = vec2(params.seedLow, params.seedHigh ^ bitcast<u32>(params.seedFraction));
  return threefry(key, vec2(position, params.counter));
}

// From 0 up to 1, which it never reaches.
fn fraction_from(word: u32) -> f32 {
  return f32(word >> 8) * 0x1p-24f;
}

// Between 0 and 1, at neither, and with all 32 bits near 0, where a logarithm makes a distribution's tail of it.
fn open_fraction_from(word: u32) -> f32 {
  return (f32(min(word, 0xffffff00)) + 0.5) * 0x1p-32f;
}
