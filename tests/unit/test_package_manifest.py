"""What a manifest means, and how each of its faults is worded."""

import json

import pytest

from tests.support.packages import TEMPLATE, load, starter_json, starter_text
from wgkernels import PackageError
from wgkernels.package import read_package

PASS = "variants/0/passes/0"
AT_PASS = "manifest.json: variants[0].passes[0]"
VARIANT = starter_json()["variants"][0]
SCRATCH = {"id": "sums", "dtype": "float32", "shape": 4}

FAULTS = [
    ({"tunable": {}}, "manifest.json: unknown key 'tunable'. Did you mean 'tunables'?"),
    ({"outputs": ...}, "manifest.json: the key 'outputs' is missing."),
    ({"outputs": {}}, "manifest.json: outputs: at least one output is needed."),
    ({"inputs": []}, "inputs: ports in a list belong to manifest spec 1.0."),
    ({"name": "a/b"}, "domain and name make 'org.example.a/b', but an op id has only"),
    ({"inputs/x/dtype": "float23"}, "inputs.x.dtype: 'float23' is not allowed here. Did you mean 'float32'?"),
    ({"inputs/x/optional": "no"}, 'inputs.x.optional: expected true or false, found "no".'),
    ({"inputs/x/storage": "int32"}, "inputs.x.storage: only a port that takes just int64"),
    ({"inputs/x": {"dtype": "int64", "storage": "int32"}}, "inputs.x: the key 'narrowing' is missing."),
    ({"inputs/x/narrowing": "checked"}, "inputs.x.narrowing: it needs 'storage'."),
    ({"inputs/x/layout": "packed"}, "inputs.x.layout: only an input that takes just uint8"),
    ({"typeConstraints": {"T": []}}, "typeConstraints.T: it allows no dtype."),
    ({"attributeConstraints": {"facter": {}}}, "unknown key 'facter'. Did you mean 'factor'?"),
    ({"args": {"n": {"kind": "int"}}}, "args.n.kind: 'int' is not allowed here."),
    ({"tunables/WORKGROUP_SIZE/default": [1]}, "WORKGROUP_SIZE.default: a tunable is a number, a string"),
    ({"derive": {"shapes": 1}}, "derive.shapes: the name 'shapes' is taken"),
    ({"derive": {"a": "b", "b": 1}}, "derive.a: unknown name 'b'."),
    ({"derive": {"a": "numl(shapes.x)"}}, "derive.a: unknown name 'numl'. Did you mean 'numel'?"),
    ({"when": "true"}, 'manifest.json: when: expected a list, found "true".'),
    ({"when": ["1 +"]}, "manifest.json: when[0]: "),
    ({"variants/0/when": ["count > 0"]}, "variants[0].when[0]: unknown name 'count'."),
    ({"variants": []}, "variants: at least one variant is needed."),
    ({"variants": [VARIANT, VARIANT]}, "variants[1]: two variants have the id 'scalar'."),
    ({"variants/0/priority": "1"}, 'variants[0].priority: expected a number, found "1".'),
    ({"variants/0/supersededBy": ["scalar"]}, "supersededBy: 'scalar' is not a variant that ranks higher."),
    ({"variants/0/requires": {"feature": []}}, "requires: unknown key 'feature'. Did you mean 'features'?"),
    ({"variants/0/intermediates": [SCRATCH, SCRATCH]}, "two intermediates have the id 'sums'."),
    ({"variants/0/intermediates": [SCRATCH | {"dtype": "int64"}]}, "intermediates[0].dtype: 'int64' is not allowed"),
    ({"variants/0/passes": []}, "variants[0].passes: at least one pass is needed."),
    ({f"{PASS}/shader": "../x.wgsl"}, f"{AT_PASS}.shader: the package has no template '../x.wgsl'."),
    ({f"{PASS}/shader": "manifest.json"}, f"{AT_PASS}.shader: a template's name ends in .wgsl or .wgsl.jinja."),
    ({f"{PASS}/dispatch/x": 1}, f"{AT_PASS}.dispatch: unknown key 'x'."),
    ({f"{PASS}/dispatch/workgroupSize": ...}, f"{AT_PASS}.dispatch: the key 'workgroupSize' is missing."),
    ({f"{PASS}/viewAlias": [{"input": "x", "output": "z"}]}, "viewAlias[0].output: 'z' is not allowed here."),
    ({f"{PASS}/bindings/2": "param"}, "'param' is not a binding, a port or an intermediate. Did you mean 'params'?"),
    ({f"{PASS}/bindings/1": "x"}, f"{AT_PASS}.bindings: two bindings are named 'x'."),
    ({f"{PASS}/bindings/0": {"arg": "x", "buffer": "storage"}}, "bindings[0].buffer: 'x' is only an input."),
    ({f"{PASS}/bindings/0": {"arg": "x", "name": "a b"}}, "bindings[0].name: 'a b' is not a name"),
    ({f"{PASS}/bindings/0": {"arg": "x", "length": 0}}, "bindings[0].length: expected a positive integer"),
    ({f"{PASS}/bindings/0": {"arg": "x", "length": "$cuont"}}, "$cuont is not a derive or a type variable. Did you"),
    ({"bindings/params/struct": []}, "bindings.params.struct: a struct has 1 to 256 fields."),
    ({"bindings/params/struct/1/name": "count"}, "bindings.params.struct: two fields are named 'count'."),
    ({"bindings/params/struct/0/type": "u64"}, "bindings.params.struct[0].type: 'u64' is not allowed here."),
    ({"inputs": {f"x{n}": {} for n in range(257)}}, "inputs: there are more ports than the limit of 256."),
    ({"derive": {f"d{n}": 0 for n in range(1025)}}, "derive: there are more names than the limit of 1024."),
    ({"requires": {"features": ["a"] * 65}}, "requires: there are more features than the limit of 64."),
    ({"derive": {"table": [0] * 50_001}}, "manifest.json holds more values than the limit of 50,000."),
    ({"when": [f"{n} > 0" for n in range(8193)]}, "more different names and expressions than the limit of 8192."),
    (
        {
            "bindings/params/struct": [{"name": f"f{n}", "type": "u32"} for n in range(256)],
            "variants/0/passes": VARIANT["passes"] * 128,
        },
        "more passes, bindings and fields than the limit of 32,768.",
    ),
]


