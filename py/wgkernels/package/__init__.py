"""Turns a package's files into a checked, frozen `Package`."""

from wgkernels.package.builtin import builtin_ids, load_builtin
from wgkernels.package.folder import load_folder
from wgkernels.package.model import Package
from wgkernels.package.reader import read_package
from wgkernels.package.verify import verify

__all__ = ["Package", "builtin_ids", "load_builtin", "load_folder", "read_package", "verify"]
