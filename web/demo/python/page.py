"""What a script in the editor can show on the page, and the file that the visitor chose."""

import inspect
import io
import json
import math
import statistics
import time
import wave
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import worker
from numpy.typing import ArrayLike, NDArray

import wgkernels as wk
from wgkernels.tables import duration
from wgkernels.tables import figure as figure

COLOURS = np.array([[12, 10, 36], [62, 28, 128], [168, 48, 126], [246, 112, 84], [254, 236, 170]])
_SECONDS_OF_TIMING = 0.3
_MOST_TICKS = 6

Span = tuple[float, float, str]
"""The values at the ends of an axis, and their unit."""


class File(NamedTuple):
    name: str
    data: NDArray[Any]
    rate: int | None
    """Of a sound: its samples in a second."""


file: File | None = None


def send(kind: str, data: bytes | None = None, /, **fields: object) -> None:
    worker.emit(json.dumps({"kind": kind, **fields}, allow_nan=False), data)


def facts(values: Mapping[str, object]) -> None:
    """A row of figures, each with its label."""
    send("facts", facts=[(str(label), str(value)) for label, value in values.items()])


def picture(title: str, pixels: ArrayLike) -> None:
    """Red, green and blue planes, from 0 to 1."""
    _send_image("picture", title, np.moveaxis(np.asarray(pixels), 0, -1) * 255)


def heat_map(title: str, values: ArrayLike, *, x: Span, y: Span, scale: Span) -> None:
    """A matrix with its first row at the bottom. `scale` has the values of the darkest and the brightest colour."""
    stops = np.linspace(*scale[:2], len(COLOURS))
    pixels = np.stack([np.interp(np.asarray(values)[::-1], stops, channel) for channel in COLOURS.T], axis=-1)
    axes = {"x": _ticks(*x), "y": _ticks(*y), "scale": _ticks(*scale)}
    _send_image("heatMap", title, pixels, colours=COLOURS.tolist(), **axes)


def lines(title: str, rows: ArrayLike, names: Sequence[str] = ()) -> None:
    """One curve for each row. `names` make a legend."""
    send("lines", title=title, rows=np.atleast_2d(rows).tolist(), names=names)


def times(title: str, seconds: Mapping[str, float]) -> None:
    bars = [{"label": label, "value": value, "text": duration(value)} for label, value in seconds.items()]
    send("bars", title=title, bars=bars)


def table(title: str, headings: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    send("table", title=title, headings=headings, rows=[[str(cell) for cell in row] for row in rows])


def player(samples: ArrayLike, rate: int) -> None:
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((1, 2, rate, 0, "NONE", ""))
        sound.writeframes((np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes())
    send("player", buffer.getvalue())


async def measure(function: Callable[[], object]) -> float:
    """The seconds of one call by the clock, with the wait for the GPU: a median, after one call to warm up."""
    device = await wk.get_device()

    async def run(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            if inspect.isawaitable(result := function()) and not isinstance(result, wk.Tensor):
                await result
        if isinstance(result, wk.Tensor):
            await device.synchronize()
        return time.perf_counter() - start

    await run(1)
    calls = 1
    # A browser's clock is coarse, so a round must be long.
    while (elapsed := await run(calls)) < _SECONDS_OF_TIMING / 10:
        calls *= 2
    rounds = [elapsed]
    while sum(rounds) < _SECONDS_OF_TIMING:
        rounds.append(await run(calls))
    return statistics.median(rounds) / calls


def _ticks(low: float, high: float, unit: str) -> list[tuple[float, str]]:
    """Round values, each with its place from 0 to 1."""
    least = (high - low) / _MOST_TICKS
    power = 10 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    values = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return [(float(value - low) / (high - low), f"{value:g} {unit}") for value in values]


def _send_image(kind: str, title: str, colours: NDArray[Any], /, **fields: object) -> None:
    height, width, _ = colours.shape
    if not height * width:
        raise ValueError(f"{title!r} has no pixels to show.")
    pixels = np.full((height, width, 4), 255, np.uint8)
    pixels[..., :3] = colours.clip(0, 255).round()
    send(kind, pixels.tobytes(), title=title, width=width, height=height, **fields)
