"""Writes the packages of the built-in operators."""

import argparse
from pathlib import Path

from kernels.catalogue import write_packages

parser = argparse.ArgumentParser(prog="python -m kernels", description=__doc__)
parser.add_argument("folder", type=Path, help="a folder that is empty, or does not exist yet")
folder: Path = parser.parse_args().folder
if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
    parser.error(f"{folder} is not an empty folder")
write_packages(folder)
