"""Write the demo, the examples and Pyodide into a folder, for any static host."""

import argparse
import hashlib
from collections.abc import Mapping
from pathlib import Path

from wgkernels.cli.errors import CommandError
from wgkernels.cli.site import PYODIDE_PACKAGES, site_files
from wgkernels.wording import byte_size

# In the format of sha256sum. It tells the files that an earlier run wrote from the user's own.
_RECORD = "wgkernels-site.sha256"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where to write; your own files there are kept")
    parser.add_argument(
        "--packages",
        default=PYODIDE_PACKAGES,
        metavar="URL",
        help="the folder that holds Pyodide's other packages, such as SciPy (default: its CDN)",
    )


def execute(options: argparse.Namespace) -> int:
    folder: Path = options.folder
    files = site_files(options.packages)
    record = "".join(f"{_record_line(name, data)}\n" for name, data in files.items())
    try:
        _refuse_to_overwrite(folder, files)
        for name, data in {**files, _RECORD: record.encode()}.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except OSError as error:
        raise CommandError(f"Cannot write the site into {folder}: {error}") from error
    print(f"Wrote {len(files)} files, {byte_size(sum(map(len, files.values())))}, into {folder}.")
    return 0


def _refuse_to_overwrite(folder: Path, files: Mapping[str, bytes]) -> None:
    record = folder / _RECORD
    written = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    for name, data in files.items():
        if (path := folder / name).exists():
            present = path.read_bytes()
            if present != data and _record_line(name, present) not in written:
                raise CommandError(f"{path} is your own, or was edited. Move it, or choose another folder.")


def _record_line(name: str, data: bytes) -> str:
    return f"{hashlib.sha256(data).hexdigest()}  {name}"
