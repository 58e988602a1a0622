from pathlib import Path

import pytest

from tests.support import arrays


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="with no other choice of tests, run the slow ones too")
    parser.addoption("--variant-log", type=Path, metavar="FILE", help="record which kernel variants ran, as JSON")
    parser.addoption("--node-results", type=Path, metavar="FILE", help="record how ONNX's node cases fared, as JSON")


def pytest_configure(config):
    config.addinivalue_line("markers", "timeout(seconds): how long the browser may take over one call of this test")
    config.addinivalue_line("markers", "full_device: set on each test that takes the device with every feature")
    config.addinivalue_line("markers", "slow: a long sweep or a whole program, which a plain run leaves out")
    config.addinivalue_line("markers", "slow_to_compile: CI runs it on one adapter, where both devices share shaders")


def pytest_collection_modifyitems(config, items):
    """Whatever is asked for by path, keyword or mark is run."""
    is_chosen = config.args_source == config.ArgsSource.ARGS or config.option.keyword or config.option.markexpr
    if not (is_chosen or config.getoption("all")):
        slow = set(filter(_is_slow, items))
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def _is_slow(item):
    marks = "full_device", "slow", "slow_to_compile"
    return item.path.parent.name == "web" or any(map(item.get_closest_marker, marks))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    arrays.reseed(item.nodeid)
