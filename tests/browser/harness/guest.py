"""The half of the harness that runs in Pyodide."""

import tempfile
import traceback
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.harness import wire
from tests.support import arrays

# Fixtures that would be of no use if they were made on the desktop. Each takes the test's ExitStack.
LOCAL_FIXTURES = {
    "monkeypatch": lambda cleanup: cleanup.enter_context(pytest.MonkeyPatch.context()),
    "tmp_path": lambda cleanup: Path(cleanup.enter_context(tempfile.TemporaryDirectory())),
}

_current_test = None
_baseline = None


async def answer(request):
    """Make the call that the desktop asked for, and tell how it ended."""
    global _current_test
    try:
        test_id, function, arguments = wire.loads(request)
        if test_id != _current_test:
            _current_test = test_id
            arrays.reseed(test_id)
        return wire.dumps(("returned", await function(*arguments)))
    except pytest.skip.Exception as outcome:
        return wire.dumps(("skipped", outcome.msg))
    except pytest.xfail.Exception as outcome:
        return wire.dumps(("xfailed", outcome.msg))
    except pytest.fail.Exception as error:
        return wire.dumps(("raised", AssertionError, error.msg, _format_traceback(error)))
    except BaseException as error:
        return wire.dumps(("raised", _shared_class(error), str(error), _format_traceback(error)))


def _shared_class(error):
    """The error's class, or its nearest base that the desktop has too."""
    return next(base for base in type(error).__mro__ if base.__module__.split(".")[0] in ("builtins", "wgkernels"))


def _format_traceback(error):
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != __file__]
    return "".join(report.format())


async def open_device(name):
    global _baseline
    full = await wk.get_device()
    if name == "full":
        return _as_planned(full)
    if _baseline is None or not await _works(_baseline):
        _baseline = await wk.request_device(without=full.info.features, default_limits=True)
    return _as_planned(_baseline)


def _as_planned(device):
    """Software gets simple plans. Lavapipe is planned for as a large GPU instead, so that its plans run too."""
    if device.info.vendor == "mesa":
        device._runtime.info = replace(device.info, is_fallback=False, measured_cores=128)
    return device


async def _works(device):
    try:
        await device.tensor(np.zeros(1, np.float32)).numpy()
    except wk.KernelError:
        return False
    return True


async def run_test(test, pickled_arguments):
    arguments = wire.loads(pickled_arguments, wire.lambdas_in_marks(test))
    if "device" in arguments:
        arguments["device"] = await open_device(arguments["device"])
    with ExitStack() as cleanup:
        local = {name: make(cleanup) for name, make in LOCAL_FIXTURES.items() if name in arguments}
        await test(**arguments | local)


async def call_with_device(name, function, arguments):
    return await function(await open_device(name), *arguments)


async def features(device):
    return frozenset(device.info.features)


async def check(device, op, inputs, options):
    kernel = await wk.get_kernel(op, device=device)
    return list(await kernel.check(inputs, **options))


async def run(device, op, inputs, options):
    kernel = await wk.get_kernel(op, device=device)
    return {name: await tensor.numpy() for name, tensor in kernel.run(inputs, **options).items()}
