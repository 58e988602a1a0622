"""Runs `async def` tests inside Pyodide, and gives plain ones a GPU to call. See docs/testing.md."""

import inspect

import pytest

from tests.browser.harness import coverage, guest, wire
from tests.browser.harness.gpu import Gpu
from tests.browser.harness.session import Session
from wgkernels.cli.errors import CommandError

DEVICES = ["full", "baseline"]

_session = Session()
_variants_run = set()


@pytest.fixture(params=DEVICES)
def device(request):
    """For `async def` tests, which get the device of this name."""
    if not _runs_in_pyodide(request.node):
        pytest.fail("`device` is for `async def` tests. A plain test takes `gpu`.", pytrace=False)
    return request.param


@pytest.fixture(params=DEVICES)
def gpu(request):
    """For plain tests: a device that is called from the desktop."""
    if _runs_in_pyodide(request.node):
        pytest.fail("`gpu` is for plain tests. An `async def` test takes `device`.", pytrace=False)
    return Gpu(_session, request.node, request.param, _variants_run)


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "full" in (parameters.get("gpu"), parameters.get("device")):
        item.add_marker("full_device")


def _runs_in_pyodide(item):
    return inspect.iscoroutinefunction(getattr(item, "function", None))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not _runs_in_pyodide(pyfuncitem):
        return None
    __tracebackhide__ = True
    test = pyfuncitem.function
    names = [name for name in inspect.signature(test).parameters if name in pyfuncitem.funcargs]
    values = {name: None if name in guest.LOCAL_FIXTURES else pyfuncitem.funcargs[name] for name in names}
    _session.call(pyfuncitem, guest.run_test, test, wire.dumps(values, wire.lambdas_in_marks(test)))
    return True


def pytest_report_collectionfinish(config, items):
    """Name the adapter under the header, once it is known that a test will need the browser."""
    needed = any(_runs_in_pyodide(item) or "gpu" in getattr(item, "fixturenames", ()) for item in items)
    if config.option.collectonly or not needed:
        return []
    try:
        return [f"adapter: {_session.page().adapter}"]
    except (CommandError, TimeoutError) as error:
        pytest.exit(f"The browser did not start. {error}", pytest.ExitCode.INTERNAL_ERROR)


def pytest_sessionfinish(session):
    if path := session.config.getoption("variant_log"):
        coverage.write_log(path, _session.adapter, _variants_run)
    _session.close()
