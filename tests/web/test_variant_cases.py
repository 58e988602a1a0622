"""The benchmark view has a case for every variant of the operators that it tests. Planning needs no browser."""

import runpy

import pytest

from wgkernels import list_kernels, resources
from wgkernels.cases.reading import read_cases
from wgkernels.package import load_builtin
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.case_files import TESTS, read_case_file
from wgkernels.plan.profiles import PROFILES

MODULE = runpy.run_path(resources.WEB / "demo/python/variant_cases.py")


@pytest.mark.parametrize("operator", [each for each in list_kernels() if (builtin_folder(each) / TESTS).exists()])
def test_a_variant_is_left_out_only_for_what_the_device_lacks(operator):
    package = load_builtin(operator)
    own = [case.request() for case in read_cases(read_case_file(builtin_folder(operator), TESTS), package)]
    assert MODULE["cover"](package, own, PROFILES["nvidia"])[1] == {}
    _, reasons = MODULE["cover"](package, own, PROFILES["default"])
    assert MODULE["UNREACHED"] not in reasons.values()
