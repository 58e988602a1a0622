"""Matrix products. Each is one of a few methods, told where its operands lie and what becomes of its sums.

A call is a batch of `products` products, each of `gemmM` by `gemmK` and `gemmK` by `gemmN`.
"""
