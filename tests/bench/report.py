"""Turns results into text."""

from .drawn import FAMILIES
from .goals import LEAST_MEAN_LEAD, LOSS_FLOOR_MS, PEER_NAMES, PLAIN_ORT, against_peers, gpu_ms

OUR_SIDES = {"ours": "ours", "ours_without_matrices": "no matrices"}
CONTENDERS = OUR_SIDES | PEER_NAMES | {PLAIN_ORT: "ORT without"}
CEILING_UNITS = {
    "copy": "GB/s",
    "f32_fma": "TFLOP/s",
    "packed_dot": "TOP/s",
    "matrix_f16": "TFLOP/s",
    "matrix_i8": "TOP/s",
}
STATUS_WORDS = {
    "absent": "absent",
    "cpu": "on the CPU",
    "skipped": "not measured",
    "failed": "FAILED",
    "wrong": "WRONG",
    "refused": "cannot open",
}
VERDICT_WORDS = {True: "met", False: "MISSED", None: "not judged"}
PER_MS = {"ms": 1, "us": 1000}
WALL_CLOCK_GROUPS = ("jobs", "arrays")
UNSETTLED = " (CLOCK UNSETTLED)"
FAILURE_LENGTH = 220
SOFTWARE_WARNING = "This is a software adapter: results are checked, but NO TIME HERE IS REAL and no goal is judged."


def number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def number_beside(value, goal):
    """With more digits where it would otherwise read like a goal that it is not equal to."""
    return f"{value:.6g}" if number(value) == number(goal) else number(value)


def overhead_value(overhead):
    value, is_missed = overhead["value"], overhead.get("met") is False
    if value is None:
        return STATUS_WORDS["failed"]
    text = number_beside(value, float(overhead["goal"].split()[2])) if is_missed else number(value)
    return f"{text} {overhead['unit']}"


def cut_short(text):
    return " ".join(text.split())[:FAILURE_LENGTH]


def describe_adapter(adapter):
    name = " ".join(filter(None, [adapter["vendor"], adapter["architecture"], adapter["description"]]))
    return f"{name}\n{SOFTWARE_WARNING}" if adapter["software"] else name


def describe_ceilings(ceilings):
    rates = [f"{name} {number(rate)} {CEILING_UNITS[name]}" for name, rate in ceilings["rates"].items()]
    failures = [f"{name} FAILED ({cut_short(cause)})" for name, cause in ceilings["failures"].items()]
    return "Ceilings: " + ", ".join(rates + failures) + UNSETTLED * ceilings.get("unsettled", False)


def describe_span(span):
    """A stretch of a job."""
    split = ", ".join(f"{part} {number(ms)}" for part, ms in span["split"].items() if ms > 0)
    counts = ", ".join(f"{count} {name}" for name, count in span["counts"].items() if count)
    return "; ".join(filter(None, [f"{number(span['ms'])} ms ({split})", counts, f"blocked {span['blocked_ms']:.0f}"]))


def describe_result(result):
    status = result["status"]
    if "ms" not in result:
        return STATUS_WORDS[status] + (f": {cut_short(result['cause'])}" if "cause" in result else "")
    scores = result.get("scores", {})
    parts = ["WRONG"] if status == "wrong" else []
    time = describe_span(result) if "split" in result else f"{number(result['ms'] * 1000)} us"
    parts.append(time + UNSETTLED * result.get("unsettled", False))
    parts += [f"{number(scores['tera'])} TFLOP/s"] if "tera" in scores else []
    parts += [f"{scores['copy']:.0%} of copy"] if "copy" in scores else []
    parts.append("err " + ("nan" if result["error"] is None else f"{result['error']:.0e}"))
    return ", ".join(parts)


def describe_row(row):
    lines = [f"{row['name']}  ({row['took_seconds']:.1f} s)"]
    for contender, result in row["results"].items():
        lines.append(f"  {CONTENDERS[contender]:12}{describe_result(result)}  {result.get('variant', '')}".rstrip())
    return "\n".join(lines)


def time_cell(result, unit="us"):
    if result is None:
        return ""
    if result["status"] != "ok":
        return STATUS_WORDS[result["status"]]
    return number(result["ms"] * PER_MS[unit]) + "?" * result.get("unsettled", False)


