"""Convolutions as matrix products. Each group is one: its rows are filters, and its columns all images' outputs."""
