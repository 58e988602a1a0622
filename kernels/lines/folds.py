"""The ways to fold values into a state. states.wgsl.jinja has each one's State, and the functions that read it."""

from __future__ import annotations

from kernels.compose import Derive, Expression, quoted

Fold = Derive


def _fold(name: str, state: str, **settings: Expression) -> Fold:
    """`state` may depend on `value`, the WGSL type that holds a value, and on whether that is a `wide` int64."""
    return {
        "value": "'f32' if dtypes.T == 'f16' else dtypes.T",
        "wide": "value == 'vec2<u32>'",
        "fold": quoted(name),
        "state": state,
        **settings,
    }


def sum_of(term: str = "x") -> Fold:
    """`term` is WGSL in the value x."""
    return _fold("sum", "value", term=quoted(term))


def extreme(*, smallest: bool = False) -> Fold:
    """The best value."""
    return _fold("extreme", "'vec2u' if wide else 'u32'", smallest=smallest)


def position(*, smallest: bool = False, last_wins: Expression = False) -> Fold:
    """The index of the best value."""
    return _fold("position", "'vec4u' if wide else 'vec2u'", smallest=smallest, lastWins=last_wins)


def norm(p: Expression) -> Fold:
    return _fold("norm", "'vec2f'", p=p)


MEAN = _fold("mean", "value if value == 'f32' else 'vec3u'", term="'summand(x)'")
PRODUCT = _fold("product", "value", term="'x'")
EXPONENTIALS = _fold("exponentials", "'vec3f'")
MOMENTS = _fold("moments", "'vec4f'")
