"""Writes docs/performance.md, its charts and the README's headline from what `python -m tests.bench --json` saved.

  python -m tests.bench.page --card "NVIDIA H100" A.json B.json     B's rows replace A's of the same name
  python -m tests.bench.page --card "NVIDIA H200" tests/bench/page/figures.json C.json     update some rows
  python -m tests.bench.page                                         the same figures again

The figures that the page shows are kept in tests/bench/page/figures.json. Its section on method is edited in place.
"""

import argparse
from pathlib import Path

from .files import KEPT, generated_files
from .runs import merge, read_runs


def main():
    parser = argparse.ArgumentParser(
        "python -m tests.bench.page", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", nargs="*", type=Path, default=[KEPT], metavar="FIGURES.json")
    parser.add_argument("--card", help="the GPU of the runs that name none, since Chromium does not tell")
    options = parser.parse_args()
    try:
        runs = merge([run for path in options.files for run in read_runs(path, options.card)])
    except (OSError, ValueError) as error:
        parser.error(str(error))
    for path, text in generated_files(runs).items():
        path.write_text(text, "utf-8")
        print(path)


if __name__ == "__main__":
    main()
