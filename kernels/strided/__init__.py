"""Operators that copy a strided view of their input."""
