"""A run, from its feeds to its results."""
