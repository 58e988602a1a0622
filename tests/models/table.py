"""Each real model, what is done with it, and how near to onnxruntime it must come."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.models.distances import relative_error, spectrogram_error
from tests.models.export import kokoro_voice
from tests.models.feeds import dinov2_feeds, kokoro_feeds, piper_feeds, whisper_feeds
from tests.models.programs import decode, run_each, transcribe
from tests.support.onnx_models import minilm_feeds

FLOAT32 = 1e-4
FLOAT16 = 0.02  # We round after each node, where onnxruntime's CPU keeps float32.
SPEECH = 0.1  # The same words a tenth of a second late are 0.98 away.
QUANTIZED_SPEECH = 0.43  # Rounding reshuffles the noise of quantization, which is this large on onnxruntime.


@dataclass(frozen=True)
class RealModel:
    export: str  # One of export.RECIPES.
    file: str
    make_program: Callable  # Gives one of programs.py. It is called late, since its feeds may need a download.
    tolerance: float = FLOAT32
    distance: Callable = relative_error
    reference_export: str = ""  # The same weights in another graph, if onnxruntime cannot run this one.

    def __str__(self):
        return self.export if self.file == "model.onnx" else f"{self.export}-{self.file.removesuffix('.onnx')}"


def runs(*all_feeds):
    return lambda: partial(run_each, all_feeds=all_feeds)


def decodes(heads, head_size):
    return lambda: partial(decode, heads=heads, head_size=head_size)


def transcribes(past_length):
    return lambda: partial(transcribe, past_length=past_length)


def speaks():
    return partial(run_each, all_feeds=[kokoro_feeds(kokoro_voice())])


smollm, seeded = decodes(heads=3, head_size=64), decodes(heads=2, head_size=64)

MODELS = [
    RealModel("minilm-optimized", "model.onnx", runs(minilm_feeds(1, 5), minilm_feeds(3, 11))),
    # onnxruntime's CPU cannot normalize queries and keys inside GroupQueryAttention.
    RealModel("qwen3-seeded", "model.onnx", seeded, FLOAT16, reference_export="qwen3-seeded-unfused"),
    RealModel("qwen3-seeded-unfused", "model.onnx", seeded, FLOAT16),
    RealModel("gemma2-seeded", "model.onnx", seeded, FLOAT16),
    RealModel("gemma3-seeded", "model.onnx", seeded, FLOAT16, reference_export="gemma3-seeded-unfused"),
    RealModel("gemma3-seeded-unfused", "model.onnx", seeded, FLOAT16),
    RealModel("smol-int4", "model.onnx", smollm, FLOAT16),
    RealModel("smol-int4-untied", "model.onnx", smollm, FLOAT16),
    RealModel("smol-fp16", "model.onnx", smollm, FLOAT16),
    RealModel("smol-graph", "model.onnx", smollm, FLOAT16),
    RealModel("smol-optimum", "model.onnx", smollm),
    RealModel("whisper", "encoder_model.onnx", runs(whisper_feeds())),
    RealModel("whisper", "decoder_model.onnx", transcribes(past_length=0)),
    RealModel("whisper", "decoder_model_merged.onnx", transcribes(past_length=0)),
    RealModel("whisper", "decoder_with_past_model.onnx", transcribes(past_length=3)),
    RealModel("dinov2", "model.onnx", runs(dinov2_feeds(224, 224), dinov2_feeds(56, 84))),
    RealModel("piper", "en_US-ljspeech-medium.onnx", runs(piper_feeds(5), piper_feeds(12))),
    RealModel("kokoro", "model.onnx", speaks, SPEECH, spectrogram_error),
    RealModel("kokoro", "model_quantized.onnx", speaks, QUANTIZED_SPEECH, spectrogram_error),
]
