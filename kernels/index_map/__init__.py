"""Operators whose template says, for each unit of the output, where it comes from."""
