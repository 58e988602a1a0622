"""The Python half of web/wgkernels.js.

Settings come as JSON, and results leave through callbacks, whose arguments Pyodide frees on return. So do errors,
since one that is thrown into JavaScript keeps its frames, and their tensors, alive.
"""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import wgkernels
from wgkernels.arrays import Array
from wgkernels.errors import CallError, KernelError
from wgkernels.kernel.kernel import Kernel

if TYPE_CHECKING:
    from wgkernels.net.streaming import Progress
    from wgkernels.onnx import InferenceSession
    from wgkernels.onnx.model.graph import NodeArg

Fail = Callable[[str, str], object]
"""Takes an error's name and its message."""

Deliver = Callable[[str, Array, str, str], object]
"""Takes an output's name, its bytes, its shape in JSON and its dtype."""

_NUMPY_NAMES = {"float": "float32", "double": "float64"}


class Runner:
    """A kernel or a session: all that JavaScript keeps a proxy of."""

    def __init__(
        self,
        compute: Callable[..., Awaitable[Mapping[str, Array]]],
        close: Callable[[], None] = lambda: None,
        **properties: object,
    ) -> None:
        self._compute = compute
        self.close = close
        self.properties = json.dumps(properties)

    def run(self, values: Iterable[Any], options: str, deliver: Deliver, fail: Fail) -> Awaitable[None]:
        """Copies the values before it returns, so that the caller may change them at once."""
        return self._finish(_as_arrays(values), json.loads(options), deliver, fail)

    async def _finish(self, inputs: dict[str, Array], options: dict[str, Any], deliver: Deliver, fail: Fail) -> None:
        with _reporting(fail):
            for name, array in (await self._compute(inputs, **options)).items():
                deliver(name, array.reshape(-1).view(np.uint8), json.dumps(array.shape), array.dtype.name)


class SessionRunner(Runner):
    def __init__(self, session: InferenceSession) -> None:
        inputs, outputs = ([*map(describe_value, args)] for args in (session.get_inputs(), session.get_outputs()))
        super().__init__(partial(_run_session, session), session.close, inputs=inputs, outputs=outputs)
        self._session = session

    def generate(self, feeds: Iterable[Any], options: str, fail: Fail) -> Tokens | None:
        with _reporting(fail):
            return Tokens(self._session.generate(feeds=_as_arrays(feeds), **json.loads(options)))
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


def _as_arrays(values: Iterable[Any]) -> dict[str, Array]:
    return {each.name: np.frombuffer(each.data.to_bytes(), each.dtype).reshape([*each.shape]) for each in values}


async def _run_kernel(kernel: Kernel, inputs: dict[str, Array], **options: Any) -> dict[str, Array]:
    reads = {name: tensor.numpy() for name, tensor in kernel.run(inputs, **options).items()}
    return {name: await read for name, read in reads.items()}


async def _run_session(
    session: InferenceSession, feeds: dict[str, Array], outputs: list[str] | None = None
) -> dict[str, Array]:
    names = outputs or [arg.name for arg in session.get_outputs()]
    results = dict(zip(names, await session.run(outputs, feeds), strict=True))
    for name, result in results.items():
        if not isinstance(result, np.ndarray):
            raise CallError(f"The output {name!r} is a sequence or an empty optional, which only Python can take.")
        if result.dtype == np.float64:  # It was computed as float32, which holds it exactly.
            results[name] = result.astype(np.float32)
    return results


@contextmanager
def _reporting(fail: Fail) -> Iterator[None]:
    try:
        yield
    except KernelError as error:
        fail(type(error).__name__, str(error))
