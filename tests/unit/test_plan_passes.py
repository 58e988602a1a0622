"""What a variant's passes become: declarations, uniforms, dispatches, repeats, scratch and shader text."""

import math
import re
import struct

import pytest

from tests.support.toys import COPY, each, f32, manifest, plan, shown, variant
from wgkernels import CallError, PackageError, Spec
from wgkernels.tracing import Trace

DECLARATIONS = "{{ env.wgsl.resourceDeclarations }}"


def with_pass(step, **keys):
    return manifest(variant("only", step), **keys)


def test_declarations_list_each_struct_and_then_each_binding():
    handles = {
        "src": {"arg": "x"},
        "cfg": {"struct": [{"name": "_pad0", "type": "u32", "value": 1}, {"name": "gain", "type": "f32", "value": 2}]},
    }
    bindings = [
        "src",
        {"name": "dst", "arg": "y", "elementType": "$vector", "length": "$vectors"},
        "cfg",
        handles["cfg"] | {"name": "again"},
        "sums",
        {"name": "typed", "arg": "x", "elementType": "$T", "length": 6},
    ]
    step = each("", derive={"vector": '"vec2<f32>"', "vectors": "6 / 2"}) | {"bindings": bindings}
    scratch = [{"id": "sums", "dtype": "int8", "shape": 4}]
    assert shown(DECLARATIONS, manifest(variant("only", step, intermediates=scratch), bindings=handles)).split(
        "\n"
    ) == [
        "struct Params { _pad0: u32, gain: f32, _pad1: u32, _pad2: u32 };",
        "@group(0) @binding(0) var<storage, read> src: array<f32>;",
        "@group(0) @binding(1) var<storage, read_write> dst: array<vec2<f32>, 3u>;",
        "@group(0) @binding(2) var<uniform> cfg: Params;",
        "@group(0) @binding(3) var<uniform> again: Params;",
        "@group(0) @binding(4) var<storage, read_write> sums: array<i32>;",
        "@group(0) @binding(5) var<storage, read> typed: array<f32, 6u>;",
    ]


@pytest.mark.parametrize("dtype, scalar", [("bool", "u32"), ("int16", "i32"), ("int64", "vec2<u32>")])
def test_a_binding_takes_its_ports_scalar(dtype, scalar):
    assert f"x: array<{scalar}>;" in shown(DECLARATIONS, COPY, {"x": Spec(3, dtype)})


def uniform_of(field, **options):
    document = with_pass(each("", fields=[{"name": "n"} | field]), args={"n": {"kind": "i32", "required": False}})
    return plan(document, **options).passes[0].bindings[-1]


@pytest.mark.parametrize(
    "field, args, code, want",
    [
        ({"type": "u32", "value": "pow(2, 32) - 1"}, {"n": 1}, "I", 2**32 - 1),
        ({"type": "i32", "default": 5}, {"n": -2}, "i", -2),
        ({"type": "i32", "default": 5}, {}, "i", 5),
        ({"type": "u32", "internal": True}, {}, "I", 0),
        ({"type": "u32", "required": False}, {}, "I", 0),
        ({"type": "f32", "value": "1 / 4"}, {}, "f", 0.25),
        ({"type": "f32", "value": "-1 / 0"}, {}, "f", -math.inf),
        ({"type": "f32", "value": "pow(10, 300)"}, {}, "f", math.inf),
    ],
)
def test_a_uniform_is_laid_out_word_by_word(field, args, code, want):
    assert uniform_of(field, args=args) == struct.pack(f"<I{code}8x", 6, want)


@pytest.mark.parametrize(
    "field, message",
    [
        ({"type": "u32"}, "params.n has no value. Pass the argument n."),
        ({"type": "u32", "value": "pow(2, 32)"}, "must be a whole number within 32 bits (u32), but is 4294967296."),
        ({"type": "i32", "value": "pow(2, 31)"}, "within 32 bits (i32)"),
        ({"type": "u32", "value": "-1"}, "but is -1."),
        ({"type": "u32", "value": 4.5}, "but is 4.5."),
        ({"type": "u32", "value": True}, "but is true."),
        ({"type": "f32", "value": "0 / 0"}, "params.n must be a number, but is NaN."),
        ({"type": "f32", "value": "attrs.absent"}, "must be a number, but is undefined."),
    ],
)
def test_a_uniform_that_does_not_fit_is_refused(field, message):
    with pytest.raises(CallError, match=re.escape(message)):
        uniform_of(field)


