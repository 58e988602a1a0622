"""The operators that draw random numbers."""
