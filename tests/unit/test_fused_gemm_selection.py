import pytest

from wgkernels import CallError, Spec
from wgkernels.package import load_builtin
from wgkernels.plan import Request, explain
from wgkernels.plan.profiles import PROFILES


def explain_product(profile, a, b, dtype="float32", c=None, tunables=None, **attrs):
    shapes = {"A": a, "B": b} | ({} if c is None else {"C": c})
    inputs = {port: Spec(shape, dtype) for port, shape in shapes.items()}
    request = Request(inputs, attrs, tunables=tunables or {})
    return explain(load_builtin("com.microsoft.FusedGemm"), request, PROFILES[profile])


@pytest.mark.parametrize(
    "profile, dtype, variant, tile",
    [
        ("nvidia", "float16", "notrans_sgmat", "subgroup_matrix_left<f16, 16, 16>"),
        ("intel", "float16", "notrans_sgmat", "subgroup_matrix_left<f16, 16, 8>"),
        ("apple", "float16", "notrans_sgmat", "subgroup_matrix_left<f32, 8, 8>"),
        ("apple", "float32", "notrans_sgmat", "subgroup_matrix_left<f32, 8, 8>"),
        ("nvidia", "float32", "notrans", "fma("),
        ("default", "float32", "notrans", "fma("),
    ],
)
def test_each_gpu_gets_the_matrices_that_sum_in_float32(profile, dtype, variant, tile):
    explanation = explain_product(profile, (1001, 515), (515, 777), dtype)
    assert explanation.variant == variant
    assert tile in explanation.passes[-1].wgsl


def test_one_row_takes_the_thin_product():
    assert explain_product("nvidia", (1, 4096), (4096, 4096), "float16", c=(4096,), transB=1).variant == "gemv_bias"


@pytest.mark.parametrize("rows, variant", [(8, "gemv_plain"), (512, "blocks"), (1024, "blocks_sgmat")])
def test_split_gemm_uses_matrices_only_for_a_large_product(rows, variant):
    request = Request({"A": Spec((rows, 4096), "float32"), "B": Spec((4096, 4096), "float32")})
    assert explain(load_builtin("wgkernels.SplitGemm"), request, PROFILES["nvidia"]).variant == variant


@pytest.mark.parametrize("size, has_edge", [(4095, False), (4096, False), (4097, True), (4128, True), (4129, False)])
def test_only_a_little_past_whole_blocks_is_an_edge(size, has_edge):
    passes = explain_product("nvidia", (size, 512), (512, size), "float16").passes
    assert ("edge" in [step.name for step in passes]) == has_edge


def test_all_large_batch_sizes_share_the_shaders_of_three_block_sizes():
    plans = [explain_product("nvidia", (m, 768), (768, 3072), "float16") for m in range(1024, 8192, 101)]
    assert len({step.wgsl for plan in plans for step in plan.passes}) == 3


@pytest.mark.parametrize(
    "a, b, options, cause",
    [
        ((4, 3), (5, 2), {}, "a row of the first has 3 values, and a column of the second 5"),
        ((3,), (3, 2), {}, "A float32[3] must be a matrix"),
        ((4, 3), (), {}, "B float32[] must be a matrix"),
        ((2, 4, 3), (3, 2), {}, "A float32[2, 4, 3] must be a matrix"),
        ((4, 3), (3, 2), {"c": (4,)}, "C float32[4] must broadcast to Y float32[4, 2]"),
        ((4, 3), (3, 2), {"activation": "Gelu"}, "the attribute activation must be"),
        ((4, 3), (3, 2), {"activation": "LeakyRelu", "activation_alpha": "0.1"}, "activation_alpha"),
        ((4, 3), (3, 2), {"dtype": "float16"}, "lacks shader-f16"),
        ((40, 3), (3, 20), {"tunables": {"BLOCK_M": 20}}, "a block of 4 x 4 tiles"),
    ],
)
def test_a_bad_call_names_its_cause(a, b, options, cause):
    with pytest.raises(CallError) as error:
        explain_product("default", a, b, **options)
    assert cause in str(error.value)


@pytest.mark.parametrize("profile", ["nvidia", "apple"])
@pytest.mark.parametrize("rows", [1, 64])
def test_slices_that_bind_no_halves_still_enable_them(profile, rows):
    multiply, add_slices = explain_product(profile, (rows, 8192), (8192, 64), "float16").passes
    assert add_slices.name == "add_slices"
    assert "enable f16;" in multiply.wgsl
