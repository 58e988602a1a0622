"""The `models` group: whole ONNX models, from arrays on the host to arrays on the host."""

import tempfile
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from tests.support import onnx_models

from . import report
from .goals import Goal, gpu_ms
from .overheads import figure
from .session import Session

GOALS = {"must": Goal("ort", 1), "aim": Goal("ort", 3)}
MOST_OPENING_MS = 3000
MOST_MEMORY_PER_WEIGHT = 1.5
CHECKED_VALUES = 4096
RUNS = 10
# The first run of a model compiles all of its shaders.
TIMEOUT_SECONDS = 40

START = """
from tests.bench.model_contenders import ModelContenders
contenders = ModelContenders(bench)
"""


@dataclass(frozen=True)
class Model:
    """`size` is the tokens of a text, or the side of an image."""

    name: str
    source: str
    outline: Callable
    feeds: Callable
    size: int
    small_size: int


@dataclass(frozen=True)
class ModelRow:
    model: Model
    batch: int

    @property
    def name(self):
        return f"{self.model.name} {self.batch}x{self.model.size}"

    def feeds(self):
        return self.model.feeds(self.batch, self.model.size)

    def shrunk(self):
        return ModelRow(replace(self.model, size=self.model.small_size), min(self.batch, 2))


def resnet_outline(side):
    """With Add for Sum, as exporters write it. ONNX Runtime Web would take each Sum to the CPU."""
    model = onnx_models.classifier_outline("resnet50", side)
    for node in model.graph.node:
        if node.op_type == "Sum":
            node.op_type = "Add"
    return model


MINILM = Model("MiniLM", "all-MiniLM-L6-v2", lambda _: onnx_models.minilm_outline(), onnx_models.minilm_feeds, 128, 8)
RESNET = Model("ResNet-50", "onnx's light models", resnet_outline, onnx_models.classifier_feeds, 224, 32)
ROWS = [ModelRow(model, batch) for model in (MINILM, RESNET) for batch in (1, 32)]


def model_bytes(model):
    name = f"{model.name}-{model.size}-outline.onnx"
    outline = onnx_models.cached_file(name, lambda path: onnx.save(model.outline(model.size), path))
    return onnx_models.with_seeded_weights(onnx.load(outline))


def expected(row):
    """Desktop onnxruntime's first output at some flat positions. It is cached, so that a run needs no onnxruntime."""

    def compute(path):
        output = onnx_models.desktop_session(model_bytes(row.model)).run(None, row.feeds())[0]
        positions = np.random.default_rng(0).permutation(output.size)[:CHECKED_VALUES]
        np.savez(path, shape=output.shape, positions=positions.astype(np.int32), values=output.flat[positions])

    with np.load(onnx_models.cached_file(f"{row.name.replace(' ', '-')}-expected.npz", compute)) as arrays:
        return dict(arrays)


def prepare_models():
    for row in ROWS:
        expected(row)


class ModelSession(Session):
    def __init__(self, options, folder):
        options = copy(options)
        options.timeout = options.timeout or (None if options.small else TIMEOUT_SECONDS)
        super().__init__(options, {"ort"}.intersection(options.peers))
        self._folders["models"] = folder

    def _start(self):
        super()._start()
        self._page.run(START)


def time_row(session, row, options):
    job = {"url": f"/models/{row.model.name}", "feeds": row.feeds(), "expected": expected(row)}
    job["runs"] = 1 if options.small else RUNS
    results = {"ours": session.step("our_model", **job)}
    if "ort" in options.peers:
        ways = {"plain": False, "graph capture": True}
        tries = [session.step("ort_model", **job, capture=way) | {"variant": label} for label, way in ways.items()]
        results["ort"] = min(tries, key=lambda result: gpu_ms(result) or float("inf")) | {"tries": tries}
    return results


def judge(results, adapter):
    ours, our_ms, ort_ms = results["ours"], gpu_ms(results["ours"]), gpu_ms(results.get("ort"))
    if our_ms:
        ours["scores"] = dict.fromkeys(("ort", "peer"), ort_ms / our_ms) if ort_ms else {}
        for level, goal in GOALS.items():
            ours[level] = goal.judge(ours["scores"]) | ({"met": None} if adapter["software"] else {})


def other_figures(row, ours):
    is_held = row.model.name == MINILM.name
    if row.batch == 1:
        note = f"then {ours['first_run_ms']:.0f} ms for the first run, which compiles"
        most = MOST_OPENING_MS if is_held else None
        yield figure(f"Opening {row.model.name}", ours["open_ms"], "ms", most=most, note=note)
    memory = {name: size / 2**20 for name, size in ours["memory"].items()}
    most = int(MOST_MEMORY_PER_WEIGHT * memory["weights"] + memory["activations"]) if is_held else None
    note = ", ".join(f"{name} {memory[name]:.0f}" for name in ("weights", "activations", "pooled"))
    yield figure(f"GPU memory: {row.name}", memory["in use"] + memory["pooled"], "MiB", most=most, note=note)


def print_details(results):
    for result in results.get("ort", {}).get("tries", ()):
        print(f"    ORT, {result['variant']}: {report.describe_result(result)}")
    for kernel, name, calls, seconds in results["ours"].get("passes", ()):
        print(f"    {seconds * 1e6:7.0f} us in {calls:3} x {kernel} {name}")


def measure_models(record, options):
    """Gives whether every result of ours was right."""
    rows = [row for row in ROWS if any(text.lower() in row.name.lower() for text in options.texts or [""])]
    rows = [row.shrunk() for row in rows] if options.small else rows
    right = True
    with tempfile.TemporaryDirectory() as folder, ModelSession(options, Path(folder)) as session:
        for model in {row.model for row in rows}:
            Path(folder, model.name).write_bytes(model_bytes(model))
        for row in rows:
            start = time.monotonic()
            results = time_row(session, row, options)
            record.set_adapter(session.adapter)
            judge(results, session.adapter)
            entry = {"group": "models", "name": row.name, "source": row.model.source, "results": results}
            record.add_row(entry | {"took_seconds": time.monotonic() - start})
            print_details(results)
            if results["ours"]["status"] == "ok":
                record.add_overheads(other_figures(row, results["ours"]))
            else:
                right = False
    return right
