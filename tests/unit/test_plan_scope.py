"""What expressions and templates can see: tensors, the device, derives and the caller's settings."""

import re

import numpy as np
import pytest

from tests.support.toys import COPY, each, f32, manifest, plan, shown, variant
from wgkernels import CallError, PackageError, Spec
from wgkernels.plan import DeviceInfo
from wgkernels.plan.device_info import DEFAULT_LIMITS

PORTS = manifest(
    inputs={
        "x": {"dtype": "T"},
        "index": {"dtype": "I", "storage": "int32", "narrowing": "checked"},
        "bias": {"dtype": "T", "optional": True},
    },
    typeConstraints={"T": ["uint8"], "I": ["int64"]},
)
GPU = DeviceInfo(
    vendor="ACME",
    features=frozenset({"shader-f16"}),
    wgsl_features=frozenset({"subgroup_id"}),
    limits={**DEFAULT_LIMITS, "maxComputeWorkgroupsPerDimension": 2**31},
    subgroup_sizes=(16, 32),
)


@pytest.mark.parametrize(
    "expression, text",
    [
        ("shapes.x", "[2, 3]"),
        ("shapes.y", "[2, 3]"),
        ("ranks.index", "0"),
        ("shapes.bias is defined", "false"),
        ("[present.x, present.bias, present.y]", "[true, false, true]"),
        ("[tensorDtypes.x, dtypes.T, logicalDtypes.T, T]", '["uint8", "u32", "uint8", "u32"]'),
        ("[tensorDtypes.index, dtypes.I, logicalDtypes.I]", '["int32", "i32", "int64"]'),
        ("repeat", "{}"),
        ("DISPATCH_FOLD_WIDTH", "65535"),
        ("device.features.has('shader-f16')", "true"),
        ("env.device.wgslLanguageFeatures.size", "1"),
        ("device.limits.maxComputeWorkgroupsPerDimension", "65535"),
        ("[device.adapterInfo.vendor, device.adapterInfo.architecture]", '["acme", ""]'),
        ("device.adapterInfo.subgroupMinSize", "16"),
        ("has(device.adapterInfo, 'subgroupMatrixConfigs')", "false"),
    ],
)
def test_the_scope_describes_the_call(expression, text):
    inputs = {"x": Spec((2, 3), "uint8"), "index": Spec((), "int64")}
    assert shown(f"{{{{ {expression} }}}}", PORTS, inputs, info=GPU) == text


def test_a_render_is_not_reused_for_another_device_or_shape():
    template = "{{ f16Ok('float16') }} {{ shapes.x[0] }}"
    assert shown(template, info=GPU) == "true 2"
    assert shown(template) == "false 2"
    assert shown(template, COPY, {"x": f32(7)}) == "false 7"


def test_each_level_of_derives_sees_and_may_redefine_the_last():
    step = each("", derive={"a": "a * 10", "c": "[a, b, T]", "all": "derive.b + derive.early"})
    document = manifest(variant("only", step, derive={"a": "a + 1", "b": "a * 2"}), derive={"a": "8 / 2", "early": "a"})
    assert shown("{{ c }} {{ early }} {{ all }}", document) == '[50, 10, "f32"] 4 14'


def test_derives_are_evaluated_member_by_member():
    document = manifest(derive={"table": {"rows": ["ranks.x", 2.0, True], "name": '"text"'}, "before": "derive"})
    assert shown("{{ before }}", document) == '{"table": {"rows": [2, 2, true], "name": "text"}}'


def test_a_pass_does_not_see_the_derives_of_another():
    document = manifest(variant("only", each("", derive={"mine": 1}), each("")))
    passes = plan(document, templates={"each.wgsl.jinja": "{{ mine is defined }}"}).passes
    assert [step.wgsl for step in passes] == ["true", "false"]


def test_a_bare_type_variable_exists_only_in_passes():
    with pytest.raises(PackageError, match=r"derive\.scalar: unknown name T"):
        plan(manifest(variant("only", derive={"scalar": "T"})))


def test_a_manifest_derive_that_fails_fails_the_call():
    with pytest.raises(CallError, match=r"(?s)no variant for x float32\[2, 3\].*derive\.both: broadcastShape"):
        plan(manifest(derive={"both": "broadcastShape(shapes.x, [5])"}))


SETTINGS = manifest(
    attributes={"alpha": {"default": 1}, "mode": {}, "pads": {"default": [0, 0]}, "keep": {"default": True}},
    attributeConstraints={"alpha": {"values": [0, 0.1, 1]}},
    args={
        "count": {"kind": "u32", "required": False},
        "shift": {"kind": "i32", "required": False},
        "exact": {"kind": "bool", "required": False},
        "tag": {"kind": "string", "required": False, "oneOf": ["a", "b"]},
    },
    tunables={"tile": {"default": 4}},
)


