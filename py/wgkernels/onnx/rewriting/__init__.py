"""The passes over a whole graph, in the order that preparing.py gives."""
