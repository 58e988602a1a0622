"""Operators that fold the lines of a tensor, to reduce, normalize or scan each one.

A line is the values that differ only along the folded axes.
"""
