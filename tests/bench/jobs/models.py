"""The jobs' models. The cache keeps them stripped of their large weights, which each run draws from a seed."""

import hashlib
import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import onnx

from tests.models import stripping
from tests.models.export import exported
from tests.models.reference import reference_session
from tests.support import onnx_models

from .llama import Llama


@dataclass(frozen=True)
class Model:
    name: str
    source: str
    write_stripped: Callable  # Takes a path.

    @property
    def url(self):
        return f"/models/{self.name}.onnx"

    @cached_property
    def stripped(self):
        return onnx_models.cached_file(f"{self.name}-stripped.onnx", self.write_stripped)

    @cached_property
    def graph(self):
        return onnx.load(self.stripped).graph

    def write(self, folder):
        """With seeded weights, unless it is there already."""
        path = folder / f"{self.name}.onnx"
        if not path.exists():
            stripping.fill(self.stripped, path)
        return path

    def expected(self, task, folder):
        """By desktop onnxruntime. They are cached, so that a run needs no onnxruntime."""

        def compute(path):
            path.write_text(json.dumps(task.expected(reference_session(self.write(folder)))))

        digest = hashlib.sha256(self.stripped.read_bytes() + repr(task).encode()).hexdigest()
        return json.loads(onnx_models.cached_file(f"{self.name}-expected-{digest[:12]}.json", compute).read_text())


def stripped_from(locate, kept=()):
    """`locate` gives the path of the whole model, and may write it into the scratch folder that it is given."""

    def strip(path):
        with tempfile.TemporaryDirectory() as scratch:
            stripping.strip(locate(Path(scratch)), path, kept)

    return strip


def resnet(side):
    def write(scratch):
        """With Add for Sum, as exporters write it. ONNX Runtime Web would take each Sum to the CPU."""
        model = onnx_models.classifier_outline("resnet50", side)
        for node in model.graph.node:
            if node.op_type == "Sum":
                node.op_type = "Add"
        (scratch / "model.onnx").write_bytes(onnx_models.with_seeded_weights(model))
        return scratch / "model.onnx"

    return Model(f"resnet50-{side}", "onnx's light models", stripped_from(write))


def from_export(name, source, pattern="model.onnx", kept=()):
    return Model(name, source, stripped_from(lambda _: next(exported(name).rglob(pattern)), kept))


MINILM = Model("minilm", "all-MiniLM-L6-v2", stripped_from(lambda _: onnx_models.minilm()))
SMOLLM_INT4 = from_export("smol-int4-untied", "onnxruntime-genai's builder")
# wllama computes its own angles, so these must be the real ones.
SMOLLM_TIED = from_export("smol-int4", "onnxruntime-genai's builder", kept=("cos_cache", "sin_cache"))
SMOLLM_OPTIMUM = from_export("smol-optimum", "optimum")
LLAMA_1B = Model("llama-1b", "the sizes of Llama 3.2 1B", Llama(16, 2048, 8192, 32, 8, 128256).write_stripped)
LLAMA_TINY = Model("llama-tiny", "made up", Llama(2, 256, 512, 4, 2, 1024).write_stripped)
WHISPER_ENCODER = from_export("whisper", "whisper-tiny, by optimum", "encoder_model.onnx")
PIPER = from_export("piper", "ljspeech-medium", "*.onnx")
