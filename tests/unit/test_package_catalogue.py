"""A member of a built-in family is an ordinary package, once its row is filled in."""

import json

import pytest

from wgkernels import PackageError
from wgkernels.package import builtin_ids, catalogue, load_folder
from wgkernels.package.case_files import read_case_file
from wgkernels.package.folder import SourceFiles, builtin_folder
from wgkernels.package.pack import pack, write_build

PATTERN = {
    "description": "{name} of {domain}.",
    "inputs": {"{x}": {"dtype": "float32"}},
    "outputs": {"Y": {"dtype": "float32", "shape": "shapes.{x}"}},
    "attributes": "{attributes}",
    "when": ["{when}", "true"],
    "variants": [
        {
            "cases": [{"width": 1}, {"width": 4}],
            "variants": [
                {"id": "by{width}", "passes": [{"shader": "main.wgsl", "bindings": ["{x}", "Y"], "dispatch": {"x": 1}}]}
            ],
        }
    ],
}
TABLE = {
    "$comment": "Not an operator.",
    "$defaults": {"x": "X", "attributes": None, "when": []},
    "org.example.Plain": {},
    "ai.onnx.Fancy": {"x": "input", "attributes": {"alpha": {"default": 2}}, "when": ["ranks.{x} > 0"]},
    "ai.onnx.Fancier": {"$extends": "ai.onnx.Fancy", "x": "data"},
}


@pytest.fixture(autouse=True)
def families(tmp_path, monkeypatch):
    home = tmp_path.resolve() / "_families"
    for path, text in {
        "good/manifest.json": json.dumps(PATTERN),
        "good/ops.json": json.dumps(TABLE),
        "good/main.wgsl": "// A shader.",
        "unused/manifest.json": "Loading a member of another family must not parse this.",
        "unused/ops.json": '{"org.example.Unused": {}}',
    }.items():
        (home / path).parent.mkdir(parents=True, exist_ok=True)
        (home / path).write_text(text)
    monkeypatch.setattr(catalogue, "FAMILIES", home)
    catalogue.member_folders.cache_clear()
    yield
    catalogue.member_folders.cache_clear()


def manifest_of(name):
    return json.loads(SourceFiles(builtin_folder(name))["manifest.json"])


def test_members_are_listed_beside_the_packages_with_folders():
    assert {"ai.onnx.DFT", "ai.onnx.Fancy", "org.example.Plain", "org.example.Unused"} <= set(builtin_ids())
    assert not [op_id for op_id in builtin_ids() if op_id.startswith("$")]


def test_a_row_overrides_the_defaults_and_may_use_its_own_keys():
    plain, fancy = manifest_of("org.example.Plain"), manifest_of("Fancy")
    assert (plain["description"], list(plain["inputs"]), plain["when"]) == ("Plain of org.example.", ["X"], ["true"])
    assert "attributes" not in plain
    assert (fancy["when"], fancy["attributes"]) == (["ranks.input > 0", "true"], {"alpha": {"default": 2}})


def test_a_row_may_extend_another():
    fancier = manifest_of("Fancier")
    assert (fancier["name"], fancier["when"][0]) == ("Fancier", "ranks.data > 0")


def test_a_member_packs_into_the_published_form(tmp_path):
    built = load_folder(write_build(tmp_path, pack(builtin_folder("Fancy"))))
    assert built.op_id == "ai.onnx.Fancy"
    assert [variant.id for variant in built.variants] == ["by1", "by4"]


def test_a_member_says_that_it_has_no_cases():
    with pytest.raises(PackageError, match=r"ai\.onnx\.Fancy has no test\.json"):
        read_case_file(builtin_folder("Fancy"), "test.json")
