"""Start a kernel package: a folder of sources that passes its test."""

import argparse
import json
from pathlib import Path

from wgkernels import resources
from wgkernels.cli.errors import CommandError
from wgkernels.package.reader import OP_ID

_STARTER = resources.PACKAGE / "cli" / "starter"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("op_id", metavar="OP_ID", help="a domain and a name, such as org.example.Scale")
    parser.add_argument("--json", action="store_true", help="print the folder and its files as JSON")


def execute(options: argparse.Namespace) -> int:
    op_id: str = options.op_id
    if not OP_ID.fullmatch(op_id):
        raise CommandError(f"{op_id!r} is not an op id. Write a domain and a name, such as org.example.Scale.")
    domain, _, name = op_id.rpartition(".")
    folder, starters = Path(op_id), sorted(_STARTER.iterdir())
    try:
        folder.mkdir()
        for starter in starters:
            text = starter.read_text(encoding="utf-8")
            text = text.replace('"domain": "org.example"', f'"domain": "{domain}"')
            text = text.replace('"name": "Scale"', f'"name": "{name}"')
            (folder / starter.name).write_text(text, encoding="utf-8")
    except FileExistsError:
        raise CommandError(f"{folder} exists already, and is left as it is.") from None
    except OSError as error:
        raise CommandError(f"Cannot write {error.filename}: {error.strerror}.") from None

    if options.json:
        print(json.dumps({"op_id": op_id, "folder": str(folder), "files": [file.name for file in starters]}, indent=2))
    else:
        print(f"Created {folder}. Next: wgkernels test {folder}")
    return 0
