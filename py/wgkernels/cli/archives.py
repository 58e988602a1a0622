"""Zip archives and wheels, made in memory from the files at hand."""

import base64
import csv
import hashlib
import importlib.metadata
import io
import os
import tomllib
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from wgkernels import resources
from wgkernels.cli.errors import CommandError


def read_trees(paths: Mapping[str, Path]) -> dict[str, bytes]:
    """Read files and folders into archive members, each under the name given. A folder's own name ends in "/"."""
    try:
        return {member: data for name, path in paths.items() for member, data in _read_tree(name, path, ())}
    except OSError as error:
        raise CommandError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _read_tree(name: str, path: Path, above: tuple[Path, ...]) -> Iterator[tuple[str, bytes]]:
    if not path.is_dir():
        yield name, path.read_bytes()
        return
    folder = path.resolve()
    if folder in above:
        raise CommandError(f"{path} is a link to a folder that holds it.")
    yield f"{name}/", b""
    for child in sorted(os.scandir(path), key=lambda entry: entry.name):
        # Bytecode is for another Python; a socket or a dangling link has nothing to read.
        if child.name != "__pycache__" and (child.is_file() or child.is_dir()):
            yield from _read_tree(f"{name}/{child.name}", Path(child), (*above, folder))


def zip_bytes(members: Mapping[str, bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def pure_wheel(name: str, version: str, members: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The file name and bytes of a pure wheel of `members`, among which is the METADATA file."""
    info = f"{name}-{version}.dist-info"
    files = {member: data for member, data in members.items() if not member.endswith(("/", f"{info}/RECORD"))}
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: wgkernels\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

    record = io.StringIO()
    rows = [(member, f"sha256={_digest(data)}", len(data)) for member, data in files.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    files[f"{info}/RECORD"] = record.getvalue().encode()
    return f"{name}-{version}-py3-none-any.whl", zip_bytes(files)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def own_wheel() -> tuple[str, bytes]:
    """A wheel of the wgkernels that is running, so that an edit takes effect with no build step."""
    version, requirements = _own_metadata()
    kernels = resources.kernels_folder()
    members = read_trees({"wgkernels": resources.PACKAGE, "wgkernels/kernels": kernels, "wgkernels/web": resources.WEB})
    metadata = ["Metadata-Version: 2.1", "Name: wgkernels", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in requirements]
    members[f"wgkernels-{version}.dist-info/METADATA"] = "\n".join([*metadata, ""]).encode()
    return pure_wheel("wgkernels", version, members)


def _own_metadata() -> tuple[str, list[str]]:
    if resources.CHECKOUT is None:
        installed = importlib.metadata.distribution("wgkernels")
        return installed.version, installed.requires or []
    project = tomllib.loads((resources.CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return project["version"], project["dependencies"]
