"""What the page says of array programs."""

from ..goals import gpu_ms
from ..report import time_cell
from .cells import cards, goal_cell, table, times
from .runs import rows_of

PEERS = ("numpy", "jax")


def line(row):
    results = row["results"]
    ours, peers = results["ours"], [results.get(peer) for peer in PEERS]
    leads = [gpu_ms(peer) / ours["ms"] if gpu_ms(peer) and gpu_ms(ours) else None for peer in peers]
    cells = [time_cell(result, "ms") for result in (ours, *peers)]
    return [row["name"], *cells, *map(times, leads), goal_cell(ours.get("must")), goal_cell(ours.get("aim"))]


def section(runs):
    if rows := rows_of(runs, "arrays"):
        header = ["program", "ours, ms", "NumPy, ms", "jax-js, ms", "over NumPy", "over jax-js", "must", "aim"]
        yield "## Arrays"
        yield f"One step of a program for [NumPy](numpy.md), by the wall clock. On {cards(row['run'] for row in rows)}."
        yield table(header, list(map(line, rows)))
