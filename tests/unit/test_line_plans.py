"""What the reductions, normalizations, scans and attentions plan, which needs no GPU."""

import pytest

from wgkernels import CallError, Spec
from wgkernels.kernel.varying import Argument, split, with_numbers
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, make_plan
from wgkernels.plan.profiles import PROFILES
from wgkernels.tracing import Specializations, Trace

GROUPED = "com.microsoft.GroupQueryAttention"
TEXTS = range(3, 129)
CACHES = [*range(2, 10), 127, 128, 129, 255, 256, 257, 1000, 1001, 2047]


def floats(**shapes):
    return {name: Spec(shape, "float32") for name, shape in shapes.items()}


def decoding_step(past, *, tokens=1, in_place=False):
    cache = (1, 3, past, 64)
    inputs = floats(
        query=(1, tokens, 960), past_key=cache, past_value=cache, cos_cache=(8192, 32), sin_cache=(8192, 32)
    )
    attrs = {
        "num_heads": 9,
        "kv_num_heads": 3,
        "do_rotary": 1,
        "total_sequence_length": 0 if in_place else past + tokens,
    }
    aliases = (("past_key", "present_key"), ("past_value", "present_value")) if in_place else ()
    return Request(inputs | {"seqlens_k": Spec((1,), "int32")}, attrs, aliases=aliases)


def step_with_past(past):
    new, cache = (1, 6, 1, 64), (1, 6, past, 64)
    inputs = floats(Q=new, K=new, V=new, past_key=cache, past_value=cache)
    return Request(inputs, outputs=dict.fromkeys(["present_key", "present_value"]))


def text_attention(tokens):
    heads = (1, 12, tokens, 32)
    return Request(floats(Q=heads, K=heads, V=heads, attn_mask=(1, 1, 1, tokens)))


def packed_text(tokens):
    inputs = floats(query=(1, tokens, 1152)) | {"key_padding_mask": Spec((1,), "int32")}
    return Request(inputs, {"num_heads": 12})


def turned_text(tokens):
    inputs = floats(X=(1, 9, tokens, 64), cos_cache=(512, 32), sin_cache=(512, 32))
    return Request(inputs | {"position_ids": Spec((1, tokens), "int64")})


# The operator, its call for each length, the lengths, and how many dispatches each takes.
FAMILIES = {
    "a text's scores": ("ai.onnx.Softmax", lambda n: Request(floats(input=(1, 12, n, n))), TEXTS, 1),
    "a token's scores": ("ai.onnx.Softmax", lambda n: Request(floats(input=(1, 9, 1, n))), CACHES, 1),
    "a mean over tokens": ("ai.onnx.ReduceMean", lambda n: Request(floats(data=(1, n, 384)), {"axes": [1]}), TEXTS, 1),
    "a mean over a sound": (
        "ai.onnx.ReduceMean",
        lambda n: Request(floats(data=(1, 128, n)), {"axes": [2]}),
        range(8201, 100_000, 6000),
        2,
    ),
    "a mask's count": (
        "ai.onnx.ReduceSum",
        lambda n: Request({"data": Spec((1, n), "int64")}, {"axes": [1]}),
        CACHES,
        1,
    ),
    "a mask's positions": ("ai.onnx.CumSum", lambda n: Request({"x": Spec((1, n), "int64")}, {"axis": 1}), CACHES, 1),
    "a text's norm": ("ai.onnx.LayerNormalization", lambda n: Request(floats(X=(1, n, 384), Scale=(384,))), TEXTS, 1),
    "a text's attention": ("ai.onnx.Attention", text_attention, TEXTS, 1),
    "a packed text": ("com.microsoft.MultiHeadAttention", packed_text, TEXTS, 2),
    "a turned text": ("ai.onnx.RotaryEmbedding", turned_text, TEXTS, 1),
    "a prompt": (GROUPED, lambda n: decoding_step(0, tokens=n), TEXTS, 5),
    "a step of attention": ("ai.onnx.Attention", step_with_past, CACHES, 3),
    "a growing cache": (GROUPED, decoding_step, CACHES, 3),
    "a cache in place": (GROUPED, lambda n: decoding_step(n, in_place=True), CACHES, 2),
}


@pytest.mark.parametrize("profile", ["default", "nvidia"])
@pytest.mark.parametrize("family", FAMILIES)
def test_one_plan_serves_every_length(family, profile):
    op_id, make_request, lengths, dispatches = FAMILIES[family]
    plans, planned_at = Specializations(100), []
    for length in lengths:
        request = make_request(length)
        arguments = [Argument(kind, *item) for kind in ("inputs", "attrs") for item in getattr(request, kind).items()]
        _, numbers = split(argument.value for argument in arguments)
        if next(plans.matches(numbers), None) is None:
            trace = Trace()
            traced = with_numbers(request, arguments, map(trace.input, numbers))
            plan = make_plan(load_builtin(op_id), traced, PROFILES[profile])
            plans.add(plan.variant, trace, ())
            planned_at.append(length)
            assert len(plan.passes) == dispatches
    assert planned_at == [lengths[0]]


def test_a_scan_refuses_an_axis_that_is_on_the_gpu():
    request = Request({"x": Spec((3, 4), "float32"), "axis": Spec((), "int64")})
    with pytest.raises(CallError, match="axis decides the code that runs, so it must be a number, not a Tensor"):
        make_plan(load_builtin("ai.onnx.CumSum"), request, DeviceInfo())
