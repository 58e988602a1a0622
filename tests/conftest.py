from pathlib import Path

import pytest

from tests.support import arrays


def pytest_addoption(parser):
    parser.addoption("--variant-log", type=Path, metavar="FILE", help="record which kernel variants ran, as JSON")
    parser.addoption("--node-results", type=Path, metavar="FILE", help="record how ONNX's node cases fared, as JSON")


def pytest_configure(config):
    config.addinivalue_line("markers", "timeout(seconds): how long the browser may take over one call of this test")
    config.addinivalue_line("markers", "full_device: set on each test that takes the device with every feature")
    config.addinivalue_line("markers", "slow_to_compile: CI runs it on one adapter, where both devices share shaders")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    arrays.reseed(item.nodeid)
