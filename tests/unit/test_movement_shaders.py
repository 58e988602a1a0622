"""A length, a cache or a slice's bounds that vary from run to run reach the movers only as uniforms."""

import pytest

from wgkernels.kernel.varying import Argument, split, with_numbers
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, Spec, make_plan
from wgkernels.tracing import Specializations, Trace

LENGTHS = [1, 2, 3, 4, 5, 8, 11, 12, 13, 64, 69]


def call(op, attrs=None, **shapes):
    specs = {name: Spec(shape, "int64" if name == "indices" else "float32") for name, shape in shapes.items()}
    return load_builtin(f"ai.onnx.{op}"), Request(specs, attrs or {})


def shaders(calls):
    return {step.wgsl for package, request in calls for step in make_plan(package, request, DeviceInfo()).passes}


def count_plans(calls):
    plans = Specializations(100)
    for package, request in calls:
        arguments = [Argument(kind, *item) for kind in ("inputs", "attrs") for item in getattr(request, kind).items()]
        _, numbers = split(argument.value for argument in arguments)
        if not any(plans.matches(numbers)):
            trace = Trace()
            traced = with_numbers(request, arguments, map(trace.input, numbers))
            plans.add(make_plan(package, traced, DeviceInfo()), trace, ())
    return len(plans)


VIEWS = [
    lambda n: call("Transpose", {"perm": [0, 2, 1, 3]}, data=(1, n, 12, 32)),
    lambda n: call("Transpose", {"perm": [0, 2, 3, 1]}, data=(2, n, 12, 32)),
    lambda n: call("Slice", {"starts": [n], "ends": [2 * n], "axes": [1]}, data=(3, 512)),
    lambda n: call("Split", {"split": [n, 7], "axis": 1, "part": 1}, input=(4, n + 7, n)),
    lambda n: call("Expand", {"shape": [2, 1, n, n]}, input=(2, 1, 1, n)),
    lambda n: call("Tile", {"repeats": [n, 2]}, input=(3, n)),
]

OTHERS = {
    "a cache": lambda n: call("Concat", {"axis": 2}, input0=(1, 3, 30 * n - 30, 64), input1=(1, 3, 1, 64)),
    "a mask": lambda n: call("Concat", {"axis": 1}, input0=(2, n), input1=(2, n)),
    "an embedding": lambda n: call("Gather", data=(1000, 384), indices=(1, 30 * n)),
    "rows of padding": lambda n: call("Pad", {"pads": [0, 1, 0, 0, n, 0]}, data=(1, 7, n)),
    "a triangle": lambda n: call("Trilu", {"k": n - 9}, input=(n, 2 * n)),
    "rows of a scatter": lambda n: call("ScatterND", data=(n, 64), indices=(n, 1), updates=(n, 64)),
    "frames": lambda n: call("STFT", {"frame_step": 5, "frame_length": 20}, signal=(1, 300 * n)),
    "samples": lambda n: call("Resize", {"scales": [1, 1, 300], "mode": "linear"}, X=(1, 9, n + 1)),
}


def test_all_small_views_share_one_shader():
    assert len(shaders(make(n) for make in VIEWS for n in LENGTHS)) == 1


@pytest.mark.parametrize("make", OTHERS.values(), ids=OTHERS)
def test_a_new_length_needs_no_new_shader(make):
    assert shaders(map(make, LENGTHS)) == shaders([make(LENGTHS[0])])


@pytest.mark.parametrize("make", [*VIEWS, *OTHERS.values()])
def test_a_new_length_needs_no_new_plan(make):
    assert count_plans(map(make, LENGTHS[1:])) == 1


@pytest.mark.parametrize(
    "make, plans",
    [
        (lambda n: call("Expand", {"shape": [1, 3, 3, n, 64]}, input=(1, 3, 1, n, 64)), 1),
        (lambda n: call("Transpose", {"perm": [0, 1, 3, 2]}, data=(1, 9, n, 64)), 2),
    ],
)
def test_a_long_cache_is_planned_once_for_each_alignment(make, plans):
    assert count_plans(map(make, range(1000, 1020))) == plans
