"""What the page and the README say of whole jobs."""

from ..goals import against_peers, lead
from ..report import OUR_SIDES, number, peers_in, time_cell
from .cells import cards, figures_table, goal_cell, paragraph, slower_rows, table, times
from .runs import figures_of, rows_of

SPLIT = ("Python", "compiling", "waiting")


def named(rows, side):
    return "; ".join(f"{row['name']} ({number(lead(row['results'], side))}×)" for row in rows)


def headline(runs):
    """Names every loss, and every job that we could not finish."""
    rows = rows_of(runs, "jobs")
    ours, plain = (against_peers(rows, side) for side in OUR_SIDES)
    if not ours["compared"]:
        return ""
    losses = slower_rows(rows, "ours")
    sentences = [
        f"Over {ours['compared']} timings of whole jobs with real models, cold and warm, wgkernels is "
        f"**{number(ours['geometric_mean'])}× as fast** as the fastest peer: the geometric mean of wall time on "
        f"{cards(row['run'] for row in rows)}.",
        f"It is slower on {named(losses, 'ours') or 'none of them'}.",
    ]
    if ours["without_our_time"]:
        sentences.append(f"It has no result for {'; '.join(ours['without_our_time'])}.")
    if plain["compared"] and any("ours_without_matrices" in row["results"] for row in rows):
        mean = number(plain["geometric_mean"])
        sentences.append(f"Without subgroup matrices, which most browsers lack, the mean is {mean}×.")
        if others := [row for row in slower_rows(rows, "ours_without_matrices") if row not in losses]:
            sentences.append(f"There it is also slower on {named(others, 'ours_without_matrices')}.")
    return paragraph(" ".join(sentences))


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
