"""The random operators: the generator's very bits, and the distributions that are made of them."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.arrays import f64, normal
from wgkernels import CallError
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, make_plan

COUNT = 50_001
on_one_device = pytest.mark.parametrize("gpu", ["full"], indirect=True)


def threefry(key, block):
    """As its paper has it, round by round."""
    keys = np.uint32([[key[0]], [key[1]], [key[0] ^ key[1] ^ 0x1BD11BDA]])
    x, y = (np.array(word, np.uint32, ndmin=1) + keys[place] for place, word in enumerate(block))
    for number in range(20):
        rotation = (13, 15, 26, 6, 17, 29, 16, 24)[number % 8]
        x = x + y
        y = (y << rotation | y >> (32 - rotation)) ^ x
        if number % 4 == 3:
            injection = number // 4 + 1
            x, y = x + keys[injection % 3], y + keys[(injection + 1) % 3] + injection
    return x, y


def fractions(count, key=(0, 0), counter=0):
    return ((threefry(key, (np.arange(count), counter))[0] >> 8) / 2**24).astype(np.float32)


def draw(gpu, op, inputs=None, **attrs):
    return gpu.run(f"ai.onnx.{op}", inputs or {}, attrs={"counter": 0} | attrs)["output"]


def assert_follows(samples, cumulative):
    """Kolmogorov and Smirnov's test, which a true sample fails one time in 100,000."""
    shares = cumulative(np.sort(f64(samples).ravel()))
    assert abs(shares - np.linspace(0, 1, shares.size)).max() < 2.5 / math.sqrt(shares.size)


def test_the_reference_gives_threefrys_known_answer():
    words = threefry((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3))
    assert np.ravel(words).tolist() == [0xC4923A9C, 0x483DF7A0]


@pytest.mark.parametrize(
    "seed, key, counter",
    [
        (0, (0, 0), 0),
        (7, (7, 0), 1),
        (2**40 + 3, (3, 256), 2**32 - 1),
        (-1, (2**32 - 1,) * 2, 0),
        (2.5, (2, 0x3F000000), 9),
    ],
)
def test_the_numbers_follow_from_the_seed_the_counter_and_the_index(gpu, seed, key, counter):
    attrs = {"shape": [3, 1667], "seed": seed, "counter": counter}
    want = fractions(5001, key, counter).reshape(3, -1)
    gpu.check_every_variant("ai.onnx.RandomUniform", {}, attrs=attrs, want=want, rtol=0, atol=0)


def test_new_numbers_need_no_new_shader():
    requests = [Request({}, {"shape": [9], "seed": number, "counter": number}) for number in (0, 5)]
    first, second = (make_plan(load_builtin("RandomNormal"), request, DeviceInfo()).passes[0] for request in requests)
    assert first.wgsl == second.wgsl and first.bindings != second.bindings


@on_one_device
def test_uniform_numbers_lie_between_their_bounds(gpu):
    got = draw(gpu, "RandomUniform", shape=[COUNT], low=-3e38, high=3e38)
    assert_follows(got, lambda x: (x + 3e38) / 6e38)
    assert set(draw(gpu, "RandomUniform", shape=[999], low=2**23, high=2**23 + 2).tolist()) == {2**23, 2**23 + 1}


@on_one_device
def test_a_float16_is_never_rounded_up_to_high(gpu):
    rounded = fractions(COUNT).astype(np.float16)
    assert (rounded == 1).any()
    # A device may flush the subnormal ones.
    assert_allclose(draw(gpu, "RandomUniformLike", {"input": rounded}), rounded % 1, rtol=0, atol=2**-14, strict=True)


@on_one_device
def test_normal_numbers_are_normal_and_independent(gpu):
    first, second = (draw(gpu, "RandomNormal", shape=[COUNT], mean=3, scale=0.5, counter=n) for n in (0, 1))
    assert_follows(first, np.vectorize(lambda x: math.erfc((3 - x) / 0.5 / math.sqrt(2)) / 2))
    for other in (second, np.roll(first, 1)):
        assert abs(np.corrcoef(first, other)[0, 1]) < 4.5 / math.sqrt(COUNT)


@on_one_device
def test_the_like_forms_take_only_the_shape(gpu):
    like, attrs = {"input": np.zeros((7, 9), np.int64)}, {"dtype": 1, "counter": 0}
    gpu.check_every_variant("ai.onnx.RandomUniformLike", like, attrs=attrs, want=fractions(63).reshape(7, 9))
    first, second = threefry((0, 0), (np.arange(63), 0))
    want = (np.sqrt(-2 * np.log((first + 0.5) / 2**32)) * np.cos(2 * np.pi * second / 2**32)).reshape(7, 9)
    gpu.check_every_variant("ai.onnx.RandomNormalLike", like, attrs=attrs, want=want)
    gpu.check_every_variant("ai.onnx.RandomNormal", {}, attrs=attrs | {"shape": [7, 9]}, want=want)


