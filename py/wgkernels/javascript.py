"""The Python half of web/wgkernels.js.

Settings come as JSON, and results leave through callbacks, whose arguments Pyodide frees on return. So do errors,
since one that is thrown into JavaScript keeps its frames, and their tensors, alive.
"""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import wgkernels
from wgkernels.arrays import Array
from wgkernels.errors import CallError, KernelError
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel

if TYPE_CHECKING:
    from wgkernels.net.streaming import Progress
    from wgkernels.onnx import InferenceSession
    from wgkernels.onnx.model.graph import NodeArg

Fail = Callable[[str, str], object]
"""Takes an error's name and its message."""

Deliver = Callable[[str, "Array | Kept", str, str], object]
"""Takes an output's name, its bytes or its `Kept`, its shape in JSON and its dtype."""

Values = dict[str, Array | Tensor]

_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class Kept:
    """An output that stays on the GPU for as long as JavaScript has its proxy, or a call is using it."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    async def read(self, deliver: Callable[[Array], object], fail: Fail) -> None:
        with _reporting(fail):
            deliver(_bytes_of(await self.tensor.numpy()))


class Runner:
    """A kernel or a session."""

    def __init__(
        self,
        compute: Callable[..., Awaitable[Values]],
        close: Callable[[], None] = lambda: None,
        **properties: object,
    ) -> None:
        self._compute = compute
        self.close = close
        self.properties = json.dumps(properties)

    def run(self, values: Iterable[Any], options: str, deliver: Deliver, fail: Fail) -> Awaitable[None]:
        """Copies the values before it returns, so that the caller may change them at once."""
        return self._finish(_as_values(values), json.loads(options), deliver, fail)

    async def _finish(self, inputs: Values, options: dict[str, Any], deliver: Deliver, fail: Fail) -> None:
        with _reporting(fail):
            for name, value in (await self._compute(inputs, **options)).items():
                content = Kept(value) if isinstance(value, Tensor) else _bytes_of(value)
                deliver(name, content, json.dumps(value.shape), value.dtype.name)


class SessionRunner(Runner):
    def __init__(self, session: InferenceSession) -> None:
        inputs, outputs = ([*map(describe_value, args)] for args in (session.get_inputs(), session.get_outputs()))
        super().__init__(partial(_run_session, session), session.close, inputs=inputs, outputs=outputs)
        self._session = session

    def generate(self, feeds: Iterable[Any], options: str, fail: Fail) -> Tokens | None:
        with _reporting(fail):
            return Tokens(self._session.generate(feeds=_as_values(feeds), **json.loads(options)))
        return None


class Tokens:
    def __init__(self, stream: AsyncGenerator[int]) -> None:
        self._stream = stream

    async def next(self, fail: Fail) -> int | None:
        """None at the end."""
        with _reporting(fail):
            return await anext(self._stream, None)
        return None


async def get_kernel(name: str, options: str, fail: Fail) -> Runner | None:
    with _reporting(fail):
        return Runner(partial(_run_kernel, await wgkernels.get_kernel(name, **json.loads(options))))
    return None


async def create_session(
    model: Any, external_data: Iterable[Any], progress: Progress | None, token: str | None, fail: Fail
) -> Runner | None:
    with _reporting(fail):
        files = {file.name: file.source for file in external_data}
        session = await wgkernels.InferenceSession.create(model, external_data=files, progress=progress, token=token)
        return SessionRunner(session)
    return None


def describe_value(arg: NodeArg) -> dict[str, Any]:
    """A model's input or output, with its dtype as NumPy names it."""
    dtype = arg.type.removeprefix("tensor(").removesuffix(")")
    return {"name": arg.name, "dtype": _NUMPY_NAMES.get(dtype, dtype), "shape": arg.shape}


def _as_values(values: Iterable[Any]) -> Values:
    return {each.name: each.data.tensor if isinstance(each.data, Kept) else _as_array(each) for each in values}


def _as_array(value: Any) -> Array:
    return np.frombuffer(value.data.to_bytes(), value.dtype).reshape([*value.shape])


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


async def _run_kernel(kernel: Kernel, inputs: Values, on_device: bool, **options: Any) -> Values:
    tensors = kernel.run(inputs, **options)
    if on_device:
        return dict(tensors)
    reads = {name: tensor.numpy() for name, tensor in tensors.items()}
    return {name: await read for name, read in reads.items()}


async def _run_session(
    session: InferenceSession, feeds: Values, on_device: bool, outputs: list[str] | None = None
) -> Values:
    names = outputs or [arg.name for arg in session.get_outputs()]
    results = dict(zip(names, await session.run(outputs, feeds, on_device=on_device), strict=True))
    for name, result in results.items():
        if not isinstance(result, np.ndarray | Tensor):
            raise CallError(f"The output {name!r} is a sequence or an empty optional, which only Python can take.")
        if isinstance(result, np.ndarray) and result.dtype == np.float64:  # It was computed as float32.
            results[name] = result.astype(np.float32)
    return results


@contextmanager
def _reporting(fail: Fail) -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        fail(type(error).__name__, str(error))
