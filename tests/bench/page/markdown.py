"""The text and tables of the performance page."""

from ..goals import CORE_AIMS, LEAST_MEAN_LEAD, PLAIN_ORT, against_peers, gpu_ms, lead
from ..report import CEILING_UNITS, OUR_SIDES, by_family, number, number_beside, peers_in, time_cell
from . import arrays, jobs, kernels
from .cells import PLAIN, cards, figures_table, goal_cell, paragraph, peer_cell, slower_rows, table, times
from .runs import ceiling_ms, figures_of, rows_of

CEILING_CHART = "performance-ceiling.svg"
LEAD_CHART = "performance-lead.svg"
CEILING_CHART_TEXT = "The speed of wgkernels and its peers on the targets that they share, against the ceiling"
LEAD_CHART_TEXT = "The lead of wgkernels over the faster peer on each shape, by operator"

ADVICE = """\
- A *lead* is the fastest peer's time over ours, and a mean is geometric. The [method](#method) says what is timed.
- A laptop's times will be longer, and its leads may differ. Measure yours with `npm run bench -- jobs drawn`.
- Expect the figures without subgroup matrices: Chromium offers those only behind a flag.
- If your own work is slower than this, [Make it fast](speed.md) says how to find the cause."""

GROUPS = {
    "drawn": "Shapes that are drawn at random, from a seed that was not used for tuning.",
    "priorities": "The rows that are furthest from their aims. For a GPU of 16 cores, this one takes eight times the "
    "rows, and the baseline is the plan for the true width.",
    "targets": "The five core operators on large shapes; then shapes just off the tile size and transpositions, "
    "against the aligned rate.",
    "wide": "The same operators on shapes from real models and signal work, which the defaults were tuned on.",
    "catalogue": "The other operators, one at a time.",
}
CEILING_NAMES = {
    "copy": "copy",
    "f32_fma": "f32 FMA",
    "packed_dot": "packed 8-bit dot",
    "matrix_f16": "f16 matrices",
    "matrix_i8": "i8 matrices",
}


def headline(runs):
    return "\n\n".join(filter(None, [jobs.headline(runs), kernels.headline(runs)]))


def tally(verdicts):
    judged = [verdict["met"] for verdict in verdicts if verdict.get("met") is not None]
    return f"{sum(judged)} of {len(judged)}" if judged else ""


def summary(runs):
    lines = []
    for group in ("jobs", *GROUPS):
        rows = rows_of(runs, group)
        for side in [side for side in OUR_SIDES if any(side in row["results"] for row in rows)]:
            standing = against_peers(rows, side)
            results = [row["results"].get(side, row["results"]["ours"]) for row in rows]
            lines.append(
                [
                    f"[{group}](#{group})" if side == "ours" else "↳ without matrices",
                    str(len(rows)),
                    str(standing["compared"]),
                    times(standing["geometric_mean"]),
                    str(len(slower_rows(rows, side))),
                    str(len(standing["without_our_time"]) or ""),
                    tally(result.get("must", {}) for result in results),
                    tally(result.get("aim", {}) for result in results if side == "ours"),
                ]
            )
    if overheads := figures_of(runs, "runtime"):
        lines.append(["[runtime](#runtime)", str(len(overheads)), "", "", "", "", tally(overheads), ""])
    header = ["group", "cases", "run by a peer", "mean lead", "losses", "failed", "musts met", "aims met"]
    return table(header, lines)


def like_for_like(results):
    ours, theirs = gpu_ms(results.get(PLAIN)), gpu_ms(results.get(PLAIN_ORT))
    return f"{times(theirs / ours)} ({time_cell(results[PLAIN_ORT])} µs)" if ours and theirs else ""


