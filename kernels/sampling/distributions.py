"""Tensors whose elements are drawn each by itself, as elementwise formulas of their index."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kernels.compose import ANYTHING, FLOATS, Check, Operator, Port, f32, integer, integers, real
from kernels.elementwise.formulas import Chosen, Formula, has_dtype
from kernels.elementwise.kernel import TUNABLES, Kernel
from kernels.elementwise.operands import whole
from kernels.sampling.seeds import SAME_NUMBERS, SEED_CHECKS, SEED_FIELDS

SEED = {"seed": real(0), "counter": integer(required=True)}


@dataclass(frozen=True)
class Distribution:
    name: str
    description: str
    formula: Formula
    parameters: Mapping[str, float]
    """Float attributes with their defaults, which the formula reads from `params`."""
    checks: Sequence[Check] = ()


_UNIFORM = Distribution(
    "Uniform",
    "Numbers drawn evenly from low up to high, which is left out",
    Chosen(
        {has_dtype("output", "float16"): "uniform_draw(index, params.low, params.high, true)"},
        otherwise="uniform_draw(index, params.low, params.high, false)",
    ),
    parameters={"low": 0, "high": 1},
    checks=[
        Check(
            "attrs.low <= attrs.high and (attrs.high - attrs.low) < 1 / 0",
            "low and high must be finite and in that order, but are `attrs.low` and `attrs.high`",
        )
    ],
)
_NORMAL = Distribution(
    "Normal",
    "Numbers drawn from the normal distribution whose standard deviation is scale",
    "params.mean + params.scale * normal_draw(index)",
    parameters={"mean": 0, "scale": 1},
)


def _random(distribution: Distribution, *, like_input: bool) -> Operator:
    parameters = distribution.parameters
    fields = [*SEED_FIELDS, *f32(**{name: f"attrs.{name}" for name in parameters})]
    layout = {"dtype": integer()} if like_input else {"shape": integers(required=True), "dtype": integer(1)}
    return Operator(
        f"ai.onnx.Random{distribution.name}{'Like' * like_input}",
        description=f"{distribution.description}{', in the shape of the input' * like_input}. {SAME_NUMBERS}",
        inputs={"input": Port("T1")} if like_input else {},
        outputs={"output": Port(shape="shapes.input" if like_input else "attrs.shape")},
        types={"T1": ANYTHING, "T": FLOATS} if like_input else {"T": FLOATS},
        attributes={**layout, **{name: real(default) for name, default in parameters.items()}, **SEED},
        tunables=TUNABLES,
        checks=[*distribution.checks, *SEED_CHECKS],
        variants=[Kernel(distribution.formula, operands=[], output="output", fields=fields).variant()],
    )


def _bernoulli() -> Operator:
    succeeds = "less(fraction_from(random_words(index).x), a)"
    formula = Chosen({has_dtype("output", "int64"): f"vec2(u32({succeeds}), 0)"}, otherwise=f"Result({succeeds})")
    return Operator(
        "ai.onnx.Bernoulli",
        description=f"1 with the probability that the input holds, and otherwise 0. NaN gives 0. {SAME_NUMBERS}",
        inputs={"input": Port("T1")},
        outputs={"output": Port(shape="shapes.input")},
        types={"T1": FLOATS, "T": ANYTHING},
        attributes={"dtype": integer(), **SEED},
        tunables=TUNABLES,
        checks=SEED_CHECKS,
        variants=[Kernel(formula, operands=[whole("input")], output="output", fields=SEED_FIELDS).variant()],
    )


DISTRIBUTIONS = [
    *(_random(distribution, like_input=like) for distribution in (_UNIFORM, _NORMAL) for like in (False, True)),
    _bernoulli(),
]
