"""What the page and the README say of whole jobs."""

from ..goals import PEER_NAMES, against_peers, faster_peer_ms, gpu_ms, lead
from ..report import OUR_SIDES, number, peers_in, time_cell
from .cells import (
    PLAIN,
    cards,
    figures_table,
    goal_cell,
    losses_sentences,
    paragraph,
    standing_sentences,
    table,
    times,
)
from .runs import figures_of, rows_of

SPLIT = ("Python", "compiling", "waiting")


def headline(runs):
    rows = rows_of(runs, "jobs")
    if not against_peers(rows, "ours")["compared"]:
        return ""
    opening = "**Whole jobs.** Over {} timings of real models, cold and warm, wgkernels"
    method = f"The means are geometric, of wall time on {cards(row['run'] for row in rows)}."
    return paragraph(
        " ".join([*standing_sentences(rows, opening, "the fastest peer"), method, *losses_sentences(rows)])
    )


def overview(runs):
    """What a user would wait, and for whom they would wait least otherwise."""

    def line(row):
        results, peer_ms = row["results"], faster_peer_ms(row["results"])
        peer = next((name for peer, name in PEER_NAMES.items() if peer_ms and gpu_ms(results.get(peer)) == peer_ms), "")
        return [
            row["name"],
            time_cell(results.get(PLAIN, results["ours"]), "ms"),
            f"{number(peer_ms)}, {peer}" if peer else "",
            *(times(lead(results, side)) for side in (PLAIN, "ours")),
        ]

    if rows := rows_of(runs, "jobs"):
        yield table(["job", "wgkernels, ms", "fastest peer, ms", "lead", "with matrices"], list(map(line, rows)))


def row_lines(row, peers):
    results = row["results"]
    for side in [side for side in OUR_SIDES if side in results]:
        ours, is_first = results[side], side == "ours"
        yield [
            row["name"] if is_first else "↳ without matrices",
            time_cell(ours, "ms"),
            *(time_cell(results.get(peer), "ms") if is_first else "" for peer in peers),
            times(lead(results, side)),
            " + ".join(number(ours["split"][part]) for part in SPLIT) if "split" in ours else "",
            *(str(ours.get("counts", {}).get(name) or "") for name in ("shaders", "dispatches")),
            goal_cell(ours.get("must")),
            goal_cell(ours.get("aim")) if is_first else "",
        ]


def section(runs):
    rows, figures = rows_of(runs, "jobs"), figures_of(runs, "jobs")
    if rows:
        peers = peers_in(rows)
        header = ["job", *(f"{name}, ms" for name in ["ours", *peers.values()]), "lead", " + ".join(SPLIT)]
        header += ["shaders", "dispatches", "must", "aim"]
        yield "## Jobs"
        yield f"What a user waits for, by the wall clock, in a new browser. On {cards(row['run'] for row in rows)}."
        yield table(header, [line for row in rows for line in row_lines(row, peers)])
        yield from [figures_table(figures)] if figures else []
