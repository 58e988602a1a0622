"""Runs rows of the table on us and the peers, and keeps the record that --json writes."""

import json
import time
from statistics import geometric_mean

from . import graphs, peers, report
from .goals import faster_peer_ms, gpu_ms, scores
from .trials import MATRICES, Trial

SAMPLES = 5
CEILINGS = ["copy", "f32_fma", "packed_dot", "matrix_f16", "matrix_i8"]
LOSS_FLOOR_MS = 0.02  # Below this a pass is mostly fixed cost, and a loss is not counted.


def time_ort(session, case, **timing):
    """The fastest of ORT's ways to do the work."""
    results = []
    for graph in graphs.graphs(case):
        model = graphs.serialize(graph)
        result = session.step("ort", case=case, part=graph.case, model=model, layout=graph.layout, **timing)
        results.append(result | {"variant": graph.label})
    return min(results, key=lambda result: gpu_ms(result) or float("inf"))


def time_row(session, row, case, options):
    if case.output.dtype == "f16" and "shader-f16" not in session.adapter["features"]:
        return {"ours": {"status": "absent", "cause": "the adapter has no f16"}}
    timing = {"samples": options.samples or SAMPLES, "queued": row.queued}
    results = {"ours": session.ours(Trial(case), **timing)}
    if case.can_use_matrices and MATRICES in session.adapter["features"] and not row.queued:
        results["ours_without_matrices"] = session.ours(Trial(case, without=[MATRICES]), **timing)
    for peer in [] if row.aligned else options.peers:
        if peer == row.too_slow:
            results[peer] = {"status": "skipped"}
        elif peer == "ort":
            results[peer] = time_ort(session, case, **timing)
        else:
            results[peer] = session.step("jax", case=case, **timing)
    return results


def judge(row, case, results, ceilings, aligned_results, adapter):
    """Adds scores and verdicts to our results. Times from a software adapter get no verdict."""
    for side in report.OUR_SIDES:
        result = results.get(side)
        if not gpu_ms(result):
            continue
        aligned_tera = aligned_results.get(side, {}).get("scores", {}).get("tera")
        result["scores"] = scores(case, result["ms"], results, ceilings, aligned_tera)
        goals = {"must": row.must, "aim": row.aim}
        if side == "ours_without_matrices" or (row.must_without_matrices and MATRICES not in adapter["features"]):
            goals = {"must": row.must_without_matrices or row.must}
        for level, goal in goals.items():
            if goal:
                result[level] = goal.judge(result["scores"]) | ({"met": None} if adapter["software"] else {})


def against_peers(rows, side):
    """How one of our sides stands against the faster peer, over the rows that a peer ran on the GPU."""
    ratios, losses, missing = [], [], []
    for row in rows:
        results = row["results"]
        peer_ms, our_ms = faster_peer_ms(results), gpu_ms(results.get(side, results["ours"]))
        if not our_ms:
            missing.append(row["name"])
        elif peer_ms:
            ratios.append(peer_ms / our_ms)
            if our_ms >= peer_ms > LOSS_FLOOR_MS:
                losses.append({"name": row["name"], "ratio": peer_ms / our_ms})
    mean = geometric_mean(ratios) if ratios else None
    return {"geometric_mean": mean, "compared": len(ratios), "losses": losses, "without_our_time": missing}


def compare(session, rows, options):
    """`rows` holds (group, Row) pairs. Gives whether every result of ours was right."""
    ceilings = session.ceilings(CEILINGS)
    print(report.describe_adapter(session.adapter))
    print(report.describe_ceilings(ceilings))
    record = {
        "format": 1,
        "real_timings": not session.adapter["software"],
        "small": options.small,
        "adapter": session.adapter,
        "peers": {peer: peers.pinned_version(peer) for peer in options.peers},
        "ceilings": ceilings,
        "rows": [],
    }
    done = {}
    for group, row in rows:
        start = time.monotonic()
        case = row.case.shrunk() if options.small else row.case
        results = done[row.case] = time_row(session, row, case, options)
        judge(row, case, results, ceilings["rates"], done.get(row.aligned, {}), session.adapter)
        name = case.name + (f", wall time of 1 in {row.queued}" if row.queued else "")
        entry = {"group": group, "name": name, "op": case.op, "source": row.source, "bytes": case.nbytes}
        entry |= {"operations": case.operations, "results": results, "took_seconds": time.monotonic() - start}
        record["rows"].append(entry)
        if wide := [entry for entry in record["rows"] if entry["group"] == "wide"]:
            record["wide"] = {side: against_peers(wide, side) for side in report.OUR_SIDES}
        print(report.describe_row(entry))
        if options.json:
            draft = options.json.with_name(options.json.name + ".tmp")
            draft.write_text(json.dumps(record, indent=1))
            draft.replace(options.json)
    print(report.summary(record))
    ours = [results[side] for results in done.values() for side in report.OUR_SIDES if side in results]
    return all(result["status"] in ("ok", "absent") for result in ours)
