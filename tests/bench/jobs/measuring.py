"""Runs each job on each contender in a new browser, checks the results, and judges the rows."""

import re
import tempfile
import time
import traceback
from functools import partial
from pathlib import Path

import numpy as np

from wgkernels.cli.errors import CommandError

from .. import report
from ..goals import PEER_TOLERANCE, faster_peer_ms, gpu_ms, is_acceptable
from ..overheads import figure
from ..trials import has_matrices
from .browsers import NewBrowsers
from .scaling import SCALINGS
from .table import jobs
from .timeline import Timeline

MOST_BLOCKED_MS = 100
PEER_ALLOWANCE = 10  # Times our own tolerance. Only a gross error should void a peer's time.
SECONDS_ON_HARDWARE = 60
SECONDS_ON_SOFTWARE = 600


def prepare_jobs(is_chosen):
    with tempfile.TemporaryDirectory() as folder:
        for job, _ in chosen_jobs(is_chosen, small=False):
            job.model.expected(job.task(job.model), Path(folder))


def chosen_jobs(is_chosen, small):
    """Each with its chosen rows. `is_chosen` takes the name of a row."""
    chosen = [(job, [row for row in job.rows if is_chosen(row_name(job, row))]) for job in jobs(small)]
    return [(job, rows) for job, rows in chosen if rows]


class Attempt:
    """One contender's run of a job. It has a timeline unless it failed."""

    def __init__(self, logs, error_of, tolerance, variant=""):
        self.logs, self.timeline = logs, None
        if "marks" in logs:
            error = error_of(logs["results"])
            self.timeline = Timeline(logs["marks"], logs["compiling"], logs.get("python", []))
            self.outcome = {"status": "ok" if error <= tolerance else "wrong", "variant": variant}
            self.outcome["error"] = error if np.isfinite(error) else None
        else:
            self.outcome = {"status": logs["status"], "cause": logs["cause"]}

    def result(self, row):
        return self.outcome | (row.span(self.timeline) if self.timeline else {})


