"""Writes the packages of the built-in operators."""

import argparse
from pathlib import Path

from kernels.catalogue import write_archive

parser = argparse.ArgumentParser(prog="python -m kernels", description=__doc__)
parser.add_argument("archive", type=Path, help="the zip file to write")
write_archive(parser.parse_args().archive)
