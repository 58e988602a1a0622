"""Runs the cases of a package's test.json and bench.json.

>>> from wgkernels import cases
>>> print(await cases.test("ai.onnx.MaxPool"))
"""

from wgkernels.cases.benchmarking import bench
from wgkernels.cases.report import Report, Result
from wgkernels.cases.testing import test

__all__ = ["Report", "Result", "bench", "test"]