@pytest.mark.parametrize(
    "kind, name, given, text",
    [
        ("attrs", "alpha", None, "1"),
        ("attrs", "alpha", False, "0"),
        ("attrs", "alpha", np.float32(0.1), "0.10000000149011612"),
        ("attrs", "mode", None, "absent"),
        ("attrs", "mode", b"SAME", "SAME"),
        ("attrs", "mode", True, "1"),
        ("attrs", "pads", (1, np.int64(2), 3.0, True), "[1, 2, 3, 1]"),
        ("attrs", "pads", np.arange(2), "[0, 1]"),
        ("attrs", "pads", range(2), "[0, 1]"),
        ("attrs", "pads", 0, "[0]"),
        ("attrs", "alpha", np.ones((1, 1)), "1"),
        ("attrs", "mode", {"shape": (1,), "values": np.float32([0.5])}, '{"shape": [1], "values": [0.5]}'),
        ("attrs", "keep", 0, "false"),
        ("args", "count", 2**32 - 1, "4294967295"),
        ("args", "count", 4.0, "4"),
        ("args", "count", None, "absent"),
        ("args", "shift", -(2**31), "-2147483648"),
        ("args", "exact", 1, "true"),
        ("args", "tag", "b", "b"),
        ("tunables", "tile", np.int32(8), "8"),
    ],
)
def test_settings_reach_the_scope_as_plain_values(kind, name, given, text):
    template = f"{{{{ {kind}.{name} if has({kind}, '{name}') else 'absent' }}}}"
    assert shown(template, SETTINGS, **{kind: {name: given}}) == text


def _holds_itself():
    values = []
    values.append(values)
    return values


@pytest.mark.parametrize(
    "kind, name, given, message",
    [
        ("attrs", "alpah", 1, "has no attribute 'alpah'. Did you mean 'alpha'?"),
        ("attrs", "alpha", 2, "the attribute alpha must be 0, 0.1 or 1, but is 2."),
        ("attrs", "alpha", "1", "the attribute alpha must be a number, but is '1'."),
        ("attrs", "pads", [[1, 2]], "the attribute pads must be a flat list, but is [[1, 2]]."),
        ("attrs", "keep", 2, "must be True or False, but is 2."),
        ("attrs", "mode", {1, 2}, "must be a number, a string, a flat list of them or a dict"),
        ("attrs", "mode", _holds_itself(), "a flat list"),
        ("attrs", "pads", range(10**30), "more items than the limit of 65,536"),
        ("attrs", "pads", np.broadcast_to(0, 10**9), "more items than the limit of 65,536"),
        ("args", "count", -1, "the argument count must be a whole number from 0 to 4294967295, but is -1."),
        ("args", "count", 1.5, "must be a whole number"),
        ("args", "shift", 2**31, "from -2147483648 to 2147483647"),
        ("args", "tag", "c", 'must be "a" or "b", but is "c".'),
        ("args", "size", 1, "has no argument 'size'. The choices are: count, shift, exact and tag."),
        ("tunables", "tiles", 1, "has no tunable 'tiles'. Did you mean 'tile'?"),
        ("tunables", "tile", "big", "the tunable tile must be a number"),
    ],
)
def test_a_bad_setting_is_refused_by_name(kind, name, given, message):
    with pytest.raises(CallError, match=re.escape(message)):
        plan(SETTINGS, **{kind: {name: given}})


@pytest.mark.parametrize(
    "keys, message",
    [
        ({"attributes": {"k": {}}, "attributeConstraints": {"k": {"required": True}}}, "the attribute k is required"),
        ({"args": {"n": {"kind": "u32"}}}, "the argument n is required"),
    ],
)
def test_a_required_setting_must_be_given(keys, message):
    with pytest.raises(CallError, match=message):
        plan(manifest(**keys))


@pytest.mark.parametrize("tunables, text", [({}, "1 20 30"), ({"a": 5, "b": 6, "c": 7}, "5 6 7")])
def test_the_callers_tunables_beat_the_variants_which_beat_the_manifests(tunables, text):
    document = manifest(
        variant("only", tunables={"b": 20, "c": 30}), tunables={"a": {"default": 1}, "b": {"default": 2}}
    )
    assert shown("{{ tunables.a }} {{ tunables.b }} {{ tunables.c }}", document, tunables=tunables) == text


@pytest.mark.parametrize(
    "name, declaration, onnx, text",
    [
        ("k", {}, {"attributeTypes": {"k": "ints", "undeclared": "int"}}, "[1]"),
        ("k", {"default": 0}, {"attributeTypes": {"k": "ints"}}, "1"),
        ("k", {"default": False}, {"attributeTypes": {"k": "flag"}}, "true"),
        ("k", {}, {"attributeTypes": {"k": {"type": "INTS"}}}, "1"),
        ("k", {}, {"attributeTypes": ["k"]}, "1"),
        ("k", {}, "Toy-13", "1"),
        ("k", {"default": "-Infinity"}, None, "1"),
        ("axes", {}, None, "[1]"),
        ("axes", {"default": 0}, None, "1"),
    ],
)
def test_an_attributes_kind_is_declared_or_else_inferred(name, declaration, onnx, text):
    document = manifest(attributes={name: declaration}, onnx=onnx)
    assert shown(f"{{{{ attrs.{name} }}}}", document, attrs={name: 1}) == text


def test_an_attribute_may_be_an_object():
    document = manifest(attributes={"value": {"default": {"dtype": "float32", "shape": [1], "values": [0]}}})
    assert shown("{{ attrs.value.values[0] }}", document) == "0"
    assert shown("{{ attrs.value.values[0] }}", document, attrs={"value": {"values": [7]}}) == "7"
    with pytest.raises(CallError, match="the attribute value must be a dict, but is 7"):
        plan(document, attrs={"value": 7})
