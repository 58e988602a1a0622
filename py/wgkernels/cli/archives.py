"""Zip archives and wheels, made in memory from the files at hand."""

import base64
import csv
import hashlib
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path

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


def zip_bytes(members: Mapping[str, bytes], compression: int = zipfile.ZIP_STORED) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        add_members(archive, members, compression)
    return buffer.getvalue()


def add_members(archive: zipfile.ZipFile, members: Mapping[str, bytes], compression: int) -> None:
    """They bear no date, so the same files make the same archive, which a browser may still have."""
    for name, data in members.items():
        archive.writestr(zipfile.ZipInfo(name), data, compression)


def pure_wheel(name: str, version: str, members: Mapping[str, bytes]) -> tuple[str, bytes]:
    """The file name and bytes of a pure wheel of `members`, among which is the METADATA file."""
    info = f"{name}-{version}.dist-info"
    files = {member: data for member, data in members.items() if not member.endswith(("/", f"{info}/RECORD"))}
    files[f"{info}/WHEEL"] = b"Wheel-Version: 1.0\nGenerator: wgkernels\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

    record = io.StringIO()
    rows = [(member, f"sha256={_digest(data)}", len(data)) for member, data in files.items()]
    csv.writer(record).writerows([*rows, (f"{info}/RECORD", "", "")])
    files[f"{info}/RECORD"] = record.getvalue().encode()
    return f"{name}-{version}-py3-none-any.whl", zip_bytes(files, zipfile.ZIP_DEFLATED)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
