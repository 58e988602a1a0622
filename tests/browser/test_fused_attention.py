"""wgkernels.FusedAttention against NumPy in float64."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import normal
from tests.support.attention import attend, rotate

FUSED = "wgkernels.FusedAttention"
CACHES = ("key", "value")

pytestmark = pytest.mark.parametrize("gpu", ["full"], indirect=True)


@pytest.mark.parametrize(
    "tokens_first, packed, past, angle_batch",
    [
        ("none", False, 0, 0),
        ("query", False, 0, 0),
        ("all", True, 0, 0),
        ("none", False, 0, 1),
        ("all", False, 150, 0),
        ("all", True, 150, 2),
    ],
)
def test_each_layout_with_a_past_and_angles(gpu, tokens_first, packed, past, angle_batch):
    dtype, tokens = gpu.narrowest_float, 21
    query, key, value = (normal(2, heads, tokens, 16, dtype=dtype) for heads in (6, 2, 2))
    turned = {"none": "", "query": "QY", "all": "QKVY"}[tokens_first]

    def laid_out(port, array):
        return array.swapaxes(1, 2) if port in turned else array

    inputs = {"Q": np.concatenate([query, key, value], 1)} if packed else {"Q": query, "K": key, "V": value}
    inputs = {port: laid_out(port, array) for port, array in inputs.items()}
    inputs["mask"] = normal(2, 1, tokens, past + tokens + 3, dtype=dtype)
    if angle_batch:
        angles = 3 * normal(angle_batch, 1, tokens, 8)
        inputs |= {"cos_cache": np.cos(angles).astype(dtype), "sin_cache": np.sin(angles).astype(dtype)}
        tables, rows = (inputs[port].reshape(-1, 8) for port in ("cos_cache", "sin_cache")), angles[:, 0, :, 0]
        turn = [*tables, np.arange(rows.size).reshape(rows.shape)]
        query, key = rotate(query, *turn), rotate(key, *turn).astype(dtype)
    if past:
        inputs |= {port: normal(2, 2, past, 16, dtype=dtype) for port in ("past_key", "past_value")}
        key, value = np.concatenate([inputs["past_key"], key], 2), np.concatenate([inputs["past_value"], value], 2)
    want = {"Y": laid_out("Y", attend(query, key, value, inputs["mask"][..., :-3], scale=0.2))}
    want |= {"present_key": key, "present_value": value} if past or angle_batch else {}
    attrs = {"scale": 0.2, "group": 3, "tokens_first": tokens_first, "cuts_mask": 1}
    assert len(gpu.check_every_variant(FUSED, inputs, want=want, attrs=attrs)) > 1


async def attend_in_place(device, inputs, past_length):
    kernel, tensors = await wk.get_kernel(FUSED, device=device), {port: device.tensor(x) for port, x in inputs.items()}
    caches = {"present_key": tensors["past_key"], "present_value": tensors["past_value"]}
    results = kernel.run(tensors, attrs={"past_length": past_length}, outputs=caches)
    return {port: await tensor.numpy() for port, tensor in results.items()}


@pytest.mark.parametrize("tokens", [1, 21])
def test_a_past_with_spare_places_is_copied_or_updated_in_place(gpu, tokens):
    inputs = {port: normal(1, 2, tokens, 16) / 2 for port in "QKV"}
    inputs |= {port: normal(1, 2, 64, 16) for port in ("past_key", "past_value")}
    key, value = (np.concatenate([inputs[f"past_{name}"][:, :, :30], inputs[name[0].upper()]], 2) for name in CACHES)
    want, end = attend(inputs["Q"], key, value, scale=1), 30 + tokens
    inputs["past_key"][:, :, 30:] = inputs["past_value"][:, :, 30:] = np.nan
    copied = gpu.run(FUSED, inputs, attrs={"past_length": 30}, outputs=["present_key", "present_value"])
    for got in (copied, gpu.call(attend_in_place, inputs, 30)):
        np.testing.assert_allclose(got["Y"], want, atol=1e-5)
        np.testing.assert_array_equal([got[f"present_{name}"][:, :, :end] for name in CACHES], [key, value])


@pytest.mark.parametrize("keys", [30, 700])
@pytest.mark.parametrize("nan_softmax, filler", [("keep", np.nan), ("zero", 0)])
def test_the_nan_of_a_plain_softmax_is_kept_or_set_to_zero(gpu, keys, nan_softmax, filler):
    dtype = gpu.narrowest_float
    inputs = {port: normal(1, 2, count, 16, dtype=dtype) for port, count in zip("QKV", (40, keys, keys), strict=True)}
    mask = np.zeros((40, keys), dtype)
    want = attend(*inputs.values(), scale=0.25)
    mask[3], mask[17, -2], mask[30, 3], want[:, :, [3, 17, 30]] = -np.inf, np.nan, np.inf, filler
    attrs = {"scale": 0.25, "nan_softmax": nan_softmax}
    assert len(gpu.check_every_variant(FUSED, inputs | {"mask": mask}, want=want, attrs=attrs)) > 1


@pytest.mark.parametrize(
    "shapes, attrs, message",
    [
        ({"K": (2, 2, 5, 8), "V": (2, 2, 5, 8)}, {}, "1 heads for each of the 2 of the keys, but has 4"),
        ({"K": (1, 4, 5, 8), "V": (1, 4, 5, 8)}, {}, "the batch size"),
        ({"K": (2, 4, 5, 8), "V": (2, 4, 5, 8), "mask": (6,)}, {}, "must broadcast"),
        ({"K": (2, 4, 5, 8), "V": (2, 4, 5, 8), "mask": (1,)}, {"cuts_mask": 1}, "must broadcast"),
        ({}, {}, "tokens_first must be 'all'"),
    ],
)
def test_operands_that_do_not_fit_are_refused(gpu, shapes, attrs, message):
    inputs = {port: normal(*shape) for port, shape in {"Q": (2, 4, 3, 8), **shapes}.items()}
    with pytest.raises(wk.CallError, match=message):
        gpu.run(FUSED, inputs, attrs=attrs)
