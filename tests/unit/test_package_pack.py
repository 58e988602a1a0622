"""Packing sources, and loading what was packed."""

import base64
import hashlib
import json

import pytest

from tests.support.first_build import FIRST_BUILD
from tests.support.packages import OP_ID, TEMPLATE, changed, starter_json, starter_text, write_sources
from wgkernels import PackageError, Spec
from wgkernels.package import load_folder
from wgkernels.package.metadata import read_metadata
from wgkernels.package.pack import pack, write_build
from wgkernels.plan import DeviceInfo, Request, make_plan

INCLUDING = {TEMPLATE: '{% include "parts/body.wgsl.jinja" %}'}


@pytest.fixture
def sources(tmp_path):
    return write_sources(tmp_path / OP_ID)


def test_metadata_lists_every_file_and_variant(tmp_path):
    family = {"cases": [{"n": 1}, {"n": 2}], "variants": [starter_json()["variants"][0] | {"id": "by{n}"}]}
    extra = {"../_shared/parts/body.wgsl.jinja": starter_text(TEMPLATE), "../_shared/unused.wgsl": "", "notes.md": ""}
    folder = write_sources(tmp_path / OP_ID, {"variants": [family], "$comment": "why"}, INCLUDING | extra)
    build = write_build(folder, pack(folder, version=3, license="MIT"))

    metadata = json.loads((build / "metadata.json").read_text())
    paths = ["bench.json", TEMPLATE, "manifest.json", "parts/body.wgsl.jinja", "test.json"]
    digests = {path: base64.b64encode(hashlib.sha256((build / path).read_bytes()).digest()).decode() for path in paths}
    assert metadata.pop("id").startswith("_org_example_scale_webgpu_")
    assert metadata == {
        "name": OP_ID,
        "version": 3,
        "license": "MIT",
        "backend": {"type": "webgpu"},
        "digest": {"algorithm": "sha256", "files": digests},
        "webgpu": {"manifestSpec": "2.1", "variants": {f"by{n}": [TEMPLATE, "parts/body.wgsl.jinja"] for n in (1, 2)}},
    }
    manifest = json.loads((build / "manifest.json").read_text())
    assert [variant["id"] for variant in manifest["variants"]] == ["by1", "by2"]
    assert "$comment" not in manifest
    assert [variant.id for variant in load_folder(build).variants] == ["by1", "by2"]


@pytest.mark.parametrize("newline", [b"\r\n", b"\r"])
def test_a_byte_order_mark_and_other_newlines_give_the_same_bytes(sources, newline):
    files = pack(sources)
    write_build(sources, files)
    for file in filter(lambda path: path.is_file(), sources.iterdir()):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", newline))
    assert pack(sources) == files


def test_a_build_of_the_first_release_opens(tmp_path):
    package = load_folder(write_build(tmp_path, FIRST_BUILD))
    (step,) = make_plan(package, Request({"x": Spec(3, "float32")}), DeviceInfo()).passes
    assert step.dispatch == (3, 1, 1) and "x[id.x] * 7;" in step.wgsl


def test_packing_again_removes_only_what_the_last_build_wrote(sources):
    build = write_build(sources, pack(sources))
    (build / "notes.txt").write_text("mine")
    (sources / "bench.json").unlink()
    write_build(sources, pack(sources))
    assert {file.name for file in build.iterdir()} == {
        *("manifest.json", "metadata.json", "test.json", TEMPLATE, "notes.txt")
    }


@pytest.mark.parametrize(
    "changes, files, message",
    [
        ({"when": ["nonsense"]}, {}, "unknown name 'nonsense'"),
        ({}, INCLUDING, f"{TEMPLATE}:1: the package has no file"),
        ({}, {TEMPLATE: '{% include "../secret.wgsl" %}', "../secret.wgsl": ""}, "leaves the package"),
        ({"variants/0/passes/0/shader": "my kernel.wgsl"}, {"my kernel.wgsl": ""}, "'my kernel.wgsl' is not a path"),
        ({}, {"test.json": "{"}, "test.json is not valid JSON"),
        ({}, {TEMPLATE: " " * (4 << 20) + " "}, "has 4,194,305 bytes"),
    ],
)
def test_pack_refuses_what_the_loader_would(tmp_path, changes, files, message):
    with pytest.raises(PackageError, match=message):
        pack(write_sources(tmp_path / OP_ID, changes, files))


def test_a_link_cannot_lead_out_of_a_package(sources):
    (sources / TEMPLATE).rename(sources.parent / "elsewhere.txt")
    (sources / TEMPLATE).symlink_to(sources.parent / "elsewhere.txt")
    with pytest.raises(PackageError, match="links to a file outside its package"):
        load_folder(sources)


def test_a_file_in_another_encoding_is_named(sources):
    (sources / TEMPLATE).write_text(starter_text(TEMPLATE), encoding="utf-16")
    with pytest.raises(PackageError, match=f"{TEMPLATE} is not UTF-8"):
        load_folder(sources)


def test_a_built_package_is_checked_against_its_digests(sources):
    build = write_build(sources, pack(sources))
    (build / TEMPLATE).write_text("changed")
    with pytest.raises(PackageError, match=f"{TEMPLATE} does not match its SHA-256"):
        load_folder(build)
    with pytest.raises(PackageError, match="holds a built package"):
        pack(build)
    assert load_folder(sources).op_id == OP_ID


def test_a_built_package_must_be_the_operator_that_its_metadata_names(sources):
    files = pack(sources)
    files["metadata.json"] = files["metadata.json"].replace(b"example.Scale", b"example.Other")
    with pytest.raises(PackageError, match=r"names 'org\.example\.Other', but manifest\.json describes"):
        load_folder(write_build(sources, files))


DIGEST = "A" * 43 + "="


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"backend/type": "cuda"}, "backend.type: 'cuda' is not allowed"),
        ({"webgpu/manifestSpec": "1.0"}, "written to spec 1.0, but only 2.0 and 2.1"),
        ({"digest/algorithm": "md5"}, "digest.algorithm: 'md5' is not allowed"),
        ({"digest/files/manifest.json": ...}, "it must list manifest.json"),
        ({"digest/files/metadata.json": DIGEST}, "and not metadata.json"),
        ({"digest/files/manifest.json": "ab" * 32}, "expected a SHA-256 digest in base64"),
        ({"digest/files": {f"{n}.wgsl": DIGEST for n in range(257)}}, "more files than the limit of 256"),
        *(
            ({"digest/files": {"manifest.json": DIGEST, path: DIGEST}}, "is not a path inside the package")
            for path in ("../a.wgsl", "/a.wgsl", "a//b.wgsl", "a\\b.wgsl", "%2e%2e/a.wgsl", "a?b.wgsl", "a.wgsl\n")
        ),
    ],
)
def test_faulty_metadata(sources, changes, message):
    metadata = changed(json.loads(pack(sources)["metadata.json"]), changes)
    with pytest.raises(PackageError, match=message):
        read_metadata(json.dumps(metadata).encode())
