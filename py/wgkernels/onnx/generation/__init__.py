"""Generates tokens with a decoder. The cache and the sampling stay on the GPU, and only ids come back."""
