"""The jobs, and the rows that are read from each one's timeline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from tests.models.feeds import cache_ports, decoder_steps, piper_feeds, whisper_feeds
from tests.support.onnx_models import classifier_feeds, minilm_feeds

from ..goals import Goal
from . import models
from .generation import Generation
from .tasks import RunLoop
from .timeline import Timeline

REPEATS = 21
PROMPT_TOKENS = 16
LONG_PROMPT_TOKENS = 512
NEAR_TIE = 0.04  # Of the way from the largest logit to the mean.
SMOLLM_VOCABULARY = 49152
SMOLLM_EMPTY_CACHE = (1, 3, 0, 64)  # Batch, heads, positions, head size.
PIPER_STRETCH = 4  # Seeded weights speak fast. This makes the sound about as long as the real voice's.


@dataclass(frozen=True)
class Row:
    what: str
    span: Callable  # A method of Timeline.
    must: Goal
    aim: Goal
    rate: str = ""  # If set, so many of these a second are shown too.

    @property
    def is_cold(self):
        return self.span in (Timeline.to_first_result, Timeline.to_last_result)


@dataclass(frozen=True)
class Job:
    name: str
    model: models.Model
    task: Callable  # Makes a task, as in tasks.py, for the model. It is called late, since it may need an export.
    rows: list
    tolerance: float = 1e-4  # Of the task's error.
    most_mib: int | None = None  # Of GPU memory: 1.5 times the weights, and the activations that are needed at once.


def repeated(feeds, repeats, capturable=True):
    """Fixed sizes let ORT fold the shape arithmetic, without which it cannot capture."""

    def task(model):
        dimensions = {
            dimension.dim_param: size
            for port in model.graph.input
            for dimension, size in zip(port.type.tensor_type.shape.dim, feeds[port.name].shape, strict=True)
            if dimension.dim_param
        }
        return RunLoop(model.url, [feeds], repeats, dimensions=dimensions, capturable=capturable)

    return task


def texts(count, shortest, longest):
    lengths = np.random.default_rng(0).integers(shortest, longest + 1, count).tolist()
    return lambda model: RunLoop(model.url, [minilm_feeds(1, length) for length in lengths])


def decoding(prompt, steps, has_data_file=False):
    """The tokens are drawn beforehand, so that no contender's rounding leads it to another text."""

    def task(model):
        tokens = np.random.default_rng(0).integers(0, SMOLLM_VOCABULARY, (1, prompt + steps))
        ports = {port.name: port for port in model.graph.input}
        carried, all_feeds = cache_ports(ports), list(decoder_steps(tokens, prompt, ports))
        for name in carried.values():
            dtype = tensor_dtype_to_np_dtype(ports[name].type.tensor_type.elem_type)
            all_feeds[0][name] = np.zeros(SMOLLM_EMPTY_CACHE, dtype)
        return RunLoop(model.url, all_feeds, carried=carried, has_data_file=has_data_file)

    return task


def generating(prompt, count, calls):
    def task(model):
        _, heads, _, head_size = (size.dim_value for size in model.graph.input[-1].type.tensor_type.shape.dim)
        words = model.graph.output[0].type.tensor_type.shape.dim[-1].dim_value
        prompts = np.random.default_rng(0).integers(0, words, (2, prompt)).tolist()
        return Generation(model.url, prompts, calls, count, (1, heads, 0, head_size or SMOLLM_EMPTY_CACHE[-1]))

    return task


def generation_jobs(size):
    count, calls, prompt = size(64, 3), size(4, 2), size(LONG_PROMPT_TOKENS, 9)
    token, first_token = (partial(span, count=count) for span in (Timeline.mean_token, Timeline.first_token))
    return [
        Job(
            "SmolLM2-135M int4 by generate",
            models.SMOLLM_TIED,
            generating(size(PROMPT_TOKENS, 2), count, calls),
            [
                Row("a token", token, Goal("ort", 4), Goal("ort", 10), rate="tokens"),
                Row("the first token", first_token, Goal("peer", 1), Goal("peer", 2)),
            ],
            tolerance=NEAR_TIE,
        ),
        Job(
            "Llama 1B int4 by generate",
            size(models.LLAMA_1B, models.LLAMA_TINY),
            generating(prompt, count, calls),
            [
                Row("a token", token, Goal("ort", 2), Goal("ort", 5), rate="tokens"),
                Row(f"a prompt of {prompt} tokens", first_token, Goal("ort", 1.5), Goal("ort", 3)),
            ],
            tolerance=NEAR_TIE,
        ),
    ]


def jobs(small):
    def size(full, shrunk):
        return shrunk if small else full

    first_result = Row("import to the first result", Timeline.to_first_result, Goal("ort", 1), Goal("ort", 2))
    warm = Row("a warm run", Timeline.median_run, Goal("ort", 1.5), Goal("ort", 3))
    repeats, tokens, side, many = size(REPEATS, 3), size(128, 8), size(224, 32), size(32, 2)
    count, shortest, longest = size((100, 5, 69), (4, 3, 9))
    prompt, resnet = size(PROMPT_TOKENS, 2), models.resnet(side)
    table = [
        Job(
            f"MiniLM on {count} texts of {shortest} to {longest} tokens",
            models.MINILM,
            texts(count, shortest, longest),
            [
                Row("the median run", Timeline.median_run, Goal("ort", 1.5), Goal("ort", 3)),
                Row("import to the last result", Timeline.to_last_result, Goal("ort", 1), Goal("ort", 2)),
            ],
        ),
        Job(f"MiniLM 1x{tokens}", models.MINILM, repeated(minilm_feeds(1, tokens), repeats), [warm], most_mib=130),
        Job(
            f"MiniLM {many}x{tokens}",
            models.MINILM,
            repeated(minilm_feeds(many, tokens), repeats),
            [warm],
            most_mib=165,
        ),
        Job(f"ResNet-50 1x{side}", resnet, repeated(classifier_feeds(1, side), repeats), [first_result, warm]),
        Job(f"ResNet-50 {many}x{side}", resnet, repeated(classifier_feeds(many, side), repeats), [warm]),
        Job(
            "SmolLM2-135M int4 by run",
            models.SMOLLM_INT4,
            decoding(prompt, size(48, 2), has_data_file=True),
            [Row("a token", Timeline.median_run, Goal("ort", 1.5), Goal("ort", 3))],
            tolerance=0.04,  # With these weights, the reference's own float16 is up to 2% from float32.
        ),
        Job(
            "SmolLM2-135M from optimum by run",
            models.SMOLLM_OPTIMUM,
            decoding(prompt, size(12, 2)),
            [Row("a token", Timeline.median_run, Goal("ort", 5), Goal("ort", 20))],
        ),
        *generation_jobs(size),
        Job(
            f"Piper on {size(100, 4)} phonemes",
            models.PIPER,
            repeated(piper_feeds(size(100, 4), PIPER_STRETCH), size(11, 2), capturable=False),  # Its data sets sizes.
            [first_result, warm],
        ),
    ]
    whisper = Job("Whisper's encoder", models.WHISPER_ENCODER, repeated(whisper_feeds(), repeats), [first_result, warm])
    return table if small else [*table, whisper]  # It takes 30 s of sound, and no less.
