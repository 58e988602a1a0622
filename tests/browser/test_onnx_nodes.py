"""ONNX's own node cases, through InferenceSession. `-k Relu` picks an operator."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import wgkernels as wk
from tests.support.onnx_cases import has_only, node_cases
from wgkernels.dtypes import DTYPES
from wgkernels.onnx.expansions import MADE_OF_OTHERS
from wgkernels.onnx.model.graph import CONTROL
from wgkernels.onnx.nodes.folding import MEASURES
from wgkernels.onnx.nodes.views import VIEWS

OP_IDS = sorted({*wk.list_kernels(), *VIEWS, *MEASURES, *MADE_OF_OTHERS, *CONTROL, "ai.onnx.Constant"})
OP_TYPES = [op_id.removeprefix("ai.onnx.") for op_id in OP_IDS if op_id.startswith("ai.onnx.")]

# For each case that cannot pass, the reason.
EXCUSES = {
    name: group["reason"]
    for group in tomllib.loads(Path(__file__).with_name("onnx_node_failures.toml").read_text("utf-8"))["failures"]
    for name in group["cases"]
}


@pytest.fixture(scope="module")
def outcomes(request):
    """By operator and case: None for a pass, or else the reason."""
    outcomes = {}
    yield outcomes
    if path := request.config.getoption("node_results"):
        path.write_text(json.dumps(outcomes, indent=1), "utf-8")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize("op_type", OP_TYPES)
def test_node_cases(gpu, op_type, outcomes):
    cases = runnable_cases(op_type, gpu.features)
    results = gpu.call(run_models, [(case.model.SerializeToString(), case.feeds) for case in cases])
    faults = {case.name: fault(case, result) for case, result in zip(cases, results, strict=True)}
    outcomes[op_type] = {name: text and EXCUSES.get(name, text) for name, text in faults.items()}

    unexpected = [f"{name}: {text}" for name, text in faults.items() if text and name not in EXCUSES]
    if unexpected:
        pytest.fail("\n".join([f"{len(unexpected)} of {len(cases)} cases failed.", *unexpected]), pytrace=False)


def runnable_cases(op_type, features):
    dtypes = DTYPES.keys() - (set() if "shader-f16" in features else {"float16"})
    try:
        cases = node_cases(op_type)
    except LookupError as error:
        pytest.skip(str(error))
    return [case for case in cases if has_only(case.model, dtypes, in_containers=True)]


async def run_models(device, jobs):
    results = []
    for model, feeds in jobs:
        try:
            session = await wk.InferenceSession.create(model, device=device)
            results.append(await session.run(None, feeds))
        except wk.KernelError as error:
            results.append(f"{type(error).__name__}: {error}")
    return results


def tensors_in(value):
    if isinstance(value, list):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [] if value is None else [value]


def fault(case, result):
    if isinstance(result, str):
        return result
    for got, want in zip(tensors_in(result), tensors_in(case.outputs), strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            return f"got {got.dtype}{list(got.shape)} for {want.dtype}{list(want.shape)}"
        if want.dtype.kind == "f":
            right = np.isclose(got.astype(float), want.astype(float), case.rtol, case.atol, equal_nan=True)
        else:
            right = got == want
        if not right.all():
            return f"{np.sum(~right)} of {want.size} differ, such as {got[~right][:3]} for {want[~right][:3]}"
    return None
