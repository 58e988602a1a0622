"""Calling a kernel: its arguments, its outputs, its passes, and `check`."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgkernels as wk
from tests.browser.probes import watched_device
from tests.support import toys
from tests.support.arrays import f64, normal
from tests.support.toys import each, manifest, variant

X = np.float32([1, 2, 3])

FIELDS = [{"name": "gain", "type": "f32", "value": "attrs.gain"}, {"name": "shift", "type": "f32", "default": 0}]
SCALE = "y[i] = params.gain * x[i] + params.shift"
AFFINE = manifest(
    variant("twice", each(f"{SCALE}; twin[i] = x[i];", ["x", "y", "twin"], fields=FIELDS), when=["present.twin"]),
    variant("biased", each(f"{SCALE} + bias[i];", ["x", "bias", "y"], fields=FIELDS), when=["present.bias"]),
    variant("plain", each(f"{SCALE};", fields=FIELDS)),
    inputs={"x": {"dtype": "float32"}, "gain": {"optional": True}, "bias": {"dtype": "float32", "optional": True}},
    outputs={"y": {"shape": "shapes.x"}, "twin": {"shape": "shapes.x", "optional": True}},
    attributes={"gain": {"default": 2}},
    args={"shift": {"kind": "f32", "required": False}},
)


@pytest.mark.parametrize(
    "call, want",
    [
        (lambda k: k(X), 2 * X),
        (lambda k: k(X, None, X), 3 * X),
        (lambda k: k(bias=X, x=X, shift=0.5, gain=None), 3 * X + 0.5),
        (lambda k: k(X, 5), 5 * X),
        (lambda k: k(X, gain=np.array([5])), 5 * X),
        (lambda k: k(X, twin=(3,))[1], X),
        (lambda k: k.run({"x": X}, attrs={"gain": 4}, args={"shift": 1})["y"], 4 * X + 1),
        (lambda k: k.run({"x": X}, outputs=["twin"])["twin"], X),
        (lambda k: k.run({"x": X, "bias": X}, variant="plain")["y"], 2 * X),
    ],
)
async def test_positions_and_names_reach_ports_attributes_and_arguments(call, want):
    kernel = await toys.kernel(None, AFFINE)
    for _ in range(2):  # The second call finds the first one's plan.
        assert_array_equal(await call(kernel).numpy(), want)


async def test_a_call_is_not_taken_for_one_like_it(device):
    kernel, x, ten = await toys.kernel(device, AFFINE), device.tensor(X), device.tensor(10 * X)
    calls = [
        (lambda: kernel(x, None, x), 3 * X),
        (lambda: kernel(x, None, ten), 12 * X),
        (lambda: kernel(X, None, ten), 12 * X),
        (lambda: kernel(ten, None, X), 21 * X),
        (lambda: kernel(bias=x, x=ten), 21 * X),
        (lambda: kernel(None, None, x, x=x), 3 * X),
        (lambda: kernel(None, None, x, x=ten), 21 * X),
        (lambda: kernel(x, gain=3), 3 * X),
        (lambda: kernel(x, shift=3), 2 * X + 3),
        (lambda: kernel(x, np.array(4)), 4 * X),
        (lambda: kernel(x, np.array(5)), 5 * X),
        (lambda: kernel(X[::-1].astype(">f4")), 2 * X[::-1]),
        (lambda: kernel([1, 2]), [2, 4]),
    ]
    for call, want in calls * 2:
        assert_array_equal(await call().numpy(), want)
    x.close()
    with pytest.raises(wk.CallError, match="it is closed"):
        kernel(x, gain=3)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda k, t: k(X, 1, X, X), "test.Toy takes the inputs x, gain and bias, but got 4."),
        (lambda k, t: k(X, x=X), "x is given twice, by position and by name."),
        (lambda k, t: k(X, gian=1), "has no port, attribute or argument 'gian'. Did you mean 'gain'?"),
        (lambda k, t: k(X, y=X), "the output y cannot be written into an array"),
        (lambda k, t: k(t, y=t), "the output y shares its buffer with the input x"),
        (lambda k, t: k(t.reshape(3), y=t), "the output y shares its buffer with the input x"),
        (lambda k, t: k(X, y=t, twin=t), "the outputs y and twin share a buffer"),
        (lambda k, t: k(X, y=t.device.tensor(X, constant=True)), "Cannot write to y of test.Toy: it is constant."),
        (lambda k, t: k(X, shift=t), "the argument shift must be a number"),
        (lambda k, t: k.run([X]), "inputs must be a dict from names to values, not a list."),
        (lambda k, t: k.run({"x": X, "gain": 1}, attrs={"gain": 1}), "gain is given twice"),
        (lambda k, t: k.run({"x": X}, outputs=t), "outputs must be a list of names, or a dict"),
        (lambda k, t: k.run({"x": X}, outputs=[t]), "outputs must be a list of names, or a dict"),
        (lambda k, t: k.run({"x": X}, variant=["plain"]), "variant must be one of the ids twice, biased or plain"),
    ],
)
async def test_a_bad_call_is_refused_even_after_a_good_one(call, message):
    kernel = await toys.kernel(None, AFFINE)
    tensor = kernel(kernel(X), y=kernel(X))
    with pytest.raises(wk.CallError, match=re.escape(message)):
        call(kernel, tensor)


async def test_calls_that_differ_in_one_thing_do_not_share_a_plan(device):
    kernel, x = await toys.kernel(device, AFFINE), device.tensor(X)
    results = [kernel(x), kernel(x, gain=3), kernel(x, shift=3), kernel(x, None, x), kernel(x.reshape(3, 1))]
    for result, want in zip(results, [2 * X, 3 * X, 2 * X + 3, 3 * X, 2 * X[:, None]], strict=True):
        assert_array_equal(await result.numpy(), want, strict=True)


async def test_a_kernel_shows_and_explains_itself():
    async with watched_device() as (device, seen):
        kernel = await toys.kernel(device, AFFINE)
        explanation = kernel.explain({"x": wk.Spec((100, 2), "float32"), "bias": normal(100, 2)})
        await device.synchronize()
        assert seen.pipelines == 0
    assert (explanation.variant, explanation.passes[0].dispatch) == ("biased", (4, 1, 1))
    assert "+ bias[i];" in explanation.passes[0].wgsl
    assert explanation.rejected == {"twice": "needs present.twin, but present.twin is false"}
    assert (kernel.variants, kernel.device) == (["twice", "biased", "plain"], device)
    assert "input     bias: float32 (optional)" in repr(kernel)
    assert "attribute gain = 2" in repr(kernel)


async def test_an_output_is_written_into_the_tensor_given(device):
    kernel, target = await toys.kernel(device, toys.DOUBLE), device.zeros((3, 1))
    kernel(X, y=target.reshape(3))
    assert_array_equal(await target.numpy(), 2 * X[:, None])


async def test_a_port_is_updated_in_place(device):
    increment, array = await toys.kernel(device, toys.INCREMENT_IN_PLACE), X.copy()
    tensor = device.tensor(array)
    assert increment(increment(tensor)) is tensor
    assert_array_equal(await tensor.numpy(), X + 2)
    assert_array_equal(await increment(array).numpy(), X + 1)
    assert_array_equal(array, X)
    await increment.check({"x": tensor}, want=X + 3)
    assert_array_equal(await tensor.numpy(), X + 2)
    with pytest.raises(wk.CallError, match="it is constant"):
        increment(device.tensor(X, constant=True))


NARROWED = {"dtype": "int64", "storage": "int32", "narrowing": "checked"}


async def test_a_port_in_another_form_is_updated_in_place(device):
    increment = await toys.kernel(
        device, toys.INCREMENT_IN_PLACE | {"inputs": {"x": NARROWED}, "outputs": {"x": NARROWED}}
    )
    tensor = device.tensor(np.int64([-5, 5]))
    increment(tensor)
    assert_array_equal(await tensor.numpy(), [-4, 6])


@pytest.mark.parametrize("port", [{"dtype": "int64"}, NARROWED])
async def test_a_view_of_its_input_keeps_the_values(device, port):
    step = each("y[i] = x[i];", viewAlias=[{"input": "x", "output": "y"}])
    flatten = await toys.kernel(
        device, manifest(variant("v", step), inputs={"x": port}, outputs={"y": port | {"shape": [2]}})
    )
    tensor = device.tensor(np.int64([[-5, 5]]))
    assert_array_equal(await flatten(tensor, y=tensor.reshape(2)).numpy(), [-5, 5])
    assert_array_equal(await flatten(tensor).numpy(), [-5, 5])


def accumulating(count, **keys):
    """Adds x, and the step's number, to a zeroed sum `count` times."""
    step = each(
        "s[i] += x[i] + params.n;", ["x", "s"], fields=[{"name": "n", "type": "f32", "value": "repeat.index"}], **keys
    )
    scratch = [{"id": "s", "dtype": "float32", "shape": "shapes.x", "zeroInit": True}]
    passes = [{"repeat": {"count": count}, "passes": [step]}, each("y[i] = s[i];", ["s", "y"])]
    return manifest(variant("only", *passes, intermediates=scratch))


