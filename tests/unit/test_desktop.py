"""What the browser's half of the API says on desktop Python."""

import asyncio

import pytest

import wgkernels as wk
from tests.support import toys


@pytest.mark.parametrize("opening", [wk.get_device, wk.request_device, lambda: toys.kernel(None)])
def test_outside_pyodide_the_message_names_the_command(opening):
    with pytest.raises(wk.DeviceError, match=r"runs in Pyodide.*`wgkernels run SCRIPT\.py`"):
        asyncio.run(opening())
