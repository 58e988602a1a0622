"""What is certain of a graph before it runs."""
