"""Operators whose data decides the size of their result."""