@on_one_device
@pytest.mark.parametrize("dtype, code", [(np.float32, None), (np.int64, 7), (np.bool_, 9)])
def test_bernoulli(gpu, dtype, code):
    chances = np.resize(np.float32([0, 1, 0.3, 0.999, np.nan]), 5001)
    want = (fractions(5001, counter=4) < chances).astype(dtype)
    gpu.check_every_variant("ai.onnx.Bernoulli", {"input": chances}, attrs={"dtype": code, "counter": 4}, want=want)


@pytest.mark.parametrize("attrs, ratio", [({"ratio": 0.25}, 0), ({"training_mode": 1, "seed": 5, "counter": 2}, 0.5)])
def test_dropout(gpu, attrs, ratio):
    x = normal(1001, dtype=gpu.narrowest_float)
    mask = fractions(1001, (5, 0), 2) >= ratio
    want = {"output": x * mask / (1 - ratio), "mask": mask}
    for outputs in (want, {"output": want["output"]}):
        gpu.check_every_variant("ai.onnx.Dropout", {"data": x}, attrs=attrs, want=outputs, rtol=0, atol=0)


@on_one_device
@pytest.mark.parametrize("offset", [0, -(2**22)])
def test_classes_are_drawn_as_often_as_softmax_says(gpu, offset):
    logits, count = np.float32([[0, 1, -np.inf, 2, -1], [3, 3, 3, -np.inf, -80]]), 3000
    got = draw(gpu, "Multinomial", {"input": logits + offset}, sample_size=count)
    chances = np.exp(f64(logits)) / np.exp(f64(logits)).sum(1, keepdims=True)
    counts = np.array([np.bincount(row, minlength=5) for row in got])
    assert (abs(counts - count * chances) <= 4.5 * np.sqrt(count * chances * (1 - chances))).all()


@pytest.mark.parametrize("classes, dtype, code", [(1, np.int32, 6), (70, np.int64, 7), (3001, np.int32, 6)])
def test_the_class_with_the_shortest_wait_wins(gpu, classes, dtype, code):
    logits = normal(4, classes)
    keys = np.transpose(threefry((3, 0), (np.arange(12), 1)))
    waits = np.array([-np.log1p(-(threefry(key, (np.arange(classes), 0))[0] + 0.5) / 2**32) for key in keys])
    want = (waits.reshape(4, 3, classes) / np.exp(f64(logits))[:, None]).argmin(-1).astype(dtype)
    attrs = {"sample_size": 3, "dtype": code, "seed": 3, "counter": 1}
    gpu.check_every_variant("ai.onnx.Multinomial", {"input": logits}, attrs=attrs, want=want)


@on_one_device
def test_the_lowest_float_is_a_logit_like_any_other(gpu):
    logits = np.float32([[-np.inf, np.finfo(np.float32).min, -np.inf]])
    assert_array_equal(draw(gpu, "Multinomial", {"input": logits}), [[1]])


@on_one_device
@pytest.mark.parametrize(
    "op, inputs, attrs, message",
    [
        ("RandomNormal", {}, {"shape": [2], "counter": None}, "counter is required"),
        ("RandomNormal", {}, {"shape": [2], "counter": 2**32}, "counter must be from 0"),
        ("RandomUniform", {}, {"shape": [2], "low": 2}, "finite and in that order"),
        ("Dropout", {"data": [1.0]}, {"training_mode": 1, "counter": None}, "required in training mode"),
        ("Dropout", {"data": [1.0]}, {"training_mode": 1, "ratio": 1}, "less than 1"),
        ("Multinomial", {"input": [1.0]}, {}, "must have two axes"),
        ("Multinomial", {"input": [[0, 1], [0, np.nan]]}, {}, "row 1 of input holds NaN"),
        ("Multinomial", {"input": [[np.inf, 1]]}, {}, "row 0 of input"),
        ("Multinomial", {"input": [[-np.inf]]}, {}, "has no finite value"),
    ],
)
def test_what_has_no_distribution_is_refused(gpu, op, inputs, attrs, message):
    with pytest.raises(CallError, match=message):
        draw(gpu, op, inputs, **attrs)
