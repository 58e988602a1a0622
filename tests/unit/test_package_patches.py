import pytest

from wgkernels import PackageError
from wgkernels.package import load_builtin
from wgkernels.package.folder import SourceFiles, builtin_folder
from wgkernels.package.patches import merge


def test_objects_merge_and_null_removes():
    base = {"kept": None, "gone": 1, "inner": {"a": 1, "b": 2}, "list": [1, 2]}
    patch = {"gone": None, "inner": {"b": 3}, "list": [4]}
    assert merge(base, patch) == {"kept": None, "inner": {"a": 1, "b": 3}, "list": [4]}
    assert base["inner"] == {"a": 1, "b": 2}


def test_a_new_key_goes_before_the_next_known_one():
    merged = merge({"a": 0, "b": 0, "c": 0}, {"x": 1, "y": 1, "b": 1, "z": 1})
    assert list(merged) == ["a", "x", "y", "b", "c", "z"]


def test_an_object_may_replace_the_old_one():
    merged = merge({"ports": {"a": 0, "b": 0, "c": 0}}, {"ports": {"$replace": True, "b": 1, "a": 1}})
    assert list(merged["ports"].items()) == [("b", 1), ("a", 1)]


def test_an_object_patches_a_list_by_id_name_or_position():
    base = [{"id": "first", "n": 1}, {"name": "second"}, "third"]
    patch = {"first": {"n": 2}, "second": None, "2": "changed", "another": "last"}
    assert merge(base, patch) == [{"id": "first", "n": 2}, "changed", "last"]


def test_removing_what_is_not_there_is_a_mistake():
    with pytest.raises(PackageError, match="removes 'typo'"):
        merge({"a": 1}, {"typo": None})


def test_a_patch_has_its_own_name_and_the_nearest_templates():
    assert load_builtin("com.microsoft.FusedMatMul").op_id == "com.microsoft.FusedMatMul"
    files = SourceFiles(builtin_folder("com.microsoft.FusedMatMul"))
    for template, owner in [("operands.wgsl.jinja", "MatMul"), ("finish.wgsl.jinja", "com.microsoft.FusedGemm")]:
        assert files[template] == (builtin_folder(owner) / template).read_text(encoding="utf-8")
