"""Pools: the maximum, the mean or the norm of each window."""
