"""What one node does, and where: through a kernel, as a view, or on the host."""
