"""Finds the passes whose results are the same for every call: twiddle tables, repacked weights."""

from __future__ import annotations

from collections import Counter

from wgkernels.plan.model import Plan, PlannedPass


def mark_work_done_once(plan: Plan, constants: tuple[str, ...]) -> Plan:
    """Marks each pass that reads only what never changes, and is the sole writer of its intermediates."""
    first_scratch = len(plan.inputs) + len(plan.outputs)
    writers = Counter(buffer.slot for step in plan.passes for buffer in step.buffers if buffer.writable)
    unchanging = {slot for slot, operand in enumerate(plan.inputs) if operand.name in constants}
    unchanging |= plan.empty_slots
    read_so_far: set[int] = set()
    passes: list[PlannedPass] = []
    for step in plan.passes:
        reads = {buffer.slot for buffer in step.buffers if not buffer.writable}
        writes = {buffer.slot for buffer in step.buffers if buffer.writable}
        owns_results = all(slot >= first_scratch and writers[slot] == 1 for slot in writes)
        once = bool(writes) and owns_results and reads <= unchanging and writes.isdisjoint(read_so_far)
        if once:
            unchanging |= writes
        read_so_far |= reads
        passes.append(step._replace(once=once))
    return plan._replace(passes=tuple(passes))
