"""The pieces of Markdown that the page's sections share."""

import textwrap

from ..goals import NOT_MEASURED, against_peers, lead
from ..report import OUR_SIDES, cut_short, number, overhead_value, time_cell

PLAIN = "ours_without_matrices"  # How most browsers run, so it comes first.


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


def named(rows, side):
    return "; ".join(f"{row['name']} ({number(lead(row['results'], side))}×)" for row in rows)


def peer_cell(row, peer, unit):
    return time_cell(row["results"].get(peer, NOT_MEASURED), unit)


def standing_sentences(rows, opening, rival):
    """The mean lead, the median and the losses: without subgroup matrices, and then with them."""
    plain, ours = (against_peers(rows, side) for side in (PLAIN, "ours"))
    is_measured = plain["compared"] == ours["compared"] or plain["without_our_time"]
    standing = plain if is_measured else ours
    mean, median = number(standing["geometric_mean"]), number(standing["median"])
    yield f"{opening.format(standing['compared'])} is **{mean}× as fast** as {rival}"
    if is_measured:
        yield "without subgroup matrices, which most browsers lack,"
        yield f"and {number(ours['geometric_mean'])}× with them. The median without them is {median}×."
    else:
        yield f"with subgroup matrices, and the median is {median}×. Most browsers lack them, which is not measured."


def losses_sentences(rows):
    """Names every loss, and all that we could not finish."""
    losses = slower_rows(rows, PLAIN)
    others = [row for row in slower_rows(rows, "ours") if row not in losses]
    if losses:
        yield f"It is slower on {named(losses, PLAIN)}."
    if others:
        yield f"With matrices, it is slower on {named(others, 'ours')}."
    if not losses and not others:
        yield "It is slower on none of them."
    if missing := dict.fromkeys(name for side in OUR_SIDES for name in against_peers(rows, side)["without_our_time"]):
        yield f"It has no result for {'; '.join(missing)}."


def figures_table(figures):
    def goal(figure):
        return f"{figure['goal']}: {'met' if figure['met'] else '**missed**'}" if "goal" in figure else ""

    lines = [[each["name"], overhead_value(each), goal(each), cut_short(each["note"])] for each in figures]
    return table(["what", "measured", "must", "detail"], lines)
