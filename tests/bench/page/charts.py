"""The page's charts, as SVG that follows the reader's light or dark scheme."""

import math
from html import escape

from ..goals import gpu_ms, lead
from ..report import time_cell
from .cells import PLAIN, cards
from .kernels import headline_rows
from .runs import ceiling_ms, rows_of

WIDTH = 900
MARGIN = 20
TOP = 84

SERIES = {"ours": "wgkernels", "ours_without_matrices": "without subgroup matrices", "ort": "ORT", "jax": "jax-js"}

# It paints its own background, because a site's theme need not be the system's.
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #1f2328; stroke: #fff; stroke-width: 3px; paint-order: stroke }
.title { font-size: 15px; font-weight: 600 } .faint { fill: #59636e; font-size: 11px }
.paper { fill: #fff } .grid { stroke: #d8dee4 } .limit { stroke: #1f2328; stroke-dasharray: 4 3 }
.ours { fill: #0b62d6 } .ours_without_matrices { fill: #7db4f5 } .ort { fill: #d97706 } .jax { fill: #7d8590 }
circle { fill-opacity: 0.7 }
@media (prefers-color-scheme: dark) {
  text { fill: #e6edf3; stroke: #0d1117 } .faint { fill: #9ea7b3 }
  .paper { fill: #0d1117 } .grid { stroke: #30363d } .limit { stroke: #e6edf3 }
  .ours { fill: #58a6ff } .ours_without_matrices { fill: #3a6fb5 } .ort { fill: #f0a030 }
}
"""


def element(tag, style, content="", **attributes):
    rounded = {name: round(value, 1) if isinstance(value, float) else value for name, value in attributes.items()}
    written = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in rounded.items())
    return f'<{tag} class="{style}"{written}>{escape(content)}</{tag}>'


def document(title, series, height, parts):
    legend, x = [], MARGIN
    for side in series:
        legend.append(element("rect", side, x=x, y=42, width=10, height=10))
        legend.append(element("text", "key", SERIES[side], x=x + 15, y=51))
        x += 40 + 6 * len(SERIES[side])
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}">',
        f"<style>{STYLE}</style>",
        element("rect", "paper", width=WIDTH, height=height, rx=6),
        element("text", "title", title, x=MARGIN, y=28),
    ]
    return "\n".join([*lines, *legend, *parts, "</svg>\n"])


def axis_mark(x, label, bottom, is_limit):
    yield element("line", "limit" if is_limit else "grid", x1=x, x2=x, y1=TOP - 6, y2=bottom)
    yield element("text", "faint", label, x=x, y=TOP - 11, text_anchor="middle")


def against_the_ceiling(runs):
    """A bar for each contender on each target that a peer ran. Its length is the ceiling's time over its own."""
    left, span, pitch, gap = 300, 520, 12, 12
    rows = [row for row in rows_of(runs, "targets") if ceiling_ms(row) and lead(row["results"], "ours")]
    parts, y = [], TOP
    for row in rows:
        results = {side: row["results"][side] for side in SERIES if side in row["results"]}
        if gpu_ms(results.get(PLAIN)) == gpu_ms(results["ours"]):
            results.pop(PLAIN, None)
        middle = y + len(results) * pitch // 2 + 3
        parts.append(element("text", "case", row["name"], x=left - 10, y=middle, text_anchor="end"))
        for side, result in results.items():
            length = span * min(ceiling_ms(row) / result["ms"], 1.0) if gpu_ms(result) else 0
            label = f"{time_cell(result)} µs" if length else f"{SERIES[side]}: {time_cell(result)}"
            parts.append(element("rect", side, x=left, y=y, width=length, height=pitch - 2))
            parts.append(element("text", "faint", label, x=left + length + 4, y=y + pitch - 3))
            y += pitch
        y += gap
    marks = {0: "0", 0.25: "25%", 0.5: "50%", 0.75: "75%", 1: "the ceiling"}
    axis = [part for share, label in marks.items() for part in axis_mark(left + span * share, label, y, share == 1)]
    title = f"Speed as a share of what the card can do, on {cards(row['run'] for row in rows)}"
    return document(title, SERIES, y + MARGIN, axis + parts)


def operator_of(row):
    return row.get("family") or row["op"].rpartition(".")[2]


def against_the_peers(runs):
    """A dot for each of the headline's shapes, on a logarithmic scale, with a line for each operator."""
    left, span, pitch = 300, 520, 44
    sides = {PLAIN: -6, "ours": 8}
    rows = [row for row in headline_rows(runs) if lead(row["results"], "ours")]
    powers = [math.log2(ratio) for row in rows for side in sides if (ratio := lead(row["results"], side))]
    lowest, highest = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))

    def place(ratio):
        return left + span * (math.log2(ratio) - lowest) / (highest - lowest)

    parts, y = [], TOP + pitch // 2
    for name in dict.fromkeys(map(operator_of, rows)):
        own = [row for row in rows if operator_of(row) == name]
        parts.append(element("text", "case", name, x=left - 30, y=y, text_anchor="end"))
        parts.append(element("text", "faint", f"{len(own)} shapes", x=left - 30, y=y + 14, text_anchor="end"))
        for side, offset in sides.items():
            ratios = [lead(row["results"], side) for row in own if side in row["results"]]
            parts += [element("circle", side, cx=place(ratio), cy=y + offset, r=5) for ratio in ratios if ratio]
        y += pitch
    bottom, axis = y - pitch // 2, []
    for power in range(lowest, highest + 1):
        axis += axis_mark(place(2**power), f"{2**power:g}×" if power else "level", bottom, power == 0)
    title = f"Lead over the faster peer on each shape, on {cards(row['run'] for row in rows)}"
    return document(title, sides, bottom + MARGIN, axis + parts)