@pytest.mark.parametrize("changes, message", FAULTS, ids=[message[-48:] for _, message in FAULTS])
def test_a_fault_is_reported_with_its_place(changes, message):
    with pytest.raises(PackageError) as raised:
        load(changes)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    "text, message",
    [
        ('{\n"a": 1,\n}', "is not valid JSON. .*line [23]"),
        ("", "is not valid JSON"),
        ("\n<!doctype html>", "It is an HTML page"),
        ('{"a": NaN}', "JSON has no NaN"),
        ('{"a": 1, "a": 2}', "the key 'a' appears twice"),
        ("[]", r"expected an object, found \[\]"),
        ("[" * 49, "nests deeper than the limit of 48"),
    ],
)
def test_text_that_is_not_a_manifest(text, message):
    with pytest.raises(PackageError, match=f"^manifest.json.*{message}"):
        read_package({"manifest.json": text})


def test_a_faulty_template_is_reported_with_its_line():
    with pytest.raises(PackageError, match=rf"^{TEMPLATE}:3: "):
        load(template="one\ntwo\n{{ 1 + }}")


@pytest.mark.parametrize("fan_out, text, limit", [(31, "", "includes"), (1, "x" * 900_000, "characters")], ids=range(2))
def test_includes_are_bounded_over_the_whole_package(fan_out, text, limit):
    shaders = {f"{n}.wgsl": '{% include "a.wgsl" %}' * fan_out for n in range(50)}
    passes = [VARIANT["passes"][0] | {"shader": shader} for shader in shaders]
    manifest = json.dumps(starter_json() | {"variants": [{"passes": passes}]})
    parts = {"a.wgsl": '{% include "b.wgsl" %}' * fan_out, "b.wgsl": text}
    with pytest.raises(PackageError, match=f"templates pass the limit of .* {limit}"):
        read_package({"manifest.json": manifest, **shaders, **parts})


def test_brackets_in_strings_and_comments_count_for_nothing():
    package = load({"description": '\\"' + "[" * 99, "$comment": 1, "variants/0/$comment": ["why"]})
    assert package.description.endswith("[")


def test_variants_are_ranked_by_priority_and_then_by_position():
    unnamed = {key: value for key, value in VARIANT.items() if key != "id"}
    package = load({"variants": [unnamed | {"priority": priority} for priority in (0, 5, 0, 5)]})
    assert [variant.id for variant in package.variants] == ["variant_1", "variant_3", "variant_0", "variant_2"]


def test_requirements_merge_by_union_and_maximum():
    shared = {"features": ["a"], "limits": {"m": 4, "n": 1}, "subgroupMinSize": 8}
    own = {"features": ["b", "a"], "limits": {"m": 2, "n": 3}, "subgroupMinSize": 4}
    assert load({"requires": shared, "variants/0/requires": own}).variants[0].requires[:3] == (
        ("a", "b"),
        {"m": 4, "n": 3},
        8,
    )


@pytest.mark.parametrize(
    "item, name, target, scratch, writable",
    [
        ("x", "x", "x", False, False),
        ("y", "y", "y", False, True),
        ("sums", "sums", "sums", True, True),
        ("source", "source", "x", False, False),
        ({"name": "sums", "buffer": "read-only-storage"}, "sums", "sums", True, False),
        ({"name": "sums", "arg": "y"}, "sums", "y", False, True),
        ({"name": "partial", "scratch": "sums"}, "partial", "sums", True, True),
    ],
)
def test_what_a_binding_leaves_unsaid(item, name, target, scratch, writable):
    changes = {"bindings/source": {"arg": "x"}, "variants/0/intermediates": [SCRATCH], f"{PASS}/bindings": [item]}
    [binding] = load(changes).variants[0].body.passes[0].bindings
    assert binding[:4] == (name, target, scratch, writable)


def test_the_digest_follows_the_files_in_use_and_no_others():
    files = {"manifest.json": json.dumps(starter_json()), TEMPLATE: starter_text(TEMPLATE)}
    digest = read_package(files).digest()
    assert read_package(files | {"unused.wgsl": ""}).digest() == digest
    assert read_package(files | {TEMPLATE: files[TEMPLATE] + " "}).digest() != digest