@pytest.mark.parametrize("count, submit_after, submits", [(4, False, 1), (4, True, 5), (2500, False, 3)])
async def test_repeated_passes_run_in_order_on_zeroed_scratch(count, submit_after, submits):
    async with watched_device() as (device, seen):
        kernel = await toys.kernel(device, accumulating(count, submitAfter=submit_after))
        result = kernel(X)
        assert result.buffer and seen.submits == submits
        for tensor in (result, kernel(X)):
            assert_array_equal(await tensor.numpy(), count * X + sum(range(count)))


READ_A, READ_B = ({"scratch": name, "buffer": "read-only-storage"} for name in "ab")
PREPARED = manifest(
    variant(
        "only",
        each("a[i] = f32(i);", ["a"]),
        each("b[i] = a[i] + 10 * z[i];", [READ_A, "z", "b"]),
        each("y[i] = x[i] + b[i];", ["x", READ_B, "y"]),
        intermediates=[{"id": name, "dtype": "float32", "shape": "shapes.x"} for name in "ab"],
    ),
    inputs=toys.ADD["inputs"],
)


FROM_INT64 = toys.one_pass(
    "y[i] = 2 * f32(x[i]);",
    inputs={"x": {"dtype": "int64", "storage": "int32", "narrowing": "checked"}},
    outputs={"y": {"dtype": "float32", "shape": "shapes.x"}},
)


