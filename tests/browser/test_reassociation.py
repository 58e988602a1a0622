"""WGSL lets a compiler reorder float arithmetic by the rules of algebra, and Metal's does."""

import re

import numpy as np
import pytest

import wgkernels as wk
from tests.browser.disguises import disguised_device
from tests.support.arrays import f64

_TERM = r"(-?[\w.]+(?:(?<=\de)-\d+)?(?:\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\))?)"
_REWRITES = [
    # a b + (a c + d) is a (b + c) + d.
    (rf"fma\({_TERM}, {_TERM}, fma\(\1, {_TERM}, {_TERM}\)\)", r"fma(\1, \2 + \3, \4)"),
    # (a - b) - c is a - (b + c), which is less work where only a varies.
    (rf"(?<!\w)\({_TERM} - {_TERM}\) - {_TERM}(?=[;)])", r"\1 - (\2 + \3)"),
    # Constants go last.
    (rf"(?:(?<!\w)\({_TERM} - 1.0\)|(?<== ){_TERM} - 1) \+ {_TERM}(?=[;),])", r"(\1\2 + \3) - 1"),
]

QUARTER_TURNS = (np.pi / 2 * np.arange(-100, 100)).astype(np.float32)
ANGLES = np.concatenate([QUARTER_TURNS, *(np.nextafter(QUARTER_TURNS, end) for end in np.float32([-200, 200]))])
ANGLES = ANGLES[abs(ANGLES) > 1]
LOGITS = np.float32([[1e8, 1e8], [-3e38, -3e38], [1000, 999], [5, -15]])


def reassociated(wgsl):
    for pattern, replacement in _REWRITES:
        wgsl = re.sub(pattern, replacement, wgsl)
    return wgsl


def log_softmax(x):
    return -np.logaddexp(0, x[:, ::-1] - x)


@pytest.mark.parametrize(
    "wgsl, folded",
    [
        ("fma(q, -2.6e-5, fma(q, -1.57, x))", "fma(q, -2.6e-5 + -1.57, x)"),
        ("y = (x - top.x) - log(sum);", "y = x - (top.x + log(sum));"),
        ("y = x - 1 + sqrt(z);", "y = (x + sqrt(z)) - 1;"),
        ("((most - 1.0) + rest)", "((most + rest) - 1)"),
    ],
)
def test_the_stand_in_for_such_a_compiler_folds_sums_in_parts(wgsl, folded):
    assert reassociated(wgsl) == folded


@pytest.mark.parametrize("device", ["full"], indirect=True)
@pytest.mark.parametrize(
    "op, x, formula",
    [
        ("Sin", ANGLES, np.sin),
        ("Cos", ANGLES, np.cos),
        ("Tan", ANGLES, np.tan),
        ("Acosh", np.float32(1 + np.arange(100) * 2.0**-23), np.arccosh),
        ("LogSoftmax", LOGITS, log_softmax),
    ],
)
async def test_a_small_result_keeps_its_precision(device, monkeypatch, op, x, formula):
    async with disguised_device(monkeypatch, rewrite=reassociated) as other:
        got = await (await wk.get_kernel(op, device=other))(x).numpy()
    np.testing.assert_allclose(got, formula(f64(x)), rtol=3e-6)
