"""Runs rows of the table on us and the peers, and keeps the record that --json writes."""

import time
from dataclasses import replace

from . import graphs, report
from .goals import NOT_MEASURED, PLAIN_ORT, gpu_ms, is_acceptable, scores
from .peers import FOR_KERNELS
from .record import SAMPLES
from .trials import MATRICES, Trial, has_matrices

CEILINGS = ["copy", "f32_fma", "packed_dot", "matrix_f16", "matrix_i8"]


def time_ort(session, case, matrices=True, **timing):
    """The fastest of ORT's ways to do the work."""
    results = []
    for graph in graphs.graphs(case):
        model = {"part": graph.case, "model": graphs.serialize(graph), "layout": graph.layout}
        result = session.step("ort", case=case, matrices=matrices, **model, **timing)
        results.append(result | {"variant": graph.label})
    return min(results, key=lambda result: gpu_ms(result) or float("inf"))


def time_row(session, row, case, options):
    if case.output.dtype == "f16" and "shader-f16" not in session.adapter["features"]:
        return {"ours": {"status": "absent", "cause": "the adapter has no f16"}}
    timing = {"samples": options.samples or SAMPLES, "queued": row.queued}
    trial = Trial(case, tunables=row.tunables)
    results = {"ours": session.ours(trial, **timing)}
    is_same = True
    if case.can_use_matrices and has_matrices(session.adapter) and options.both_sides and not row.queued:
        plain = replace(trial, without=[MATRICES])
        is_same = session.step("same_passes", trials=[trial, plain]).get("same")
        results["ours_without_matrices"] = dict(results["ours"]) if is_same else session.ours(plain, **timing)
    for peer in [peer for peer in options.peers if peer in FOR_KERNELS]:
        if peer == row.too_slow or not row.has_peers:
            results[peer] = NOT_MEASURED
        elif peer == "ort":
            results[peer] = time_ort(session, case, **timing)
            if not is_same:
                results[PLAIN_ORT] = time_ort(session, case, matrices=False, **timing)
        else:
            results[peer] = session.step("jax", case=case, **timing)
    return results


def judge(row, case, results, ceilings, baseline_results, adapter):
    """Adds scores and verdicts to our results. Times from a software adapter get no verdict."""
    for side in report.OUR_SIDES:
        result = results.get(side)
        if not gpu_ms(result):
            continue
        baseline_tera = baseline_results.get(side, {}).get("scores", {}).get("tera")
        result["scores"] = scores(case, result["ms"], results, ceilings, baseline_tera)
        goals = {"must": row.must, "aim": row.aim}
        if side == "ours_without_matrices" or (row.must_without_matrices and not has_matrices(adapter)):
            goals = {"must": row.must_without_matrices or row.must, "aim": row.aim_without_matrices}
        for level, goal in goals.items():
            if goal:
                result[level] = goal.judge(result["scores"]) | ({"met": None} if adapter["software"] else {})


def compare(session, rows, record, options):
    """`rows` holds (group, Row) pairs. Gives whether every result of ours was right."""
    ceilings = session.ceilings(CEILINGS)
    record.set_adapter(session.adapter)
    record.set_ceilings(ceilings)
    deadline, baselines, right = time.monotonic() + options.seconds, {}, True
    for index, (group, row) in enumerate(rows):
        start = time.monotonic()
        if start > deadline:
            print(f"Out of time: {len(rows) - index} of {len(rows)} rows were not run.")
            break
        case = row.case.shrunk() if options.small else row.case
        results = time_row(session, row, case, options)
        judge(row, case, results, ceilings["rates"], baselines.get(row.baseline, {}), session.adapter)
        baselines.setdefault(row.case, results)
        name = ", ".join(filter(None, [case.name, row.label, row.queued and f"wall time of 1 in {row.queued}"]))
        entry = {"group": group, "name": name, "op": case.op, "source": row.source, "family": row.family}
        entry |= {"dtype": case.output.dtype, "bytes": case.nbytes, "operations": case.operations, "queued": row.queued}
        record.add_row(entry | {"results": results, "took_seconds": time.monotonic() - start})
        right &= all(is_acceptable(results[side]) for side in report.OUR_SIDES if side in results)
    return right