@pytest.mark.parametrize(
    "document, dtype, want",
    [(toys.DOUBLE, "float32", 2 * X), (FROM_INT64, "int64", 2 * X), (accumulating(1), "float32", X)],
    ids=["plain", "converted input", "scratch"],
)
async def test_a_repeated_call_on_tensors_gives_each_its_own_result(device, document, dtype, want):
    kernel = await toys.kernel(device, document)
    results = {scale: kernel(device.tensor((scale * X).astype(dtype))) for scale in (1, 2, 3)}
    for scale, result in results.items():
        assert_array_equal(await result.numpy(), scale * want, strict=True)


async def test_work_on_constants_is_done_once():
    async with watched_device() as (device, seen):
        kernel = await toys.kernel(device, PREPARED)
        first, second, changing = device.tensor(X, constant=True), device.tensor(-X, constant=True), device.tensor(X)

        async def passes_run(z, values):
            before = seen.dispatches
            assert_array_equal(await kernel(X, z).numpy(), X + np.arange(3) + 10 * values)
            return seen.dispatches - before

        assert [await passes_run(first, X) for _ in range(2)] == [3, 1]
        assert [await passes_run(second, -X), await passes_run(first, X)] == [2, 1]
        assert await passes_run(changing, X) == 2
        changing.write(2 * X)
        await device.synchronize()
        assert await passes_run(changing, 2 * X) == 2


async def test_a_long_chain_of_kept_passes_runs(device):
    def reading(name, index):
        return {"name": name, "scratch": f"s{max(index, 0)}", "buffer": "read-only-storage"}

    links = [
        each(
            "s[i] = max(a[i], b[i]) + 1;", [reading("a", n - 1), reading("b", n - 2), {"name": "s", "scratch": f"s{n}"}]
        )
        for n in range(1, 600)
    ]
    passes = [each("s0[i] = x[i];", ["x", "s0"]), *links, each("y[i] = a[i];", [reading("a", 599), "y"])]
    scratch = [{"id": f"s{n}", "dtype": "float32", "shape": 3} for n in range(600)]
    kernel = await toys.kernel(device, manifest(variant("only", *passes, intermediates=scratch)))
    assert_array_equal(await kernel(device.tensor(X, constant=True)).numpy(), X + 599)


async def test_check_gives_each_eligible_variants_error(device):
    kernel, x = await toys.kernel(device, manifest(variant("a"), variant("b", when=["false"]), variant("c"))), normal(9)
    assert await kernel.check({"x": x}, want=f64(x)) == {"a": 0, "c": 0}
    assert await kernel.check({"x": X}, want={"y": X + 0.5}, atol=0.5) == {"a": 0.5, "c": 0.5}


@pytest.mark.parametrize(
    "body, x, message",
    [
        ("y[i] = x[i] * 1.001;", X, r"\(bad\): y is wrong in 3 of 3 values"),
        ("if (i != 1u) { y[i] = x[i]; }", X, r"wrong in 1 of 3 values.*At \(1,\) it is unwritten"),
        ("", np.float32([0]), "unwritten"),
        ("", np.float32([np.nan]), "unwritten"),
        ("", np.array([True]), "unwritten"),
        ("y[i] = x[i] + 256u;", np.uint8([1]), "it is 257, but 1 is wanted"),
        ("y[i] = x[i] + vec2u(1u, 0u);", np.int64([2**62]), "wrong in 1 of 1"),
    ],
)
async def test_check_catches_a_variant_that_is_wrong_or_writes_too_little(body, x, message):
    kernel = await toys.kernel(None, manifest(variant("good"), variant("bad", each(body))))
    with pytest.raises(wk.KernelError, match=message):
        await kernel.check({"x": x}, want=x)


