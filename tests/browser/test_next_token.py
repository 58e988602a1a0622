"""wgkernels.NextToken against NumPy."""

import numpy as np
import pytest

import wgkernels as wk
from tests.support.arrays import f64, normal

NEXT_TOKEN = "wgkernels.NextToken"
WORDS = 2500  # Two workgroups and a part of a third.
DRAWS = 500
MOST_DEVIATIONS = 5


def penalized(logits, seen, penalty):
    return np.where(seen, np.where(logits < 0, logits * penalty, logits / penalty), logits)


def probabilities(logits, seen, temperature, top_k=0, top_p=1, repetition_penalty=1):
    scores = penalized(f64(logits), seen, repetition_penalty) / temperature
    weights = np.exp(scores - scores.max()) * (scores >= np.sort(scores)[-top_k if top_k else 0])
    order = np.argsort(-weights)
    mass_before = np.cumsum(weights[order]) - weights[order]
    weights[order[mass_before >= top_p * weights.sum()]] = 0
    return weights / weights.sum()


@pytest.mark.parametrize("words", [1, WORDS, 300_000])
@pytest.mark.parametrize("penalty", [None, 1.7])
def test_greedy_takes_the_first_of_the_largest(gpu, words, penalty):
    logits = normal(1, 1, words, dtype=gpu.narrowest_float)
    logits[..., 1::7], logits[..., -1] = -np.inf, logits.max()
    inputs, attrs, seen = {"logits": logits, "position": np.int32([6])}, {"dtype": 7}, np.zeros(words, bool)
    if penalty:
        inputs["seen"] = seen = logits.ravel() > 2
        attrs = {"repetition_penalty": penalty, "dtype": 6}
    token = penalized(np.float32(logits.ravel()), seen, penalty or 1).argmax()
    want = {"token": np.array([[token]], np.int32 if penalty else np.int64), "position": np.int32([7])}
    want |= {"seen": seen | (np.arange(words) == token)} if penalty else {}
    gpu.check_every_variant(NEXT_TOKEN, inputs, attrs=attrs, want=want)


async def draw(device, logits, seen, settings):
    kernel = await wk.get_kernel(NEXT_TOKEN, device=device)
    logits, position = device.tensor(logits), device.tensor(np.int32([0]))
    penalizes = "repetition_penalty" in settings
    reads = [
        kernel(logits, position, device.tensor(seen) if penalizes else None, seed=7, **settings)[0].numpy()
        for _ in range(DRAWS)
    ]
    return [(await read).item() for read in reads]


@pytest.mark.full_device  # SwiftShader takes a minute over its many draws.
@pytest.mark.timeout(400)
@pytest.mark.parametrize(
    "gpu, settings",
    [
        ("full", {"temperature": 1.5}),
        ("full", {"temperature": 3, "top_k": 5}),
        ("full", {"temperature": 0.7, "top_p": 0.8}),
        ("baseline", {"temperature": 2, "top_k": 9, "top_p": 0.7, "repetition_penalty": 1.3}),
    ],
    indirect=["gpu"],
)
def test_draws_follow_the_distribution(gpu, settings):
    logits, seen = normal(WORDS) - 6, np.arange(WORDS) % 2 == 0
    logits[5::209], logits[::11] = np.linspace(6, 3, 12), -np.inf
    want = probabilities(logits, seen, **settings)
    counts = np.bincount(gpu.call(draw, logits, seen, settings), minlength=WORDS)
    assert not counts[want == 0].any()
    is_common = want * DRAWS > 10
    shares, counts = (np.append(each[is_common], each[~is_common].sum()) for each in (want, counts))
    assert (abs(counts - shares * DRAWS) <= MOST_DEVIATIONS * np.sqrt(DRAWS * shares * (1 - shares))).all()
    assert counts[:-1].all()


async def distinct_draws(device, logits, top_k):
    kernel, position = await wk.get_kernel(NEXT_TOKEN, device=device), device.tensor(np.int32([0]))
    reads = [kernel(logits, position, temperature=1, top_k=top_k)[0].numpy() for _ in range(60)]
    return {(await read).item() for read in reads}


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
def test_top_k_tells_neighbouring_floats_apart_and_keeps_ties(gpu):
    logits = -1 + np.float32([1, 3, 0, 2, 2, 4]) * np.float32(2**-24)
    assert gpu.call(distinct_draws, logits, 3) == {1, 3, 4, 5}


@pytest.mark.parametrize("gpu", ["full"], indirect=True)
@pytest.mark.parametrize(
    "logits, attrs, message",
    [
        ([0, np.nan], {}, "logits at position 4 hold NaN"),
        ([0, np.nan], {"temperature": 1, "top_p": 0.5}, "hold NaN"),
        ([-np.inf], {}, "no finite value"),
        ([[0], [1]], {}, "must be one row"),
        ([0], {"repetition_penalty": 2}, "needs the input seen"),
    ],
)
def test_what_cannot_be_sampled_is_refused(gpu, logits, attrs, message):
    with pytest.raises(wk.CallError, match=message):
        gpu.run(NEXT_TOKEN, {"logits": np.float32(logits), "position": np.int32([4])}, attrs=attrs)
