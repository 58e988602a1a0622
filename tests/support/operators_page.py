"""Writes docs/operators.md, from the manifests and from the tally of ONNX's node cases that is kept beside this file.

Usage: python -m tests.support.operators_page [RESULTS]
For a new tally, give the RESULTS that `pytest --node-results=RESULTS` wrote.
Run the node cases on an adapter that has f16, or those that need it count as failed.
"""

import json
import sys
import textwrap
from pathlib import Path

import numpy as np

from tests.support.onnx_cases import has_only, sole_operator
from wgkernels.onnx.expansions import MADE_OF_OTHERS
from wgkernels.onnx.model.graph import CONTROL
from wgkernels.onnx.nodes.einsum import EINSUM
from wgkernels.onnx.nodes.folding import MEASURES
from wgkernels.onnx.nodes.views import VIEWS
from wgkernels.package import builtin_ids, load_builtin

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
TALLY = Path(__file__).with_name("operators_tally.json")

SESSION_ONLY = sorted({*VIEWS, *MEASURES, *CONTROL, *MADE_OF_OTHERS, "ai.onnx.Constant", EINSUM})
NOT_RUN = "It was not run."

# ONNX has cases for these, but Hugging Face's webgpu-kernels has no package.
OUTSIDE_THE_COUNT = """
    Adagrad Adam ArrayFeatureExtractor Bernoulli Binarizer CenterCropPad DequantizePacked Det Expm1 FlexAttention GeGLU
    GroupedMatMul ImageDecoder Log1p LogCumSumExp MelWeightMatrix Momentum NegativeLogLikelihoodLoss OptionalGetElement
    OptionalHasElement Pack SoftmaxCrossEntropyLoss TfIdfVectorizer TreeEnsemble Unpack
"""

# Of the 221 operators that webgpu-kernels has, all that are not here. Each is of com.microsoft.
UPSTREAM_ONLY = """
    DecoderMaskedMultiHeadAttention EngramGate GatedDeltaNet GatedRMSNorm GatedRelativePositionBias GemmaRotaryEmbedding
    LinearAttentionGate MRotaryEmbedding MatMulBnb4 MatMulNBitsMlp MatMulNBitsQkv MoE NGramHashMapping PackedAttention
    PackedMultiHeadAttention PagedAttention QMoE SparseAttention VarlenCausalConvWithState
"""

INTRODUCTION = """\
# Operators

<!-- Written by `python -m tests.support.operators_page`. -->

{summary}

Call one with `await wk.get_kernel(name)`, or [run a model](onnx.md) that has it. In the tables, `?` marks an optional
port, and an attribute has its default after `=`. A name that is both an input and an attribute decides a shape, so its
value comes from the host. The dtypes are those of the first input.
"""


def make_tally(results):
    """For each operator that has cases: how many, and the reason for each that did not pass."""
    import onnx
    from onnx.backend.test.case.node import collect_testcases

    operators = {}
    with np.errstate(all="ignore"):
        cases = collect_testcases()
    for case in cases:
        if (op_type := sole_operator(case.model)) and has_only(case.model):
            entry = operators.setdefault(op_type, {"cases": 0, "failures": {}})
            entry["cases"] += 1
            if reason := results.get(op_type, {}).get(case.name, NOT_RUN):
                entry["failures"][case.name] = reason
    for op_type in operators.keys() - results.keys():
        operators[op_type]["failures"] = None
    return {"onnx": onnx.__version__, "operators": dict(sorted(operators.items()))}


def passed(entry):
    return 0 if entry["failures"] is None else entry["cases"] - len(entry["failures"])


def render(tally):
    entries = {f"ai.onnx.{op_type}": entry for op_type, entry in tally["operators"].items()}
    outside = {f"ai.onnx.{op_type}" for op_type in OUTSIDE_THE_COUNT.split()}
    counted = {op_id: entry for op_id, entry in entries.items() if op_id not in outside}
    op_ids = [op_id for op_id in builtin_ids() if op_id not in SESSION_ONLY]
    sections = [INTRODUCTION.format(summary=summary(op_ids, entries, counted, tally["onnx"]))]
    for domain in sorted({op_id.rpartition(".")[0] for op_id in op_ids}):
        members = sorted(op_id for op_id in op_ids if op_id.rpartition(".")[0] == domain)
        sections += [f"## {domain}\n", operator_table(members, entries)]
    sections += ["## In a model only\n", paragraph(session_only(entries))]
    sections += ["## Cases that fail\n", failure_table(entries)]
    sections += ["## Missing\n", *map(paragraph, missing())]
    return "\n".join(sections)


