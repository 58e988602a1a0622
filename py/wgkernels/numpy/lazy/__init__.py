"""The values behind arrays: immutable expressions, which go to `graph/` when a result is needed."""
