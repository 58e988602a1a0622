"""A small package for tests to load, change and break."""

import json

from wgkernels import resources
from wgkernels.package import read_package, verify

STARTER = resources.PACKAGE / "cli" / "starter"
OP_ID = "org.example.Scale"
TEMPLATE = "main.wgsl.jinja"


def starter_text(name):
    return (STARTER / name).read_text(encoding="utf-8")


def starter_json(name="manifest.json"):
    return json.loads(starter_text(name))


def changed(document, changes):
    """`changes` maps paths such as "variants/0/id" to new values. `...` deletes a key."""
    for path, value in changes.items():
        *parents, last = [int(step) if step.isdecimal() else step for step in path.split("/")]
        owner = document
        for step in parents:
            owner = owner[step]
        if value is ...:
            del owner[last]
        else:
            owner[last] = value
    return document


def load(changes=None, template=None):
    manifest = json.dumps(changed(starter_json(), changes or {}))
    return verify(read_package({"manifest.json": manifest, TEMPLATE: template or starter_text(TEMPLATE)}))


def write_sources(folder, changes=None, files=None):
    """The starter package in `folder`, with `changes` to its manifest, and `files` added or replaced."""
    texts = {file.name: starter_text(file.name) for file in STARTER.iterdir()}
    texts["manifest.json"] = json.dumps(changed(starter_json(), changes or {}), indent=2)
    for path, text in (texts | (files or {})).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
    return folder
