"""Time packages' bench.json on the GPU."""

import argparse

from wgkernels.cli import case_runs
from wgkernels.package.case_files import BENCHMARKS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    case_runs.add_arguments(parser)
    parser.add_argument("--preset", choices=("smoke", "model", "stress"), help="run just the cases with this preset")
    parser.add_argument("--every-variant", action="store_true", help="time each eligible variant, not just the first")


def execute(options: argparse.Namespace) -> int:
    settings = {"preset": options.preset, "every_variant": options.every_variant}
    return case_runs.run(options, "bench", BENCHMARKS, settings)