@pytest.mark.parametrize(
    "dispatch, want",
    [
        ({"x": "8 / 2"}, (4, 1, 1)),
        ({"x": 65535, "y": 2, "z": "ranks.x"}, (65535, 2, 2)),
        ({"workgroups": 65535}, (65535, 1, 1)),
        ({"workgroups": 65536}, (65535, 2, 1)),
        ({"threads": 65, "workgroupSize": 64}, (2, 1, 1)),
        ({"threads": 65535 * 64 + 1, "workgroupSize": 64}, (65535, 2, 1)),
    ],
)
def test_a_dispatch_is_folded_only_where_the_manifest_asks(dispatch, want):
    assert plan(with_pass(each("", dispatch=dispatch))).passes[0].dispatch == want


@pytest.mark.parametrize(
    "dispatch",
    [{"x": 65536}, {"x": 4.5}, {"x": -1}, {"workgroups": 2**32}, {"threads": 2**32 - 1, "workgroupSize": 64}],
)
def test_a_dispatch_out_of_range_is_refused(dispatch):
    with pytest.raises(CallError, match=r"dispatch\.\w+ must be a whole number from 0 to \d+, but is"):
        plan(with_pass(each("", dispatch=dispatch)))


def test_a_zero_axis_skips_the_pass_and_leaves_zeros():
    planned = plan(with_pass(each("", dispatch={"x": 3, "z": 0})))
    assert (planned.passes, planned.outputs[0].zeroed) == ((), True)
    assert not plan(COPY).outputs[0].zeroed


def test_empty_outputs_need_a_variant_but_evaluate_nothing():
    step = each("", ["y", "s"], count="1 / 0")
    scratch = [{"id": "s", "dtype": "float32", "shape": "-1"}]
    document = manifest(variant("only", step, intermediates=scratch, when=["ranks.x == 2"]))
    assert plan(document, {"x": f32(0, 3)}).passes == ()
    with pytest.raises(CallError, match="has no variant"):
        plan(document, {"x": f32(0)})


def repeated(count, index, *passes):
    return {"repeat": {"count": count, "index": index}, "passes": list(passes)}


def test_repeat_groups_nest_and_render_each_iteration():
    steps = [repeated("ranks.x", "a", each(""), repeated("repeat.a + 1", "b", each(""))), repeated(0, "c", each(""))]
    template = "{{ repeat.a }}/{{ repeat.a_count }} {{ repeat.b }} {{ repeat.index }}/{{ repeat.count }}"
    passes = plan(manifest(variant("only", *steps, each(""))), templates={"each.wgsl.jinja": template}).passes
    assert [step.wgsl for step in passes] == ["0/2  0/2", "0/2 0 0/1", "1/2  1/2", "1/2 0 0/2", "1/2 1 1/2", "/  /"]


@pytest.mark.parametrize("count, message", [(65536, "from 0 to 65535"), (1.5, "whole number"), (0, "a count of 0")])
def test_a_bad_repeat_count_is_refused(count, message):
    with pytest.raises(CallError, match=message):
        plan(with_pass(repeated(count, "i", each(""))))


def test_only_the_intermediates_that_run_are_allocated():
    scratch = [
        {"id": "unused", "dtype": "float32", "shape": [2**30]},
        {"id": "flat", "dtype": "uint8", "shape": "parts"},
        {"id": "grid", "dtype": "float32", "shape": ["parts", 2], "zeroInit": True},
    ]
    document = manifest(variant("only", each("", ["flat", "grid", "y"]), derive={"parts": 3}, intermediates=scratch))
    assert [(operand.name, operand.spec, operand.nbytes, operand.zeroed) for operand in plan(document).scratch] == [
        ("flat", Spec(3, "uint8"), 12, False),
        ("grid", f32(3, 2), 24, True),
    ]


def test_an_intermediate_past_the_binding_limit_is_refused():
    document = manifest(
        variant("v", each("", ["s", "y"]), intermediates=[{"id": "s", "dtype": "int8", "shape": 2**26}])
    )
    with pytest.raises(CallError, match=r"the intermediate s of v, int8\[67108864\], takes 268,435,456 bytes"):
        plan(document)


VIEW = with_pass(each("", viewAlias=[{"input": "x", "output": "y"}]))
ALIASED = {"aliases": (("x", "y"),)}


