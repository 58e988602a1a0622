"""A product whose weights are blocks of small integers, each block with a scale and a zero point."""
