"""Reads, merges and keeps runs. A run is one record of the benchmark, cut down to what the page shows."""

import json
import re

from ..goals import NOT_MEASURED

ROW_KEYS = ("group", "name", "op", "source", "family", "dtype", "bytes", "operations", "queued")
RESULT_KEYS = ("status", "ms", "unsettled", "must", "aim", "split", "counts")
DIGITS = 5

# For each output dtype, the ceilings that may bound its arithmetic. The first that the card has counts.
ARITHMETIC = {"f16": ("matrix_f16", "f32_fma"), "i32": ("matrix_i8", "packed_dot")}


def read_runs(path, card):
    """From a record of the benchmark, or from the list of runs that is kept."""
    content = json.loads(path.read_text("utf-8"), parse_float=lambda text: float(f"{float(text):.{DIGITS}g}"))
    if isinstance(content, list):
        return content
    if content["small"] or content["adapter"]["software"]:
        raise ValueError(f"{path} is from a software adapter or from shrunken shapes, so its times mean nothing.")
    if content.get("profiled"):
        raise ValueError(f"{path} was measured under a profiler, so its times mean nothing.")
    if not card:
        raise ValueError(f"Name the GPU that {path} was measured on with --card.")
    return [
        {
            "card": card,
            "chromium": re.search(r"Chrome/(\d+)", content["adapter"]["browser"])[1],
            "peers": content["peers"],
            "samples": content["samples"],
            "seed": content.get("seed"),
            "ceilings": content.get("ceilings", {}).get("rates", {}),
            "rows": [shown_of_row(row, content.get("both_sides", True)) for row in content["rows"]],
            "runtime": content["runtime"],
        }
    ]


def shown_of_row(row, has_both_sides):
    def some(entry, keys):
        return {key: entry[key] for key in keys if entry.get(key)}

    results = {side: some(result, RESULT_KEYS) for side, result in row["results"].items()}
    if not has_both_sides:
        results["ours_without_matrices"] = NOT_MEASURED
    return some(row, ROW_KEYS) | {"results": results}


def merge(runs):
    """Each run keeps the rows that no later one has, and each row its first place in the order of the tables.

    Of the drawn shapes, only those of the latest seed are kept.
    """
    seeds = [run["seed"] for run in runs if any(row["group"] == "drawn" for row in run["rows"])]
    runs = [
        run | {"rows": [row for row in run["rows"] if row["group"] != "drawn" or run["seed"] == seeds[-1]]}
        for run in runs
    ]
    for kind in ("rows", "runtime"):
        entries = sorted((entry for run in runs for entry in run[kind]), key=lambda e: e.get("place", float("inf")))
        places = {key: place for place, key in enumerate(dict.fromkeys(map(identity, entries)))}
        for run in reversed(runs):
            run[kind] = [e | {"place": places.pop(identity(e))} for e in run[kind] if identity(e) in places]
    return [run for run in runs if run["rows"] or run["runtime"]]


def identity(entry):
    return entry.get("group"), entry["name"]


def dump_runs(runs):
    """A line for each row, so that a new measurement makes a readable diff."""
    text = json.dumps(runs, ensure_ascii=False, separators=(",", ":"))
    return re.sub(r'(?=\{"(card|group|name)":)', "\n", text) + "\n"


def entries_of(runs, kind):
    """In the order of the tables, each with its run."""
    return sorted((entry | {"run": run} for run in runs for entry in run[kind]), key=lambda entry: entry["place"])


def rows_of(runs, group):
    return [row for row in entries_of(runs, "rows") if row["group"] == group]


def figures_of(runs, group):
    """The figures that are no contest with a peer. Those of the `runtime` group name none."""
    return [entry for entry in entries_of(runs, "runtime") if entry.get("group", "runtime") == group]


def ceiling_ms(row):
    """The least time that the ceilings of the row's own run allow: for moving its bytes, or for its arithmetic."""
    rates = row["run"]["ceilings"]
    if row.get("queued") or "bytes" not in row or "copy" not in rates:
        return None
    tera = next((rates[name] for name in ARITHMETIC.get(row["dtype"], ("f32_fma",)) if name in rates), float("inf"))
    return max(row["bytes"] / rates["copy"] / 1e6, row.get("operations", 0) / tera / 1e9)
