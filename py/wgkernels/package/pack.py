"""Builds the published form of a package from its sources."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from wgkernels.errors import PackageError
from wgkernels.package.case_files import CASE_FILES, MAX_CASE_FILE_BYTES, parse_case_file
from wgkernels.package.document import decode, parse_json
from wgkernels.package.families import expand_families
from wgkernels.package.folder import SourceFiles, package_folder, read_file
from wgkernels.package.metadata import BUILD_FOLDER, METADATA, file_digest, read_built_package, read_metadata
from wgkernels.package.model import Package, Variant
from wgkernels.package.reader import MANIFEST, read_package
from wgkernels.package.verify import verify

# SPDX's word for a licence that is not stated.
NO_LICENSE = "NOASSERTION"


def pack(folder: Path, *, version: int = 1, license: str = NO_LICENSE) -> dict[str, bytes]:
    """The files of build/webgpu, by path. The same sources give the same bytes, on any system."""
    if package_folder(folder) != folder or (folder / METADATA).exists():
        raise PackageError(f"{folder} holds a built package. Give the folder of its sources.")
    sources = SourceFiles(folder)
    package = verify(read_package(sources))

    texts = {path: sources[path] for template in package.templates.values() for path in template.files}
    texts[MANIFEST] = _expanded_manifest(sources[MANIFEST])
    for name in CASE_FILES:
        if (folder / name).exists():
            texts[name] = decode(name, read_file(folder, name, MAX_CASE_FILE_BYTES), MAX_CASE_FILE_BYTES)
            parse_case_file(name, texts[name])
    files = {path: texts[path].encode() for path in sorted(texts)}
    files[METADATA] = _as_json(_metadata(package, files, version, license)).encode()

    # Loaded as its users will load it, so that nothing is written which they would refuse.
    metadata = read_metadata(files[METADATA])
    read_built_package(metadata, {path: files[path] for path in metadata.runtime_files})
    return files


def write_build(folder: Path, files: Mapping[str, bytes]) -> Path:
    """Writes build/webgpu and gives its path. Of what was there, only the files of the last build are removed."""
    build = folder / BUILD_FOLDER
    stale: set[str] = set()
    with suppress(PackageError):
        stale = read_metadata(read_file(build, METADATA)).digests.keys() - files.keys()
    for path in (*files, *stale):
        if not (build / path).resolve().is_relative_to(build.resolve()):
            raise PackageError(f"{build / path} links to a file outside its package.")
    try:
        for path in stale:
            (build / path).unlink(missing_ok=True)
        for path, content in files.items():
            (build / path).parent.mkdir(parents=True, exist_ok=True)
            (build / path).write_bytes(content)
    except OSError as error:
        raise PackageError(f"{error.filename} cannot be written: {error.strerror}.") from None
    return build


def _expanded_manifest(text: str) -> str:
    manifest = parse_json(MANIFEST, text)
    variants = [variant.value for variant in expand_families(manifest["variants"])]
    return _as_json({**manifest.mapping(), "variants": variants})


def _metadata(package: Package, files: Mapping[str, bytes], version: int, license: str) -> dict[str, object]:
    digests = {path: file_digest(content) for path, content in files.items()}
    build_id = hashlib.sha256(_as_json(digests).encode()).hexdigest()[:7]
    return {
        "name": package.op_id,
        "id": f"_{re.sub('[.-]', '_', package.op_id.lower())}_webgpu_{build_id}",
        "version": version,
        "license": license,
        "backend": {"type": "webgpu"},
        "digest": {"algorithm": "sha256", "files": digests},
        "webgpu": {
            "manifestSpec": "2.1",
            "variants": {variant.id: _templates_of(package, variant) for variant in package.variants},
        },
    }


def _templates_of(package: Package, variant: Variant) -> list[str]:
    return sorted({path for step in variant.body.passes for path in package.templates[step.shader].files})


def _as_json(value: object) -> str:
    try:
        return json.dumps(value, indent=2, allow_nan=False) + "\n"
    except ValueError:
        raise PackageError(f"{MANIFEST} holds a number that is too large for a 64-bit float.") from None
