"""The `arrays` group: the time of one step of a program that runs unchanged on NumPy."""
