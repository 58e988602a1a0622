"""The methods that cost more shaders are chosen only for calls that are large enough to gain by them."""

import pytest

from wgkernels import Spec
from wgkernels.package import load_builtin
from wgkernels.plan import Request, make_plan
from wgkernels.plan.profiles import PROFILES


def planned(op, inputs, dtype="float32", *, profile="nvidia", attrs=None, constants=()):
    specs = {name: Spec(shape, dtype) for name, shape in inputs.items()}
    return make_plan(load_builtin(op), Request(specs, attrs=attrs or {}, constants=constants), PROFILES[profile])


@pytest.mark.parametrize("profile", ["nvidia", "intel"])
@pytest.mark.parametrize("channels, size", [(64, 56), (128, 28), (256, 14), (512, 7)])
def test_winograd_takes_a_batch_of_images_but_not_one(channels, size, profile):
    one, batch = (
        planned(
            "ai.onnx.Conv",
            {"X": (images, channels, size, size), "W": (channels, channels, 3, 3)},
            profile=profile,
            attrs={"pads": [1] * 4},
            constants=("W",),
        )
        for images in (1, 16)
    )
    assert (one.variant, batch.variant) == ("blocks", "winograd")
    assert [step.name for step in batch.passes if step.once] == ["transform_filters"]


@pytest.mark.parametrize(
    "queries, keys, size, variant",
    [(1500, 1500, 64, "by_tile"), (1500, 1500, 128, "by_row"), (8192, 77, 64, "by_row"), (300, 300, 64, "by_row")],
)
def test_attention_takes_tiles_for_long_sequences(queries, keys, size, variant):
    shapes = {"Q": (1, 12, queries, size), "K": (1, 12, keys, size), "V": (1, 12, keys, size)}
    assert planned("ai.onnx.Attention", shapes).variant == variant


@pytest.mark.parametrize("rows, columns, variant", [(1, 16384, "strips"), (2, 16384, "gemv"), (1, 1024, "gemv")])
def test_strips_take_one_row_by_many_weights(rows, columns, variant):
    shapes = {"A": (rows, 4096), "B": (4096, columns)}
    assert planned("wgkernels.PackedMatMulInteger", shapes, "uint8").variant == variant
