"""A model's bytes, and the graph that they are read into."""