def summary(op_ids, entries, counted, version):
    standard = [op_id for op_id in op_ids if not op_id.startswith("wgkernels.")]
    with_cases = [entries[op_id] for op_id in standard if op_id in entries]
    whole = sum(passed(entry) == entry["cases"] for entry in with_cases)
    without_cases = len(standard) - len(with_cases)
    return paragraph(
        f"Of {len(standard)} built-in operators of ONNX and ONNX Runtime, **{whole + without_cases} pass all their "
        f"tests**. {whole} of those pass every node case that ONNX has for them, and {without_cases} have none and "
        "are checked against NumPy or onnxruntime. "
        f"**{sum(map(passed, counted.values()))} of {sum(entry['cases'] for entry in counted.values())} node cases "
        f"pass**, at ONNX's tolerances. Those are the single-node cases in onnx {version} whose dtypes a `Tensor` has, "
        "and whose operator Hugging Face's webgpu-kernels has."
    ).rstrip()


def operator_table(op_ids, entries):
    rows = []
    for package in map(load_builtin, op_ids):
        attributes = (
            name if attribute.default is None else f"{name}={short(attribute.default)}"
            for name, attribute in package.attributes.items()
        )
        call = (
            f"`{ports(package.inputs)}` → `{ports(package.outputs)}`"
            if package.inputs
            else f"→ `{ports(package.outputs)}`"
        )
        first = next(iter(package.inputs.values() or package.outputs.values()))
        dtypes = " ".join(package.allowed_dtypes(first) or ["any"]).replace("float", "f").replace("uint", "u")
        name = package.op_id.rpartition(".")[2]
        cases = score(entries[package.op_id]) if package.op_id in entries else ""
        settings = " ".join(f"`{attribute}`" for attribute in attributes)
        rows.append([name, f"{call} {settings}".strip(), dtypes.replace("int", "i"), cases, plain(package.description)])
    return table(["operator", "ports and attributes", "dtypes", "cases", "meaning"], rows)


def ports(by_name):
    return ", ".join(name + "?" * port.optional for name, port in by_name.items())


def short(value):
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def score(entry):
    return f"{passed(entry)}/{entry['cases']}"


def session_only(entries):
    names = [
        op_id.removeprefix("ai.onnx.") + (f" ({score(entries[op_id])})" if op_id in entries else "")
        for op_id in SESSION_ONLY
    ]
    return (
        f"A session runs these with no kernel of their own, so they are not counted as operators: {', '.join(names)}."
    )


def failure_table(entries):
    by_reason = {}
    for entry in entries.values():
        for case, reason in (entry["failures"] or {}).items():
            by_reason.setdefault(reason, []).append(f"`{case}`")
    return table(["cases", "reason"], [[", ".join(cases), plain(reason)] for reason, cases in by_reason.items()])


def missing():
    from onnx.defs import get_all_schemas

    present = {*builtin_ids(), *SESSION_ONLY}
    contrib = [name for name in UPSTREAM_ONLY.split() if f"com.microsoft.{name}" not in present]
    yield (
        f"Of the 221 operators in Hugging Face's webgpu-kernels, these {len(contrib)} are not built in, all of "
        f"com.microsoft: {', '.join(contrib)}."
    )
    own = {schema.name for schema in get_all_schemas() if not schema.domain and f"ai.onnx.{schema.name}" not in present}
    yield f"Of ONNX's own: {', '.join(sorted(own))}, and its domains for machine learning, training and previews."


def plain(text):
    """Text that Markdown shows as it is, on one line."""
    return " ".join(text.split()).translate({ord(mark): f"\\{mark}" for mark in "|*<"})


def paragraph(text):
    return textwrap.fill(text, 120, break_on_hyphens=False) + "\n"


def table(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:], ""])


def main(results_path=None):
    if results_path:
        tally = make_tally(json.loads(Path(results_path).read_text("utf-8")))
        TALLY.write_text(json.dumps(tally, indent=2) + "\n", "utf-8")
    PAGE.write_text(render(json.loads(TALLY.read_text("utf-8"))), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
