"""docs/limits.md states every limit, with the figure that the code has, and quotes messages that the code has."""

import re
from importlib import import_module

import pytest

from wgkernels import CallError, Spec
from wgkernels.package import load_builtin
from wgkernels.plan import DeviceInfo, Request, make_plan
from wgkernels.resources import CHECKOUT, PACKAGE

PAGE = (CHECKOUT / "docs" / "limits.md").read_text("utf-8")
ROWS = re.findall(r"^\| (.+) \| ([\d,]+)( MiB)? \|$", PAGE, re.MULTILINE)
STATED = {what: int(figure.replace(",", "")) * (2**20 if unit else 1) for what, figure, unit in ROWS}

BROADCAST_RANK = "Dimensions over which an elementwise operator broadcasts"
CONSTANTS = {
    "Elements in a tensor": "plan.device_info.MAX_ELEMENTS",
    "Dimensions of a tensor": "plan.spec.MAX_RANK",
    "Items in a list attribute": "plan.settings.MAX_SETTING_ITEMS",
    "Workgroups on one axis of a dispatch": "plan.device_info.DISPATCH_FOLD_WIDTH",
    "Threads in a folded dispatch, with its overshoot": "plan.dispatch.MAX_THREADS",
    "Iterations of one repeat group": "plan.expansion.MAX_REPEATS",
    "Pooled bytes": "gpu.pool.MAX_POOLED_BYTES",
    "Pooled buffers": "gpu.pool.MAX_POOLED_BUFFERS",
    "Kept tables and repacked constants": "gpu.runtime.MAX_KEPT_BYTES",
    "Planned calls": "gpu.runtime.MAX_LAUNCHES",
    "Families of calls that differ only in numbers": "gpu.runtime.MAX_FAMILIES",
    "Plans in a family": "gpu.family.MAX_RECIPES",
    "Compiled shaders, besides those of planned calls": "gpu.compiler.MAX_PIPELINES",
    "Planned fills, copies and conversions": "gpu.runtime.MAX_UTILITY_LAUNCHES",
    "Packages whose broken variants are remembered": "gpu.runtime.MAX_BROKEN_PACKAGES",
    "Tuned calls that an adapter's record keeps": "gpu.winners.MAX_WINNERS",
    "Characters of rendered shaders, over all devices": "plan.shader.MAX_CACHED_CHARACTERS",
    "Load at which queued work is submitted": "gpu.batch.MAX_BATCH_LOAD",
    "Bytes in a downloaded model, without its external data": "onnx.loading.source.MAX_FILE_BYTES",
    "External data in Python's heap at once; more is streamed": "onnx.loading.external.MAX_BYTES_AT_HAND",
    "Nesting of a model's own functions": "onnx.model.inlining.MAX_CALL_DEPTH",
    "Nodes and calls that those functions come to": "onnx.model.inlining.MAX_INLINED_NODES",
    "Nesting of branches and loops": "onnx.model.reading.MAX_GRAPH_DEPTH",
    "Elements in a value that decides a shape": "onnx.nodes.folding.MAX_HOST_ELEMENTS",
    "Lists of outputs that a session keeps programs for": "onnx.session.MAX_OUTPUT_SETS",
    "Ranks and dtypes of input that one computation keeps programs for": "graph.function.MAX_STRUCTURES",
    "Programs for each of those": "graph.function.MAX_PROGRAMS",
    "Combinations of plans that a program keeps bound": "graph.program.MAX_LINKS",
    "Sets of shapes whose numbers a computation keeps": "graph.function.MAX_INSTANCES",
    "Files in a build": "package.metadata.MAX_FILES",
    "Manifest and templates together": "package.metadata.MAX_PACKAGE_BYTES",
    "A manifest, a template or `metadata.json`": "package.document.MAX_FILE_BYTES",
    "Levels of JSON": "package.document.MAX_JSON_DEPTH",
    "Values in a manifest": "package.document.MAX_JSON_VALUES",
    "Names in one table, such as `derive`": "package.document.MAX_NAMES",
    "Inputs, or outputs": "package.contract.MAX_PORTS",
    "Variants": "package.families.MAX_VARIANTS",
    "Expanded families": "package.families.MAX_EXPANDED_SIZE",
    "Different names and expressions in a manifest": "package.variants.MAX_STRINGS",
    "Passes, bindings and uniform fields in all variants": "package.variants.MAX_PARTS",
    "Entries in one list of `requires`": "package.variants.MAX_REQUIREMENTS",
    "Bindings in a pass": "package.bindings.MAX_BINDINGS",
    "Fields in a struct": "package.bindings.MAX_FIELDS",
    "Includes in all templates": "package.inclusion.MAX_INCLUDES",
    "Characters in all templates, with their includes": "package.inclusion.MAX_CHARACTERS",
    "`test.json` or `bench.json`": "package.case_files.MAX_CASE_FILE_BYTES",
    "Values in `test.json` or `bench.json`": "package.case_files.MAX_CASE_FILE_VALUES",
    "Characters in an expression, or in a template with its includes": "jinja.limits.MAX_SOURCE_LENGTH",
    "Tokens in the same": "jinja.limits.MAX_TOKENS",
    "Tokens in a row with no comma": "jinja.limits.MAX_CHAIN_TOKENS",
    "Includes in one template": "jinja.limits.MAX_INCLUDES",
    "Nesting of brackets, blocks, includes or values": "jinja.limits.MAX_NESTING",
    "Operators applied one upon another": "jinja.limits.MAX_EXPRESSION_DEPTH",
    "Nesting of macro calls": "jinja.limits.MAX_MACRO_DEPTH",
    "Items in a list": "jinja.limits.MAX_LIST_LENGTH",
    "Characters in a string or a rendered template": "jinja.limits.MAX_TEXT_LENGTH",
    "Steps to plan one call": "jinja.limits.MAX_STEPS",
    "Further steps for each pass": "plan.budget.EXTRA_STEPS_PER_PASS",
    "Further steps for all passes": "plan.budget.MAX_EXTRA_STEPS",
}


