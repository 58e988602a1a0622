"""Runs a model through InferenceSession, and as it is written through onnxruntime on the desktop."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.onnx_graphs import moved_to_files


async def run_model(device, model, feeds, files=None):
    session = await wk.InferenceSession.create(model, device=device, external_data=files)
    return await session.run(None, feeds)


def on_the_desktop(content, feeds):
    pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    from tests.support.onnx_models import desktop_session

    return desktop_session(content).run(None, feeds)


def compare(gpu, model, feeds, *, atol=1e-5, external=False):
    wanted = on_the_desktop(model.SerializeToString(), feeds)
    files = moved_to_files(model) if external else {}
    for got, want in zip(gpu.call(run_model, model.SerializeToString(), feeds, files), wanted, strict=True):
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=atol, strict=True)
