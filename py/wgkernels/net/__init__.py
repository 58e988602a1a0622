"""Fetches bytes over the network, and keeps them: from the Hub, a mirror of it, or any URL."""
