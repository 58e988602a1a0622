"""Lowers many calls once, to a fused program that serves a family of shapes and runs with no Python for any call."""
