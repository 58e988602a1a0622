"""The sources of the built-in operators. `python -m kernels FILE.zip` makes their packages: see docs/catalogue.md.

This runs while the wheel is built, so it imports nothing but the standard library.
"""