def value_of(constant):
    module, _, name = constant.rpartition(".")
    return getattr(import_module(f"wgkernels.{module}"), name)


def test_each_figure_is_the_codes():
    stated = {what: figure for what, figure in STATED.items() if what != BROADCAST_RANK}
    assert stated == {what: value_of(constant) for what, constant in CONSTANTS.items()}


def test_broadcasting_stops_at_the_rank_stated():
    def plan(rank):
        a, b = (Spec([1 + (axis + shift) % 2 for axis in range(rank)], "float32") for shift in (0, 1))
        return make_plan(load_builtin("Add"), Request({"A": a, "B": b}), DeviceInfo())

    assert plan(STATED[BROADCAST_RANK]).passes
    with pytest.raises(CallError, match="at most 8 axes"):
        plan(STATED[BROADCAST_RANK] + 1)


def test_no_limit_is_left_out():
    files = [PACKAGE / "jinja" / "limits.py"]
    files += [file for layer in ("package", "plan", "browser", "onnx") for file in (PACKAGE / layer).glob("*.py")]
    defined = {
        f"{file.parent.name}.{file.stem}.{name}"
        for file in files
        for name in re.findall(r"^(MAX_\w+) =", file.read_text("utf-8"), re.MULTILINE)
    }
    assert defined - set(CONSTANTS.values()) == set()


def test_each_quoted_message_is_the_codes():
    source = "".join(file.read_text("utf-8") for file in PACKAGE.rglob("*.py"))
    cells = re.findall(r"^\| (`[^|]+`) \| [A-Z]", PAGE, re.MULTILINE)
    phrases = [phrase for cell in cells for phrase in re.findall(r"`(.+?)`", cell)]
    assert phrases and [phrase for phrase in phrases if phrase not in source] == []
