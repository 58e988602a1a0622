"""Run packages' test.json on the GPU, through every eligible variant."""

import argparse

from wgkernels.cli import case_runs
from wgkernels.package.case_files import TESTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    case_runs.add_arguments(parser)


def execute(options: argparse.Namespace) -> int:
    return case_runs.run(options, "test", TESTS, {})