class JobRunner:
    def __init__(self, browsers, folder, record, options):
        self._browsers, self._folder, self._record, self._options = browsers, folder, record, options
        self._is_software = browsers.adapter["software"]
        self._timeout = options.timeout or (SECONDS_ON_SOFTWARE if self._is_software else SECONDS_ON_HARDWARE)

    def run(self, job, rows):
        """Gives whether every result of ours was right."""
        start = time.monotonic()
        task = job.task(job.model)
        job.model.write(self._folder)
        expected = job.model.expected(task, self._folder)
        attempts = self._ours(job, task, expected) | self._peers(job, task, expected)
        self._print_stages(job, attempts)
        for row in rows:
            entry = {"group": "jobs", "name": row_name(job, row), "source": job.model.source}
            entry |= {"results": self._judged(row, attempts), "took_seconds": time.monotonic() - start}
            self._record.add_row(entry)
        [ours] = attempts["ours"]
        if ours.timeline:
            self._record.add_overheads(each | {"group": "jobs"} for each in side_figures(job, ours))
            self._show_profiles(job, ours.logs["profiles"])
        return all(is_acceptable(attempts[side][0].outcome) for side in report.OUR_SIDES if side in attempts)

    def run_scaling(self, name):
        with self._browsers.take() as browser:
            entry = SCALINGS[name](name, browser, self._options.small, self._timeout)
        self._record.add_overheads([entry | {"group": "jobs"}])
        return entry["value"] is not None

    def _ours(self, job, task, expected):
        attempts = {}
        for side in report.OUR_SIDES:
            with self._browsers.take() as browser:
                logs = browser.call("guest.ours", task, side == "ours", self._options.profile, timeout=self._timeout)
            attempts[side] = [Attempt(logs, partial(task.error, expected=expected), job.tolerance)]
            if "cause" in logs or not (self._options.both_sides and has_matrices(self._browsers.adapter)):
                break
        return attempts

    def _peers(self, job, task, expected):
        attempts, tolerance = {}, max(PEER_TOLERANCE, PEER_ALLOWANCE * job.tolerance)
        error_of = partial(task.error, expected=expected)
        for peer in self._options.peers:
            if ways := {label: way for label, way in task.peer_ways(expected).items() if way.peer == peer}:
                task.write_for(peer, job.model.write(self._folder))
                with self._browsers.take() as browser:
                    logs = {
                        label: browser.call("guest.peer", way, timeout=self._timeout) for label, way in ways.items()
                    }
                for label, each in logs.items():
                    attempt = Attempt(each, error_of, tolerance, label)
                    attempts.setdefault(ways[label].contender or peer, []).append(attempt)
        return attempts

    def _judged(self, row, attempts):
        """A contender's later attempts share the first one's browser, so they count only for warm rows."""
        results = {}
        for side, tries in attempts.items():
            candidates = [attempt.result(row) for attempt in (tries[:1] if row.is_cold else tries)]
            results[side] = min(candidates, key=lambda result: gpu_ms(result) or np.inf)
        peers_ms = {"ort": gpu_ms(results.get("ort")), "peer": faster_peer_ms(results)}
        for ours in [results[side] for side in report.OUR_SIDES if side in results]:
            ours["scores"] = {name: ms / ours["ms"] for name, ms in peers_ms.items() if ms and gpu_ms(ours)}
            for level, goal in {"must": row.must, "aim": row.aim}.items():
                verdict = goal.judge(ours["scores"]) | ({} if gpu_ms(ours) else {"met": False})
                ours[level] = verdict | ({"met": None} if self._is_software else {})
        return results

    def _print_stages(self, job, attempts):
        print(f"== {job.name}")
        for side, tries in attempts.items():
            for attempt in tries:
                print(f"  {report.CONTENDERS[side]} {attempt.outcome.get('variant', '')}".rstrip())
                if attempt.timeline:
                    for name, stage in attempt.timeline.stages().items():
                        print(f"    {name:11}{report.describe_span(stage)}")
                elif side in report.OUR_SIDES:
                    print(attempt.logs.get("traceback", attempt.logs["cause"]))
                else:
                    print(f"    {report.describe_result(attempt.outcome)}")

    def _show_profiles(self, job, profiles):
        text = "".join(f"-- {job.name}: {stage}\n{profile}\n" for stage, profile in profiles.items())
        if text and self._options.out:
            (self._options.out / f"{re.sub(r'[^A-Za-z0-9]+', '-', job.name)}.txt").write_text(text, "utf-8")
        else:
            print(text, end="")


def row_name(job, row):
    return f"{job.name}: {row.what}"


def side_figures(job, ours):
    if any(row.is_cold for row in job.rows):
        yield figure(f"Event loop blocked: {job.name}", ours.timeline.longest_block(), "ms", most=MOST_BLOCKED_MS)
    for row in job.rows:
        if row.rate:
            yield figure(f"Rate: {job.name}", 1000 / row.span(ours.timeline)["ms"], f"{row.rate}/s")
    yield figure(f"GPU memory: {job.name}", ours.logs["gpu_bytes"] / 2**20, "MiB", most=job.most_mib)


def succeeds(step):
    """A model that cannot be exported, or a browser that does not start, costs only its own job."""
    try:
        return step()
    except Exception:
        traceback.print_exc()
        return False


def measure_jobs(record, options, is_chosen):
    """Gives whether every result of ours was right."""
    chosen, scalings = chosen_jobs(is_chosen, options.small), list(filter(is_chosen, SCALINGS))
    if not chosen and not scalings:
        raise CommandError("No job matches.")
    count = len(chosen) * (1 + options.both_sides + ("ort" in options.peers)) + len(scalings)
    with tempfile.TemporaryDirectory() as folder, NewBrowsers(Path(folder), options.peers, count) as browsers:
        record.set_adapter(browsers.adapter)
        runner = JobRunner(browsers, Path(folder), record, options)
        steps = [partial(runner.run, job, rows) for job, rows in chosen]
        steps += [partial(runner.run_scaling, name) for name in scalings]
        outcomes = [succeeds(step) for step in steps]
    return all(outcomes)
