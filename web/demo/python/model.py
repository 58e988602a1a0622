"""Opens the visitor's ONNX model, runs it on made-up inputs, and draws where its time goes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import page
import sample_model
from numpy.typing import NDArray

import wgkernels as wk
from wgkernels.javascript import describe_value
from wgkernels.onnx.running.timing import NodeTime
from wgkernels.tables import duration

Files = Sequence[Mapping[str, str]]
"""The `name` and `url` of the model and of its external data. With none, the model is the sample."""

_MOST_INPUT_ELEMENTS = 2**26
_FIRST_SIZE = 64
_OPERATORS_DRAWN = 8

_open_files: Files | None = None
_open_session: wk.InferenceSession


async def describe(files: Files) -> dict[str, Any]:
    session = await _session(files)
    inputs = _inputs(session)
    # The first axis is mostly the batch.
    sizes = {
        size: _FIRST_SIZE if axis else 1
        for value in reversed(inputs)
        for axis, size in enumerate(value["shape"])
        if isinstance(size, str)
    }
    return {
        "title": _model_file(files)["name"] if files else sample_model.TITLE,
        "inputs": inputs,
        "outputs": [describe_value(arg) for arg in session.get_outputs()],
        "sizes": sizes,
    }


async def run(files: Files, sizes: Mapping[str, str], fills: Mapping[str, str]) -> None:
    session = await _session(files)
    feeds = {value["name"]: _made_up(**value, sizes=sizes, fill=fills[value["name"]]) for value in _inputs(session)}
    results = await session.run(None, feeds)
    seconds = await page.measure(lambda: session.run(None, feeds))
    nodes = await session.profile(feeds)

    total = sum(node.seconds for node in nodes)
    page.facts({"A run, NumPy to NumPy": duration(seconds), "Nodes, one by one": duration(total), "Nodes": len(nodes)})
    if nodes:
        _draw_times(nodes)
    rows = [[arg.name, *_summary(array)] for arg, array in zip(session.get_outputs(), results, strict=True)]
    page.table("Results", ["Output", "Type", "First values"], rows)


async def _session(files: Files) -> wk.InferenceSession:
    """The last one is kept."""
    global _open_files, _open_session
    if files != _open_files:
        session = await _open(files) if files else await wk.InferenceSession.create(sample_model.build())
        if _open_files is not None:
            _open_session.close()
        _open_files, _open_session = files, session
    return _open_session


async def _open(files: Files) -> wk.InferenceSession:
    name, urls = _model_file(files)["name"], ChosenFiles({file["name"]: file["url"] for file in files})
    try:
        return await wk.InferenceSession.create(urls.pop(name), external_data=urls)
    except wk.ModelError as error:
        raise wk.ModelError(f"{name}: {error}") from None


class ChosenFiles(dict[str, str]):
    def __missing__(self, location: str) -> str:
        """A browser gives a chosen file's name without its folder."""
        name = location.replace("\\", "/").rpartition("/")[2]
        if name not in self:
            raise wk.ModelError(f"Its weights are in {name}. Choose that file and the model together.")
        return self[name]


def _model_file(files: Files) -> Mapping[str, str]:
    models = files if len(files) == 1 else [file for file in files if file["name"].lower().endswith(".onnx")]
    if len(models) != 1:
        raise wk.ModelError(f"Choose one .onnx file, with its external data if it has any. These hold {len(models)}.")
    return models[0]


def _inputs(session: wk.InferenceSession) -> list[dict[str, Any]]:
    """With a name for every dimension that varies."""
    inputs = [describe_value(arg) for arg in session.get_inputs()]
    for value in inputs:
        name, shape = value["name"], value["shape"]
        if shape is None:
            raise wk.ModelError(f"The model gives no shape for its input {name!r}, so this page cannot make one up.")
        value["shape"] = [f"{name}[{axis}]" if size is None else size for axis, size in enumerate(shape)]
    return inputs


def _made_up(name: str, dtype: str, shape: Sequence[int | str], sizes: Mapping[str, str], fill: str) -> NDArray[Any]:
    dims = [_whole_number(size, sizes[size]) if isinstance(size, str) else size for size in shape]
    if math.prod(filter(None, dims)) > _MOST_INPUT_ELEMENTS:
        raise wk.CallError(f"{name} would be {dims}, but this page makes up at most {_MOST_INPUT_ELEMENTS:,} values.")
    if fill == "random":
        return np.random.default_rng(0).standard_normal(dims, np.float32).astype(dtype, copy=False)
    return np.full(dims, fill == "ones", dtype)


def _whole_number(name: str, text: str) -> int:
    if not text.strip().isdecimal():
        raise wk.CallError(f"{name} must be a whole number, but is {text!r}.")
    return int(text)


def _draw_times(nodes: Sequence[NodeTime]) -> None:
    named = [(node.name, node.op_id.rpartition(".")[2], node.seconds) for node in nodes]
    counts = Counter(operator for _, operator, _ in named)
    totals = {f"{kind} × {count}": sum(time for _, op, time in named if op == kind) for kind, count in counts.items()}
    longest = sorted(totals.items(), key=lambda item: -item[1])
    page.times("The operators that take longest", dict(longest[:_OPERATORS_DRAWN]))
    rows = [[name, operator, duration(time)] for name, operator, time in sorted(named, key=lambda node: -node[2])]
    page.table("Time by node. Fused nodes count as one.", ["Node", "Operator", "Time"], rows)


def _summary(array: NDArray[Any]) -> tuple[str, str]:
    first = [f"{value:.4g}" if isinstance(value, float) else str(value) for value in array.flat[:4].tolist()]
    return f"{array.dtype}{list(array.shape)}", ", ".join(first + ["…"] * (array.size > len(first)))
