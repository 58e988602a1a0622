// A library of draws from distributions, for each position.

// A value that rounds up to `high` becomes `low`, which rounding had given only half its share.
fn uniform_draw(position: u32, low: f32, high: f32, is_half: bool) -> f32 {
  let share = fraction_from(random_words(position).x);
  let value = max(low * (1 - share) + high * share, low);
  let rounded = select(value, to_half(value), is_half);
  return select(low, rounded, rounded < high);
}

// Box and Muller's transform.
fn normal_from(words: vec2u) -> f32 {
  let radius = sqrt(-2 * logarithm(open_fraction_from(words.x)));
  return radius * cosine_and_sine(6.283185307 * fraction_from(words.y)).x;
}

fn normal_draw(position: u32) -> f32 {
  return normal_from(random_words(position));
}
