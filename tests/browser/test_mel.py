"""MelWeightMatrix, against ONNX's reference in float64."""

import numpy as np
import pytest

from tests.support.onnx_reference import reference
from wgkernels import CallError

NAMES = ("num_mel_bins", "dft_length", "sample_rate", "lower_edge_hertz", "upper_edge_hertz")


@pytest.mark.parametrize("settings", [(80, 400, 16000, 0, 8000), (128, 2048, 44100, 27.5, 16000), (3, 7, 100, 9, 9)])
def test_the_filters_are_the_references(gpu, settings):
    attrs = dict(zip(NAMES, settings, strict=True))
    want = reference("MelWeightMatrix", {name: np.array(value) for name, value in attrs.items()}, {})
    gpu.check_every_variant("ai.onnx.MelWeightMatrix", {}, attrs=attrs, want=want, rtol=0, atol=0)


@pytest.mark.parametrize("edges", [(-1, 100), (200, 100), (0, 9000)])
def test_edges_outside_the_spectrum_are_refused(gpu, edges):
    with pytest.raises(CallError, match="from 0 to half the sample rate"):
        gpu.run("ai.onnx.MelWeightMatrix", dict(zip(NAMES, (8, 400, 16000, *edges), strict=True)))
