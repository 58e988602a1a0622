"""A float32 product as three of float16: each value is split into a high and a low half."""