def goal_cell(verdict):
    if verdict is None:
        return ""
    reached = verdict["reached"].split()[0] if verdict["reached"] else "-"
    return f"{reached} for {verdict['goal']}: {VERDICT_WORDS[verdict['met']]}"


def peers_in(rows):
    return {peer: name for peer, name in PEER_NAMES.items() if any(peer in row["results"] for row in rows)}


def table_lines(row, unit, peers):
    results = row["results"]
    for side in [side for side in OUR_SIDES if side in results]:
        ours = results[side]
        ratio = ours.get("scores", {}).get("peer")
        yield [
            row["name"] if side == "ours" else f"  {OUR_SIDES[side]}",
            *(time_cell(result, unit) for result in (ours, *map(results.get, peers))),
            f"{number(ratio)}x" if ratio else "",
            goal_cell(ours.get("must")),
            goal_cell(ours.get("aim")),
        ]


def table(rows, unit):
    peers = peers_in(rows)
    cells = [[f"times in {unit}", "ours", *peers.values(), "lead", "must", "aim"]]
    cells += [line for row in rows for line in table_lines(row, unit, peers)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in cells)


def describe_standing(side, standing):
    if standing["compared"]:
        mean, count = number_beside(standing["geometric_mean"], LEAST_MEAN_LEAD), standing["compared"]
        yield f"wide, {OUR_SIDES[side]}: mean {mean}x the faster peer over {count} cases (must: {LEAST_MEAN_LEAD}x)"
        losses = [f"{loss['name']} ({number(loss['ratio'])}x)" for loss in standing["losses"]]
        yield f"  losses (must: none): {'; '.join(losses) or 'none'}"
    if standing["without_our_time"]:
        yield f"wide, {OUR_SIDES[side]}: {len(standing['without_our_time'])} cases are absent, failed or wrong"


def by_family(rows):
    """The drawn rows of each family, and of several together. Without ORT, the only peer is far from its best."""
    parts = {family.name: [row for row in rows if row["family"] == family.name] for family in FAMILIES}
    core = [row for family in FAMILIES if family.is_core for row in parts[family.name]]
    contested = [row for row in rows if gpu_ms(row["results"].get("ort"))]
    parts |= {"the core operators": core, "all that ORT runs": contested, "all": rows}
    return {name: part for name, part in parts.items() if part}


def describe_drawn(rows):
    for side in reversed(OUR_SIDES):
        yield OUR_SIDES[side]
        for name, part in by_family(rows).items():
            standing = against_peers(part, side)
            if standing["compared"]:
                mean, middle, least = (number(standing[key]) for key in ("geometric_mean", "median", "least"))
                count = f"{standing['compared']} of {len(part)}"
                yield f"  {name:20}mean {mean}x, median {middle}x, least {least}x, on {count}"
        losses = [f"{loss['name']} ({number(loss['ratio'])}x)" for loss in against_peers(rows, side)["losses"]]
        yield f"  losses where a peer takes over {LOSS_FLOOR_MS * 1000:.0f} us (must: none): {len(losses)}"
        yield from (f"    {loss}" for loss in losses)


def describe_overhead(overhead):
    verdict = f", for {overhead['goal']}: {VERDICT_WORDS[overhead['met']]}" if "goal" in overhead else ""
    note = f"  ({overhead['note']})" if overhead["note"] else ""
    return f"{overhead['name']:58}{overhead_value(overhead)}{verdict}{note}"


def summary(figures):
    lines = []
    for group in (*WALL_CLOCK_GROUPS, None):
        rows = [
            row for row in figures["rows"] if group == (row["group"] if row["group"] in WALL_CLOCK_GROUPS else None)
        ]
        lines += ["", table(rows, "ms" if group else "us")] if rows else []
    lines += [describe_overhead(each) for each in figures["runtime"] if each.get("group") == "jobs" and "goal" in each]
    if wide := [row for row in figures["rows"] if row["group"] == "wide"]:
        for side in OUR_SIDES:
            lines += describe_standing(side, against_peers(wide, side))
    if drawn := [row for row in figures["rows"] if row["group"] == "drawn"]:
        lines += ["", f"The lead over the faster peer on the shapes of the seed {figures['seed']}:"]
        lines += describe_drawn(drawn)
    if figures["adapter"]["software"]:
        lines.append(SOFTWARE_WARNING)
    return "\n".join(lines)