def row_lines(row, peers, names_card):
    results, least_ms = row["results"], ceiling_ms(row)
    for side in [side for side in OUR_SIDES if side in results]:
        ours, is_first = results[side], side == "ours"
        if not is_first and all(ours.get(key) == results["ours"].get(key) for key in ("status", "ms", "must")):
            continue
        yield [
            row["name"] if is_first else "↳ without matrices",
            row.get("source", "") if is_first else "",
            time_cell(ours),
            *(peer_cell(row, peer, "us") if is_first else "" for peer in peers),
            times(lead(results, side)),
            "" if is_first else like_for_like(results),
            f"{least_ms / ours['ms']:.0%}" if least_ms and gpu_ms(ours) else "",
            goal_cell(ours.get("must")),
            goal_cell(ours.get("aim")),
            row["run"]["card"] if names_card else "",
        ]


def group_goals(rows, group):
    def mean_cell(part, side, least):
        mean = against_peers(part, side)["geometric_mean"]
        if mean is None:
            return "not measured"
        reached = number_beside(mean, least)
        return f"{least}×: met, {reached}×" if mean >= least else f"{least}×: **missed, {reached}×**"

    if group == "wide":
        means = ["must: a mean lead", *(mean_cell(rows, side, LEAST_MEAN_LEAD) for side in reversed(OUR_SIDES))]
    else:
        core = by_family(rows).get("the core operators", [])
        means = ["aim: the core operators' mean lead", *(mean_cell(core, *aim) for aim in CORE_AIMS.items())]
    return table(["goal", "without matrices", "with them"], [kernels.no_loss_cells(rows), means])


def group_section(runs, group):
    rows = rows_of(runs, group)
    measured_on = {row["run"]["card"] for row in rows}
    peers = peers_in(rows)
    header = ["case", "from", *(f"{name}, µs" for name in ["ours", *peers.values()]), "lead"]
    header += ["over ORT without matrices", "of ceiling", "must", "aim", "card"]
    yield f"## {group.title()}"
    yield paragraph(f"{GROUPS[group]} On {cards(row['run'] for row in rows)}.")
    if group == "drawn":
        yield from kernels.ranges()
    if group in ("drawn", "wide"):
        yield group_goals(rows, group)
    yield table(header, [line for row in rows for line in row_lines(row, peers, len(measured_on) > 1)])


def runtime_section(overheads):
    yield "## Runtime"
    yield f"What wgkernels costs besides its kernels' time. On {cards(overhead['run'] for overhead in overheads)}."
    yield figures_table(overheads)


def runs_section(runs):
    def line(run):
        groups = dict.fromkeys(entry.get("group", "runtime") for entry in (*run["rows"], *run["runtime"]))
        versions = [run["chromium"], *(run["peers"].get(peer, "") for peer in ("ort", "jax"))]
        ceilings = [number(run["ceilings"][name]) if name in run["ceilings"] else "" for name in CEILING_NAMES]
        return [run["card"], ", ".join(groups), str(run["samples"]), *versions, *ceilings]

    units = [f"{title}, {CEILING_UNITS[name]}" for name, title in CEILING_NAMES.items()]
    yield "## Cards and ceilings"
    yield "Each line is one run. Every ratio on this page is between figures of the same run."
    yield table(["card", "groups", "samples", "Chromium", "ORT", "jax-js", *units], list(map(line, runs)))


def page(runs):
    """All but the method."""
    parts = [
        "<!-- `python -m tests.bench.page` writes this page, down to its section on method. -->",
        "# See how fast it is",
        headline(runs),
        *jobs.overview(runs),
        ADVICE,
        *kernels.overview(runs),
        f"![{LEAD_CHART_TEXT}]({LEAD_CHART})",
        f"![{CEILING_CHART_TEXT}]({CEILING_CHART})",
        "## Every figure",
        paragraph(
            "A *must* is a floor that the project holds itself to, and an *aim* what it works towards. Losses and "
            "missed goals are in bold."
        ),
        summary(runs),
        *jobs.section(runs),
        *arrays.section(runs),
    ]
    for group in GROUPS:
        parts += group_section(runs, group) if rows_of(runs, group) else []
    if overheads := figures_of(runs, "runtime"):
        parts += runtime_section(overheads)
    return "\n\n".join([*parts, *runs_section(runs)]) + "\n"
