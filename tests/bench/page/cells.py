"""The pieces of Markdown that the page's sections share."""

import textwrap

from ..goals import lead
from ..report import cut_short, number, overhead_value


def paragraph(text):
    return textwrap.fill(text, 120, break_on_hyphens=False)


def table(header, lines):
    """Columns with nothing in them are left out."""
    filled = [index for index in range(len(header)) if any(line[index] for line in lines)]
    cells = [[line[index] for index in filled] for line in (header, ["---"] * len(header), *lines)]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def cards(runs):
    return " and ".join(dict.fromkeys(run["card"] for run in runs))


def times(ratio):
    return "" if ratio is None else f"{number(ratio)}×" if ratio >= 1 else f"**{number(ratio)}×**"


def goal_cell(verdict):
    if verdict is None:
        return ""
    goal = verdict["goal"].replace("x ", "× ")
    if verdict["met"] is None:
        return f"{goal}: not judged"
    if verdict["reached"] is None:
        return f"{goal}: **missed**"
    reached = verdict["reached"].split()[0].replace("x", "×")
    return f"{goal}: met, {reached}" if verdict["met"] else f"{goal}: **missed, {reached}**"


def slower_rows(rows, side):
    return [row for row in rows if (lead(row["results"], side) or 1) < 1]


def figures_table(figures):
    def goal(figure):
        return f"{figure['goal']}: {'met' if figure['met'] else '**missed**'}" if "goal" in figure else ""

    lines = [[each["name"], overhead_value(each), goal(each), cut_short(each["note"])] for each in figures]
    return table(["what", "measured", "must", "detail"], lines)
