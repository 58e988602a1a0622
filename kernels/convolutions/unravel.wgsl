fn unravel(index: u32, size: vec3u) -> vec3u {
  return index / vec3u(size.y * size.z, size.z, 1) % size;
}
