"""Resize, and its old form Upsample."""
