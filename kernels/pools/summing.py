"""The pools that add up a term for each tap."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kernels.compose import FLOATS, Attribute, Check, Operator, Port, flag, integer
from kernels.pools.geometry import ATTRIBUTES, CHECKS, GEOMETRY, TUNABLES
from kernels.pools.loops import looped
from kernels.pools.tiles import tiled


def _summing_pool(
    op_id: str, description: str, *, terms: str, attributes: Mapping[str, Attribute], checks: Sequence[Check] = ()
) -> Operator:
    """`terms` is the template that says what a value adds to the sum, and what becomes of the sum."""
    shader = "pools/sum-window.wgsl.jinja"
    return Operator(
        op_id,
        since_version=22,
        description=description,
        inputs={"x": Port(description="(batch, channels), then one to three pooled axes.")},
        outputs={"y": Port(shape="pooledShape", description="A window that covers only padding gives 0.")},
        types={"T": FLOATS},
        attributes=dict(sorted({**ATTRIBUTES, **attributes}.items())),
        tunables=TUNABLES,
        derive=GEOMETRY,
        checks=[*CHECKS, *checks],
        variants=[
            tiled("unrolled", "outputCount > planes"),
            looped("window_parallel", shader=shader, in_teams=True),
            looped("loops", shader=shader, in_teams=False),
        ],
        parts={"keys.wgsl.jinja": "pools/sum-keys.wgsl.jinja", "terms.wgsl.jinja": terms},
    )


AVERAGE_POOL = _summing_pool(
    "ai.onnx.AveragePool",
    "The mean of each window, in one to three dimensions, summed in float32. "
    "count_include_pad counts the padding, but not what ceil_mode adds past it.",
    terms="pools/mean-terms.wgsl.jinja",
    attributes={"count_include_pad": flag()},
)

LP_POOL = _summing_pool(
    "ai.onnx.LpPool",
    "The p-norm of each window, in one to three dimensions. "
    "It is summed in float32, and rescaled where the powers would leave its range.",
    terms="pools/norm-terms.wgsl.jinja",
    attributes={"p": integer(2)},
    checks=[Check("attrs.p >= 1", "p must be at least 1, but is `attrs.p`")],
)