async def test_check_catches_a_variant_that_takes_scratch_for_zeros(device):
    document = accumulating(1)
    del document["variants"][0]["intermediates"][0]["zeroInit"]
    with pytest.raises(wk.KernelError, match="wrong in 3 of 3"):
        await (await toys.kernel(device, document)).check({"x": X}, want=X)


async def test_a_repeated_call_finds_each_input_wherever_it_stands(device):
    ports = {"x": {"dtype": "T"}, "z": {"dtype": "T"}}
    manifest = toys.one_pass("y[i] = x[i] - z[i];", ("x", "z", "y"), inputs=ports)
    subtract = await wk.make_kernel(manifest, toys.TEMPLATES, device=device)
    for _ in range(3):
        x, z = normal(5), normal(5)
        for first in (x, device.tensor(x), device.tensor(x, constant=True)):
            for second in (z, device.tensor(z)):
                for result in (subtract(first, second), subtract(first, z=second), subtract(z=second, x=first)):
                    assert_array_equal(await result.numpy(), x - z)


async def test_a_repeated_call_refuses_a_tensor_that_was_closed_or_is_another_devices(device):
    other = await wk.request_device()
    here, there = await toys.kernel(device), await toys.kernel(other)
    result, foreign = here(here(here(device.tensor(normal(5))))), there(there(other.tensor(normal(5))))
    here(result)
    result.close()
    with pytest.raises(wk.CallError, match="it is closed"):
        here(result)
    with pytest.raises(wk.CallError, match="another device"):
        here(foreign)
    other.close()


async def test_outputs_and_scratch_of_an_outside_package_start_as_zeros(device):
    counting = toys.each("atomicAdd(&y[0], x[i]);", ["x", {"name": "y", "elementType": "atomic<i32>"}])
    scratch = [{"id": "sums", "dtype": "int32", "shape": "shapes.x"}]
    summing = toys.each("sums[i] += x[i]; y[i] += sums[i];", ["x", "sums", "y"])
    count = await toys.kernel(device, toys.manifest(toys.variant("only", counting)))
    add = await toys.kernel(device, toys.manifest(toys.variant("only", summing, intermediates=scratch)))
    x = device.tensor(np.int32([1, 2, 3]))
    replay = await device.capture(count, x)
    for _ in range(3):
        assert_array_equal([await run(x).numpy() for run in (count, replay, add)], [[6, 0, 0], [6, 0, 0], [1, 2, 3]])
    await count.check({"x": x}, want=np.int32([6, 0, 0]))
    assert_array_equal(await count(x, y=device.tensor(x)).numpy(), [7, 2, 3])


async def test_an_empty_input_reads_as_zeros_and_as_poison_in_a_check(device):
    peek = await toys.kernel(device, toys.manifest(outputs={"y": {"dtype": "T", "shape": [1]}}))
    nothing = np.zeros(0, np.float32)
    for _ in range(2):
        await device.tensor(np.full(8, np.inf, np.float32)).numpy()
        assert_array_equal(await peek(nothing).numpy(), [0])
        with pytest.raises(wk.KernelError, match="unwritten"):
            await peek.check({"x": nothing}, want=np.float32([0]))


@pytest.mark.parametrize(
    "size, error",
    [
        *((size, wk.PackageError) for size in ("32", "HALF", "32) @diagnostic(off, derivative_uniformity")),
        *((size, wk.DeviceError) for size in ("HALF, 1 + 0", "WIDTH", "WIDTH + 0", "ALIAS")),
    ],
)
async def test_a_workgroup_of_another_size_than_the_dispatch_counts_on_is_an_error(device, size, error):
    async def run(size):
        template = "const HALF = 32u;\noverride WIDTH = 16 * 2;\n"
        template += "@id(7) override ALIAS: i32 = WIDTH;\noverride UNSET: u32;\n"
        template += toys.EACH.replace("size(64)", f"size({size})")
        kernel = await wk.make_kernel(toys.COPY, {"each.wgsl.jinja": template}, device=device)
        return await kernel(np.int32([1, 2])).numpy()

    with pytest.raises(error, match="workgroupSize"):
        await run(size)
    for right in ("max(2 * HALF, 1)", "ALIAS + WIDTH"):
        assert_array_equal(await run(right), [1, 2])
