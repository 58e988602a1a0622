"""Operators whose every element is a formula of the operands `a` to `d` at the same place."""
