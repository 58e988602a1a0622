"""Turns the benchmark's JSON into docs/performance.md, its charts, and the README's headline."""
