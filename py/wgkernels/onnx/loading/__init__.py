"""A model's files, and the way of its weights to the GPU."""
