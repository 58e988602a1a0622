"""Reads a whole package from the texts of its files."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cache, partial

from wgkernels.jinja import Template
from wgkernels.package import contract
from wgkernels.package.derives import read_clauses, read_derives
from wgkernels.package.document import Node, parse_json
from wgkernels.package.inclusion import files_behind
from wgkernels.package.model import Package, Variant
from wgkernels.package.variants import read_variants

MANIFEST = "manifest.json"
OP_ID = re.compile(r"[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+")

_MANIFEST_KEYS = (
    *("domain", "name", "inputs", "outputs", "args", "attributes", "attributeConstraints", "typeConstraints"),
    *("tunables", "derive", "when", "requires", "bindings", "variants"),
    *("sinceVersion", "conformance", "onnx", "$schema"),
)


def read_package(files: Mapping[str, str], *, is_builtin: bool = False) -> Package:
    """Checks the manifest's structure. Expressions and templates are parsed at first use, or by `verify`.

    `files` may hold more than the package needs, and may lack templates, without which it can still select a variant.
    """
    manifest = parse_json(MANIFEST, files[MANIFEST])
    constraints = contract.read_type_constraints(manifest)
    inputs = contract.read_ports(manifest.get("inputs", {}), constraints, are_inputs=True)
    outputs = contract.read_ports(manifest.only(_MANIFEST_KEYS)["outputs"], constraints, are_inputs=False)
    if not outputs:
        raise manifest["outputs"].fault("at least one output is needed.")
    variants = read_variants(manifest, inputs, outputs, constraints, is_builtin=is_builtin)
    templates = _find_templates(variants, files)
    op_id, digest = _read_op_id(manifest), cache(partial(_digest, files, templates))
    return Package(
        op_id=op_id,
        key=op_id if is_builtin else digest(),
        digest=digest,
        description=manifest.get("description", "").text(),
        inputs=inputs,
        outputs=outputs,
        args=contract.read_args(manifest),
        attributes=contract.read_attributes(manifest),
        type_constraints=constraints,
        tunables=contract.read_tunables(manifest),
        derive=read_derives(manifest, constraints),
        when=read_clauses(manifest, "when"),
        variants=variants,
        templates=templates,
        onnx=manifest.get("onnx", {}).value,
        is_builtin=is_builtin,
    )


def _read_op_id(manifest: Node) -> str:
    op_id = f"{manifest.get('domain', 'ai.onnx').text()}.{manifest['name'].text()}"
    if not OP_ID.fullmatch(op_id):
        raise manifest.fault(
            f"domain and name make {op_id!r}, but an op id has only letters, digits, '_', '-' and '.'."
        )
    return op_id


def _find_templates(variants: tuple[Variant, ...], files: Mapping[str, str]) -> dict[str, Template]:
    shaders = {shader for variant in variants for shader in variant.shaders}
    return {shader: Template(shader, files) for shader in sorted(shaders) if shader in files}


def _digest(files: Mapping[str, str], templates: Mapping[str, Template]) -> str:
    used = sorted({MANIFEST, *files_behind(templates, files)})
    return hashlib.sha256(json.dumps({path: files[path] for path in used}).encode()).hexdigest()
