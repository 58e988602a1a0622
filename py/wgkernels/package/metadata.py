"""A built package's metadata.json, and the digests that it promises."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple

from wgkernels.errors import PackageError
from wgkernels.package.document import decode, parse_json, require_size
from wgkernels.package.model import TEMPLATE_SUFFIXES, Package
from wgkernels.package.reader import MANIFEST, read_package
from wgkernels.package.verify import require_templates

METADATA = "metadata.json"
BUILD_FOLDER = "build/webgpu"
MAX_FILES = 256
MAX_PACKAGE_BYTES = 16 << 20

_SEGMENT = re.compile(r"[A-Za-z0-9._-]+")
_DIGEST = re.compile(r"[A-Za-z0-9+/]{43}=")


class Metadata(NamedTuple):
    op_id: str
    digests: Mapping[str, str]

    @property
    def runtime_files(self) -> list[str]:
        """The files that running the operator takes."""
        return [path for path in self.digests if path == MANIFEST or path.endswith(TEMPLATE_SUFFIXES)]

    def matches(self, path: str, content: bytes) -> bool:
        return file_digest(content) == self.digests[path]


def file_digest(content: bytes) -> str:
    return base64.b64encode(hashlib.sha256(content).digest()).decode()


def is_package_path(path: str) -> bool:
    return all(_SEGMENT.fullmatch(segment) and segment.strip(".") for segment in path.split("/"))


def read_metadata(content: bytes, where: str = METADATA) -> Metadata:
    root = parse_json(where, decode(where, content))
    root["backend"]["type"].choice(("webgpu",))
    spec = root["webgpu"]["manifestSpec"]
    if spec.text() not in ("2.0", "2.1"):
        raise spec.fault(f"the package is written to spec {spec.value:.20}, but only 2.0 and 2.1 are supported.")
    root["digest"]["algorithm"].choice(("sha256",))
    files = root["digest"]["files"]
    if len(files.mapping()) > MAX_FILES:
        raise files.fault(f"there are more files than the limit of {MAX_FILES}.")
    if MANIFEST not in files or METADATA in files:
        raise files.fault(f"it must list {MANIFEST}, and not {METADATA}.")
    for path, digest in files.members():
        if not is_package_path(path):
            raise files.fault(f"{path!r} is not a path inside the package. Use letters, digits, '.', '_' and '-'.")
        if not _DIGEST.fullmatch(digest.text()):
            raise digest.fault("expected a SHA-256 digest in base64.")
    return Metadata(root["name"].text(), files.mapping())


def read_built_package(metadata: Metadata, contents: Mapping[str, bytes]) -> Package:
    """The package that the verified contents of `metadata.runtime_files` make."""
    require_size(metadata.op_id, sum(map(len, contents.values())), MAX_PACKAGE_BYTES)
    package = read_package({path: decode(path, content) for path, content in contents.items()})
    if package.op_id != metadata.op_id:
        raise PackageError(f"{METADATA} names {metadata.op_id!r}, but {MANIFEST} describes {package.op_id!r}.")
    require_templates(package)
    return package
