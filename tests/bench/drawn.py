"""The `drawn` rows: shapes that nobody chose, drawn from a seed over the ranges that real models have."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from .attention import GROUPED, MULTI_HEAD, Attention
from .cases import Dft, Gemm, MatMulInteger, MaxPool, SkipNorm
from .catalogue import layer_norm, reduce_max, reduce_mean, reduce_sum, reduction, same_shape, softmax
from .goals import Row
from .products import conv, matmul_nbits

SHAPES_PER_FAMILY = 6
MOST_ENCODED_TOKENS = 2048  # In a whole batch.


@dataclass(frozen=True)
class Between:
    """Whole numbers, of which each octave is as likely as the next."""

    least: int
    most: int

    def at(self, share):
        return round(self.least * (self.most / self.least) ** share)

    def __str__(self):
        return f"{self.least} to {self.most}"


class OneOf:
    def __init__(self, *choices):
        self.choices = choices

    def at(self, share):
        return self.choices[int(share * len(self.choices))]

    def __str__(self):
        return ", ".join(map(str, self.choices))


@dataclass(frozen=True)
class Family:
    name: str
    models: str  # Whose sizes the ranges span.
    build: Callable  # Makes a case of one value from each range.
    ranges: dict
    is_core: bool = False

    def draw(self, seed):
        """Each range is cut into as many equal parts as there are shapes, and each part gives one value.

        So no seed has only small shapes or only one dtype. `random` is the one method that Python keeps reproducible.
        """
        random = Random(f"{self.name} {seed}").random
        shapes = [{} for _ in range(SHAPES_PER_FAMILY)]
        for name, values in self.ranges.items():
            for part, shape in enumerate(sorted(shapes, key=lambda _: random())):
                shape[name] = values.at((part + random()) / SHAPES_PER_FAMILY)
        return [self.build(**shape) for shape in shapes]


DTYPE = OneOf("f32", "f16")
WIDTH = OneOf(384, 512, 576, 768, 896, 1024, 1280, 1536, 2048)
LAYER = {"width": WIDTH, "layer": OneOf("square", "QKV", "up", "down")}
FEATURE_MAP = {
    "batch": Between(1, 16),
    "side": OneOf(7, 14, 20, 28, 40, 56, 80, 112),
    "channels_at_56": Between(24, 128),
}
POOLS = {"2×2": (2, 2, 0), "3×3 by 2": (3, 2, 1), "3×3": (3, 1, 1), "5×5": (5, 1, 2)}  # Window, stride, padding.
REDUCTIONS = {"ReduceSum": reduce_sum, "ReduceMean": reduce_mean, "ReduceMax": reduce_max}


def depth_and_columns(width, layer):
    depth, columns = {"square": (1, 1), "QKV": (1, 3), "up": (1, 4), "down": (4, 1)}[layer]
    return depth * width, columns * width


def feature_map(batch, side, channels_at_56):
    """A network doubles its channels where it halves its side."""
    return batch, 8 * round(channels_at_56 * 56 / side / 8), side, side


def product(rows, weights, dtype, **layer):
    return Gemm(rows, *depth_and_columns(**layer), dtype, trans="B" * (weights == "N×K"), bias=True)


def integer_product(rows, **layer):
    return MatMulInteger(rows, *depth_and_columns(**layer))


def few_bit_product(phase, prompt, accuracy_level, dtype, **layer):
    rows = prompt if phase == "prompt" else 1
    return matmul_nbits(rows, *depth_and_columns(**layer), dtype, narrows=accuracy_level == 4)


def norm(rows, width, dtype):
    return SkipNorm(rows, width, dtype)


def pool(window, dtype, **image):
    return MaxPool(feature_map(**image), *POOLS[window], dtype)


def transform(signals, length, values):
    return Dft((signals, length), real=values == "real")


def convolution(kind, dtype, **image):
    shape = feature_map(**image)
    channels = shape[1]
    filters, window, options = {
        "3×3": (channels, 3, {}),
        "3×3 by 2": (2 * channels, 3, {"stride": 2}),
        "depthwise": (channels, 3, {"group": channels}),
        "1×1": (channels, 1, {}),
        "1×1 widening": (4 * channels, 1, {}),
    }[kind]
    return conv(shape, filters, window, dtype, **options)


def attention(phase, batch, tokens, heads, head_size, dtype):
    if phase == "encoder":
        return Attention(MULTI_HEAD, min(batch, MOST_ENCODED_TOKENS // tokens), tokens, heads, head_size, dtype)
    group = 4 if heads % 4 == 0 else 3
    if phase == "prompt":
        return Attention(GROUPED, 1, tokens, heads, head_size, dtype, causal=True, group=group)
    return Attention(GROUPED, 1, 1, heads, head_size, dtype, group=group, past=tokens)


def folding(operator, rows, width, axis, dtype):
    shape = (rows, width)
    if operator == "Softmax":
        return same_shape("ai.onnx.Softmax", shape, softmax, dtype)
    if operator == "LayerNormalization":
        return same_shape("ai.onnx.LayerNormalization", shape, layer_norm, dtype, per_column=2)
    return reduction(operator, shape, [axis], REDUCTIONS[operator], dtype)


TRANSFORMERS = "MiniLM, Whisper, BERT, ViT, SmolLM2, Qwen 0.5B, Llama 1B"
FAMILIES = [
    Family(
        "FusedGemm",
        TRANSFORMERS,
        product,
        {"rows": Between(1, 2048), **LAYER, "weights": OneOf("K×N", "N×K"), "dtype": DTYPE},
        is_core=True,
    ),
    Family("MatMulInteger", TRANSFORMERS, integer_product, {"rows": Between(1, 2048), **LAYER}, is_core=True),
    Family("SkipNorm", TRANSFORMERS, norm, {"rows": Between(1, 8192), "width": WIDTH, "dtype": DTYPE}, is_core=True),
    Family(
        "MaxPool",
        "VGG, ResNet, GoogLeNet, YOLO",
        pool,
        {**FEATURE_MAP, "window": OneOf(*POOLS), "dtype": DTYPE},
        is_core=True,
    ),
    Family(
        "DFT",
        "Whisper, vocoders, Opus, music spectrograms",
        transform,
        {
            "signals": Between(16, 4096),
            "length": OneOf(128, 256, 320, 400, 512, 960, 1024, 2048),
            "values": OneOf("real", "complex"),
        },
        is_core=True,
    ),
    Family(
        "Conv",
        "ResNet, MobileNet, YOLO",
        convolution,
        {**FEATURE_MAP, "kind": OneOf("3×3", "3×3 by 2", "depthwise", "1×1", "1×1 widening"), "dtype": DTYPE},
    ),
    Family(
        "MatMulNBits",
        TRANSFORMERS,
        few_bit_product,
        {
            "phase": OneOf("decoding", "prompt"),
            "prompt": Between(8, 1024),
            **LAYER,
            "accuracy_level": OneOf(0, 4),
            "dtype": DTYPE,
        },
    ),
    Family(
        "attention",
        TRANSFORMERS,
        attention,
        {
            "phase": OneOf("encoder", "prompt", "decoding"),
            "batch": Between(1, 16),
            "tokens": Between(16, 2048),
            "heads": OneOf(6, 9, 12, 16, 32),
            "head_size": OneOf(32, 64, 128),
            "dtype": DTYPE,
        },
    ),
    Family(
        "reductions",
        TRANSFORMERS,
        folding,
        {
            "operator": OneOf(*REDUCTIONS, "Softmax", "LayerNormalization"),
            "rows": Between(16, 8192),
            "width": WIDTH,
            "axis": OneOf(0, 1),
            "dtype": DTYPE,
        },
    ),
]


def drawn_rows(seed):
    """The families take turns, so that a run that is cut short has as many shapes of each."""
    columns = [[Row(case, family=family.name) for case in family.draw(seed)] for family in FAMILIES]
    return [row for turn in zip(*columns, strict=True) for row in turn]
