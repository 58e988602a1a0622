"""Each shader is a stall, so a model's products and convolutions share few."""

from functools import cache

import pytest

from wgkernels.package import load_builtin
from wgkernels.plan import Request, Spec, make_plan
from wgkernels.plan.profiles import PROFILES

each_gpu = pytest.mark.parametrize("profile", PROFILES)
package = cache(load_builtin)


def call(op_id, attrs, **shapes):
    specs = {
        port: Spec(shape, "uint8" if "NBits" in op_id and port == "B" else "float32") for port, shape in shapes.items()
    }
    return package(op_id), Request(specs, attrs)


def shaders(profile, calls):
    return {step.wgsl for each in calls for step in make_plan(*each, PROFILES[profile]).passes}


def convolution(channels, side, filters, window, stride=1, *, relu=True, residual=False):
    shapes = {"X": (1, channels, side, side), "W": (filters, channels, window, window), "B": (filters,)}
    shapes |= {"Z": (1, filters, side, side)} if residual else {}
    attrs = {"strides": [stride] * 2, "pads": [window // 2] * 4} | ({"activation": "Relu"} if relu else {})
    return call("com.microsoft.FusedConv" if relu else "Conv", attrs, **shapes)


def bottleneck_convolutions():
    """All that differ in ResNet-50."""
    yield convolution(3, 224, 64, 7, 2)
    channels, side = 64, 56
    for width, stride in [(64, 1), (128, 2), (256, 2), (512, 2)]:
        yield convolution(channels, side, width, 1)
        yield convolution(width, side, width, 3, stride)
        yield convolution(channels, side, 4 * width, 1, stride, relu=False)
        channels, side = 4 * width, side // stride
        yield convolution(width, side, channels, 1, residual=True)
        yield convolution(channels, side, width, 1)
        yield convolution(width, side, width, 3)


@each_gpu
def test_the_25_convolutions_of_a_residual_network(profile):
    assert len(shaders(profile, bottleneck_convolutions())) <= (14 if profile == "apple" else 13)


@each_gpu
def test_a_small_encoder_has_one_shader_for_all_short_texts(profile):
    layers = [(384, 384), (384, 1536), (1536, 384)]
    sizes = [(tokens, k, n) for tokens in (5, 8, 16, 17, 33, 64, 69, 96) for k, n in layers]
    calls = [call("wgkernels.Linear", {"alpha": 1 / m}, A=(1, m, k), B=(k, n), C=(n,)) for m, k, n in sizes]
    assert len(shaders(profile, calls)) == 1


@each_gpu
def test_a_small_decoder_has_few_for_any_prompt(profile):
    def layer(m, k, n):
        shapes = {"A": (1, m, k), "B": (n, k // 32, 16), "scales": (n, k // 32)}
        return call("com.microsoft.MatMulNBits", {"K": k, "N": n, "block_size": 32}, **shapes)

    layers = [(576, 960), (576, 1536), (1536, 576)]
    assert len(shaders(profile, (layer(m, *each) for m in range(5, 97, 7) for each in layers))) == 1
    assert len(shaders(profile, (layer(m, *each) for m in range(5, 2048, 97) for each in layers))) <= 5


@pytest.mark.parametrize("channels, window, group", [(192, 1, 1), (192, 5, 1), (1, 3, 192)])
def test_a_short_sequence_has_one_shader_whatever_its_length(channels, window, group):
    attrs = {"pads": [window // 2] * 2, "group": group}
    calls = [call("Conv", attrs, X=(1, 192, length), W=(192, channels, window)) for length in (7, 8, 100, 101, 256)]
    assert len(shaders("default", calls)) == 1


def test_the_size_of_a_partly_broadcast_batch_is_not_compiled_in():
    calls = [call("MatMul", {}, A=(batch, 2, 3, 40, 8), B=(batch, 2, 1, 8, 40)) for batch in (2, 3, 5)]
    assert len(shaders("nvidia", calls)) == 1