def test_a_view_runs_its_pass_unless_it_already_is_its_input():
    assert len(plan(VIEW).passes) == 1
    planned = plan(VIEW, **ALIASED)
    assert (planned.passes, planned.outputs[0].zeroed) == ((), False)


@pytest.mark.parametrize(
    "document, message",
    [
        (COPY, "the output y shares its buffer with the input x, which this kernel does not allow"),
        (VIEW | {"outputs": {"y": {"dtype": "int32", "shape": [6]}}}, "x and y share a buffer, but must be distinct"),
    ],
)
def test_other_aliases_are_refused(document, message):
    with pytest.raises(CallError, match=message):
        plan(document, **ALIASED)


@pytest.mark.parametrize(
    "bindings, message",
    [
        (["y", {"name": "old", "arg": "y", "buffer": "read-only-storage"}], "y is written, so the pass may bind it"),
        ([{"arg": "y", "elementType": "$n"}], "$n is 0, not a WGSL type."),
        ([{"arg": "y", "length": "$n"}], "$n is 0, not a positive integer."),
    ],
)
def test_a_bad_binding_is_the_packages_fault(bindings, message):
    with pytest.raises(PackageError, match=re.escape(message)):
        plan(with_pass(each("", bindings, derive={"n": 0})))


def test_a_pass_cannot_bind_an_absent_port():
    with pytest.raises(CallError, match="the variant only needs z, which is absent"):
        plan(with_pass(each("", ["z", "y"]), inputs={"x": {"dtype": "T"}, "z": {"optional": True}}))


@pytest.mark.parametrize(
    "code, added",
    [
        ("var a: vec4<f16>;", True),
        ("let a = 1.5h;", True),
        ("let a = 2h + 1e3h;", True),
        ("let a = 0x1p2h;", True),
        ("// enable f16;\nvar a: f16;", True),
        ("enable subgroups;\nvar a: f16;", True),
        ("enable subgroups, f16;\nvar a: f16;", False),
        ("// note\n  enable f16;\nvar a: f16;", False),
        ("// f16\n/* 1.0h */ var a: f32;", False),
        ("let a_f16 = pack2x16float(v2h);", False),
    ],
)
def test_f16_is_enabled_where_it_is_used(code, added):
    assert shown(code) == ("enable f16;\n" if added else "") + code


def test_a_render_in_which_two_traced_sizes_were_one_does_not_serve_two_that_differ():
    document = manifest(inputs={"x": {"dtype": "T"}, "z": {"dtype": "T"}})
    three, four = map(Trace().input, (3, 4))
    for other, want in [(three, "true"), (four, "false")]:
        inputs = {"x": f32(three), "z": f32(other)}
        assert shown("{{ sameShape(shapes.x, shapes.z) }}", document, inputs) == want


def test_a_templates_own_complaint_is_the_calls_fault_and_its_error_the_packages():
    with pytest.raises(CallError, match=r"each\.wgsl\.jinja:2: too wide"):
        shown("\n{{ raise_exception('too wide') }}")
    with pytest.raises(PackageError, match=r"test\.Toy: each\.wgsl\.jinja:1: "):
        shown("{{ absent + 1 }}")


def reading(name):
    return {"scratch": name, "buffer": "read-only-storage"}


@pytest.mark.parametrize(
    "bindings, constants, once",
    [
        ([["a"], [reading("a"), "x", "y"]], (), [True, False]),
        ([["x", "a"], [reading("a"), "y"]], (), [False, False]),
        ([["x", "a"], [reading("a"), "b"], [reading("b"), "y"]], ("x",), [True, True, False]),
        ([["a"], ["a", "y"]], (), [False, False]),
        ([["a", "y"]], (), [False]),
        ([[reading("a"), "y"], ["a"]], (), [False, False]),
    ],
)
def test_a_pass_runs_once_if_it_alone_writes_scratch_from_what_never_changes(bindings, constants, once):
    scratch = [{"id": name, "dtype": "float32", "shape": 6} for name in "ab"]
    document = manifest(variant("only", *(each("", names) for names in bindings), intermediates=scratch))
    assert [step.once for step in plan(document, constants=constants).passes] == once


def test_an_empty_intermediate_never_changes():
    scratch = [{"id": "a", "dtype": "float32", "shape": 0}, {"id": "b", "dtype": "float32", "shape": 6}]
    passes = each("", [reading("a"), "b"]), each("", [reading("b"), "y"])
    assert [step.once for step in plan(manifest(variant("only", *passes, intermediates=scratch))).passes] == [
        True,
        False,
    ]
