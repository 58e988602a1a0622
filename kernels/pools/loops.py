"""Windows of any geometry, by plain loops."""

from __future__ import annotations

from collections.abc import Sequence

from kernels.compose import Binding, Pass, Variant, workgroups
from kernels.pools.geometry import PARAMS, POOLED, SOURCE


def looped(variant_id: str, *when: str, shader: str, in_teams: bool, outputs: Sequence[Binding] = ()) -> Variant:
    """A thread takes a window, or, `in_teams`, several threads share a large one. `outputs` are those after `y`."""
    # With few windows, each takes the largest workgroup there is.
    team_sizes = {
        "limit": "min(device.limits.maxComputeInvocationsPerWorkgroup, device.limits.maxComputeWorkgroupSizeX)",
        "mostLanes": "pow2ceil(limit + 1) // 2 if outputCount < 1024 else threads",
        "lanes": "min(pow2ceil(taps / tunables.LOADS / 2), mostLanes)",
        "threads": "max(threads, lanes)",
    }
    return Variant(
        variant_id,
        when=[*when, "taps >= 16"] if in_teams else when,
        demote_when=["stride[2] < 8 and outputCount >= 65536"] if in_teams else [],
        derive={
            **(team_sizes if in_teams else {"lanes": "1"}),
            "across": "min(pow2ceil(window[2]), lanes)",
            "jobs": "outputCount",
        },
        steps=[
            Pass(
                name="windows",
                shader=shader,
                bindings=[SOURCE, POOLED, *outputs, PARAMS],
                dispatch=workgroups("ceilDiv(jobs * lanes, threads)"),
            )
        ],
    )
