"""Published packages, read unchanged from the folder that $WGKERNELS_UPSTREAM_SAMPLES names."""

import json
import os
from pathlib import Path

import pytest

from tests.support.packages import write_sources
from wgkernels import CallError
from wgkernels.package import load_builtin, read_package
from wgkernels.package.metadata import read_metadata
from wgkernels.package.pack import pack
from wgkernels.plan import Request, Spec, explain
from wgkernels.plan.profiles import PROFILES

SAMPLES = os.environ.get("WGKERNELS_UPSTREAM_SAMPLES")

pytestmark = pytest.mark.skipif(not SAMPLES, reason="$WGKERNELS_UPSTREAM_SAMPLES is not set")


def sample(op_id):
    return read_package({"manifest.json": Path(SAMPLES, op_id, "manifest.json").read_text(encoding="utf-8")})


@pytest.mark.parametrize(
    "op_id",
    ["ai.onnx.DFT", "ai.onnx.MatMulInteger", "ai.onnx.MaxPool", "com.microsoft.SkipSimplifiedLayerNormalization"],
)
def test_metadata_parses_and_ours_has_its_keys_and_variant_ids(op_id, tmp_path):
    content = Path(SAMPLES, op_id, "metadata.json").read_bytes()
    metadata = read_metadata(content)
    assert metadata.op_id == op_id
    assert set(metadata.digests) - set(metadata.runtime_files) == {"test.json", "bench.json"}
    ours = json.loads(pack(write_sources(tmp_path))["metadata.json"])
    assert list(ours) == [key for key in json.loads(content) if key != "provenance"]
    assert set(json.loads(content)["webgpu"]["variants"]) <= {variant.id for variant in load_builtin(op_id).variants}


def test_fused_gemm_has_the_published_variant_ids():
    op_id = "com.microsoft.FusedGemm"
    assert {each.id for each in sample(op_id).variants} <= {each.id for each in load_builtin(op_id).variants}


@pytest.mark.parametrize(
    "x, variant",
    [(Spec((2, 4), "float32"), "copy_vec4"), (Spec((7,), "uint8"), "copy"), (Spec((8,), "int64"), "copy")],
)
def test_identity_selects(x, variant):
    explanation = explain(sample("ai.onnx.Identity"), Request({"x": x}), PROFILES["default"])
    assert (explanation.variant, explanation.outputs) == (variant, {"y": x})


def test_max_unpool_selects():
    inputs = {"x": Spec((1, 1, 2, 2), "float32"), "indices": Spec((1, 1, 2, 2), "int64")}
    request = Request(inputs, {"kernel_shape": [2, 2], "strides": [2, 2]}, outputs={"output": (1, 1, 4, 4)})
    assert explain(sample("ai.onnx.MaxUnpool"), request, PROFILES["default"]).passes


# Its matrix variants need 8x8x8 matrices, which of these profiles only Apple's has.
@pytest.mark.parametrize("profile", ["apple", "nvidia", "intel", "default"])
@pytest.mark.parametrize(
    "a, b, c, attrs, on_apple, elsewhere",
    [
        ((64, 64), (64, 128), None, {}, "notrans_sgmat", "notrans"),
        ((64, 64), (64, 128), (128,), {"activation": "Relu"}, "notrans_sgmat_bias", "notrans_bias"),
        ((64, 64), (128, 64), None, {"transA": 1, "transB": 1}, "transAB_sgmat", "transAB"),
        ((64, 64), (64, 128), (64, 128), {}, "notrans_bias", "notrans_bias"),
        ((64, 64), (64, 128), None, {"alpha": 0.5}, "notrans", "notrans"),
        ((64, 65), (65, 128), None, {}, "notrans", "notrans"),
        ((31, 64), (64, 128), None, {}, "notrans", "notrans"),
        ((1, 64), (128, 64), None, {"transB": 1}, "gemv_plain", "gemv_plain"),
        ((1, 64), (128, 64), (), {"transB": 1}, "gemv_bias", "gemv_bias"),
    ],
)
def test_fused_gemm_selects_what_its_clauses_say(profile, a, b, c, attrs, on_apple, elsewhere):
    inputs = {name: Spec(shape, "float32") for name, shape in zip("ABC", (a, b, c), strict=True) if shape is not None}
    explanation = explain(sample("com.microsoft.FusedGemm"), Request(inputs, attrs), PROFILES[profile])
    assert explanation.variant == (on_apple if profile == "apple" else elsewhere)


def test_fused_gemm_says_why_nothing_fits():
    request = Request({"A": Spec((4, 3), "float32"), "B": Spec((5, 2), "float32")})
    with pytest.raises(CallError, match="gemmK == gemmKB, but gemmK is 3 and gemmKB is 5"):
        explain(sample("com.microsoft.FusedGemm"), request, PROFILES["default"])
