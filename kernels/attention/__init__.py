"""Attention without a matrix of scores: a workgroup takes a block of rows through the keys, a tile at a time.

A plane is one key head of one batch entry. Its rows are the queries of all the heads that share it. A unit is the
`unitSize` channels of a head that one load takes.
"""
