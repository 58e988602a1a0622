"""Runs each array program on NumPy, on wgkernels and on jax-js, checks the results, and judges the rows."""

import tempfile
import time
from math import isfinite
from pathlib import Path

from wgkernels.cli.errors import CommandError

from ..goals import PEER_TOLERANCE, gpu_ms
from ..jobs.browsers import NewBrowsers
from ..jobs.measuring import SECONDS_ON_HARDWARE, SECONDS_ON_SOFTWARE
from .table import ROWS

TOLERANCE = 1e-3  # NumPy's own sums of 500,000 float32 values are no closer.


def measure_arrays(record, options, is_chosen):
    """Gives whether every result of ours was right."""
    rows, peers = [row for row in ROWS if is_chosen(row.name)], {"jax"}.intersection(options.peers)
    if not rows:
        raise CommandError("No array program matches.")
    with tempfile.TemporaryDirectory() as folder, NewBrowsers(Path(folder), peers, len(rows)) as browsers:
        record.set_adapter(browsers.adapter)
        entries = []
        for row in rows:
            with browsers.take() as browser:
                for entry in measure_row(row, browser, options, browsers.adapter["software"]):
                    record.add_row(entry)
                    entries.append(entry)
    return all(entry["results"]["ours"]["status"] == "ok" for entry in entries)


def measure_row(row, browser, options, is_software):
    start, size = time.monotonic(), row.small_size if options.small else row.size
    timeout = options.timeout or (SECONDS_ON_SOFTWARE if is_software else SECONDS_ON_HARDWARE)
    browser.run("from tests.bench.arrays import guest as arrays")

    def attempt(function, *arguments, tolerance=TOLERANCE):
        result = browser.call(f"arrays.{function}", row.program, size, *arguments, timeout=timeout)
        if "cause" in result:
            print(result.pop("traceback"))
            return result
        print(result.pop("profile", ""), end="")
        error = result["error"] if isfinite(result["error"]) else None
        return result | {"status": "ok" if result["error"] <= tolerance else "wrong", "error": error}

    def entry(name, ours, goals):
        scores = {peer: ms / ours["ms"] for peer in peers if (ms := gpu_ms(peers[peer])) and gpu_ms(ours)}
        if gpu_ms(ours) and any(goal and goal.score == "copy" for goal in goals.values()):
            rates = browser.call("arrays.copy_rate", timeout=timeout)
            scores |= {"copy": ours["bytes"] / ours["ms"] / 1e6 / rates["copy"]} if "copy" in rates else {}
        for level, goal in goals.items():
            if goal:
                verdict = goal.judge(scores) | ({} if gpu_ms(ours) else {"met": False})
                ours[level] = verdict | ({"met": None} if is_software else {})
        results = {"ours": ours | {"scores": scores}, **peers}
        return {"group": "arrays", "name": name, "results": results, "took_seconds": time.monotonic() - start}

    peers = {"numpy": attempt("on_numpy")}
    ours, replayed = attempt("ours", options.profile), row.aim_when_captured and attempt("captured")
    if row.has_jax and "jax" in options.peers:
        peers["jax"] = attempt("on_jax", tolerance=PEER_TOLERANCE)
    yield entry(row.name, ours, {"must": row.must, "aim": row.aim})
    if replayed:
        yield entry(f"{row.name}, captured", replayed, {"aim": row.aim_when_captured})
