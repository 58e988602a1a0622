"""Turns a user's call into a plan, and the plan into queued GPU work."""
