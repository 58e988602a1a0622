"""Times wgkernels, ONNX Runtime Web and jax-js in one browser with one clock, and checks each result.

  python -m tests.bench                          the targets, with the peers
  python -m tests.bench jobs                     whole models by the wall clock, cold and warm
  python -m tests.bench arrays                   steps of NumPy programs, against NumPy and jax-js
  python -m tests.bench drawn --seed 7           kernels on shapes that are drawn at random
  python -m tests.bench targets wide --json F    several groups, and keep the figures
  python -m tests.bench wide -k f16 --op DFT     some rows
  python -m tests.bench --small                  a smoke test, for a software adapter
  python -m tests.bench --sweep A.py B.py        tuning trials, on wgkernels alone

A sweep file is Python that defines TRIALS:

  from tests.bench import MATRICES, Gemm, Trial, grid

  case = Gemm(4096, 4096, 4096, "f16", bias=True, relu=True)
  TRIALS = [Trial(case, tunables=tunables) for tunables in grid(BLOCK_M=[64, 128], BLOCK_K=[32, 64])]
  TRIALS += [Trial(case, variant="notrans_bias", without=[MATRICES], package="drafts/gemm")]

The exit status is 1 if a row of ours failed or was wrong. A missed goal or a bad trial does not change it.
"""

import argparse
import random
import sys
from pathlib import Path

from wgkernels.cli import cache
from wgkernels.cli.errors import CommandError

from . import peers, report
from .arrays.measuring import measure_arrays
from .compare import compare
from .jobs.measuring import measure_jobs, prepare_jobs
from .overheads import measure_overheads
from .record import Record
from .session import Session
from .sweep import load_trials, sweep
from .table import GROUPS

GROUP_NAMES = ["jobs", "arrays", *GROUPS, "runtime"]


def parse():
    parser = argparse.ArgumentParser(
        "python -m tests.bench", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", default=["targets"], help=f"any of {', '.join(GROUP_NAMES)}")
    add("-k", dest="texts", action="append", metavar="TEXT", help="only rows whose name holds this; may be repeated")
    add("--op", dest="ops", action="append", metavar="OP", help="only this operator, such as DFT; may be repeated")
    add("--peers", nargs="*", choices=peers.PEERS, default=list(peers.PEERS), help="which peers to time (default: all)")
    add("--no-peers", dest="peers", action="store_const", const=[], help="time wgkernels alone")
    add("--one-side", dest="both_sides", action="store_false", help="do not time us again without subgroup matrices")
    add("--profile", action="store_true", help="print cProfile's view of our side of each job, and GPU time by kernel")
    add("--seed", type=int, default=random.randrange(10**6), help="draws the shapes of `drawn` (default: a new one)")
    add("--small", action="store_true", help="shrink the table's shapes")
    add("--json", type=Path, metavar="PATH", help="write the figures here, after every row")
    add("--prepare", action="store_true", help="fill the cache, after which a run needs neither Node nor the network")
    add("--sweep", nargs="+", type=Path, metavar="FILE", help="run the TRIALS of these files instead of the table")
    add(
        "--seconds", type=float, default=float("inf"), help="start no kernel's row, or trial of a file, after this long"
    )
    add("--out", type=Path, metavar="DIR", help="write a text file here for each sweep file, and each job's profile")
    add("--samples", type=int, help="how many samples a median is of (default: 5, and 3 in a sweep)")
    add(
        "--timeout",
        type=float,
        help="seconds after which a step is a hang (default: 15, a job 60; more on software)",
    )
    add("--no-heater", dest="heater", action="store_false", help="let the GPU idle between measurements")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUP_NAMES):
        parser.error(f"no group is named {', '.join(unknown)}; there are {', '.join(GROUP_NAMES)}")
    return options


def holds(text, wanted):
    return not wanted or any(part.lower() in text.lower() for part in wanted)


def select_rows(options):
    rows = [
        (group, row)
        for group in dict.fromkeys(options.groups)
        if group in GROUPS
        for row in GROUPS[group](options.seed)
    ]
    chosen = [row for _, row in rows if holds(row.case.name, options.texts) and holds(row.case.op, options.ops)]
    if not chosen:
        raise CommandError("No row of these groups matches.")
    baselines = [row.baseline for row in chosen]
    return [(group, row) for group, row in rows if row in chosen or row.case in baselines]


def prepare(options):
    cache.pyodide()
    for requirement in cache.RUNTIME_REQUIREMENTS:
        cache.wheel(requirement)
    for peer in peers.PEERS:
        peers.folder(peer)
    prepare_jobs(lambda name: holds(name, options.texts))
    print(f"The cache at {cache.folder()} is full.")


def run_sweep(options):
    files = {path: load_trials(path) for path in options.sweep}
    files = {path: trials for path, trials in files.items() if trials}
    if not files:
        raise CommandError("There are no trials to run.")
    packages = {trial.package for trials in files.values() for trial in trials if trial.package}
    with Session(options, packages=packages) as session:
        sweep(session, files, options)


def run_groups(options):
    """Gives whether every result of ours was right."""
    record, right = Record(options), True
    if GROUPS.keys() & options.groups:
        rows = select_rows(options)
        with Session(options, options.peers) as session:
            right = compare(session, rows, record, options)
    if "jobs" in options.groups:
        right &= measure_jobs(record, options, lambda name: holds(name, options.texts))
    if "arrays" in options.groups:
        right &= measure_arrays(record, options, lambda name: holds(name, options.texts))
    if "runtime" in options.groups:
        measure_overheads(record, options)
    print(report.summary(record.figures))
    return right


def main():
    sys.stdout.reconfigure(line_buffering=True)
    options = parse()
    for folder in filter(None, [options.out, options.json and options.json.parent]):
        folder.mkdir(parents=True, exist_ok=True)
    if options.prepare:
        prepare(options)
    elif options.sweep:
        run_sweep(options)
    else:
        return 0 if run_groups(options) else 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CommandError as error:
        sys.exit(str(error))
