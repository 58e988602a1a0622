"""A program, with the numbers for one set of shapes."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from wgkernels.gpu import transfer
from wgkernels.gpu.launch import Launch
from wgkernels.gpu.launching import run_launch
from wgkernels.gpu.pool import Kind
from wgkernels.gpu.routine import Pipeline, Routine
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor
from wgkernels.gpu.workspace import Workspace
from wgkernels.graph.model import Call
from wgkernels.graph.program import Figures, Program, buffers_of


class _Dispatch(NamedTuple):
    routine: Routine
    numbers: bytes
    load: int
    outputs: list[tuple[int, Kind]]
    uploads: list[Storage]
    register_sizes: list[int]


class Instance:
    def __init__(
        self,
        runtime: Runtime,
        program: Program,
        launches: Sequence[Launch],
        figures: Figures,
        workspace: Workspace,
        *,
        fails_as_one: bool,
    ) -> None:
        self._runtime, self._program, self._launches, self._figures = runtime, program, launches, figures
        self._workspace, self._fails_as_one = workspace, fails_as_one
        self._dispatch: _Dispatch | None = None
        self.numbers = figures.result_numbers

    @property
    def pipelines(self) -> list[Pipeline]:
        return list({id(each): each for launch in self._launches for each in launch.recipe.pipelines}.values())

    def run(self, inputs: Sequence[Storage]) -> list[Tensor]:
        """Queues all of its work as one dispatch."""
        runtime = self._runtime
        routine, numbers, load, outputs, uploads, register_sizes = self._dispatch or self._link()
        external = [*inputs, *[runtime.allocate(nbytes, kind) for nbytes, kind in outputs], *uploads]
        if routine.passes:
            runtime.dispatch(routine, external + self._workspace.registers(register_sizes), numbers, load)
        runtime.end_call()
        return self._results(external)

    def run_each_call(self, inputs: Sequence[Storage]) -> Generator[Call, None, list[Tensor]]:
        """As `run`, but pauses after each call that has work to do, and gives it."""
        runtime, program = self._runtime, self._program
        external = [*inputs, *map(runtime.allocate, self._figures.output_sizes), *self._upload()]
        held = dict(zip(program.external, external, strict=True))
        last_uses = {buffer: call for call in program.calls for buffer in buffers_of(call)}
        for call, index in zip(program.calls, program.class_indices, strict=True):
            buffers, launch = buffers_of(call), self._launches[index]
            held |= {buffer: buffer.storage() for buffer in buffers if buffer.is_constant}
            storages = {slot: held[buffer] for slot, buffer in enumerate(buffers) if buffer in held}
            run_launch(runtime, launch, storages)
            for slot, buffer in enumerate(buffers):
                held[buffer] = storages[slot]
                if last_uses[buffer] is call:
                    del held[buffer]
            if launch.recipe.routine.passes:
                yield call
        return self._results(external)

    def placeholders(self) -> list[Tensor]:
        """Closed tensors like the results, with which what follows can be planned."""
        specs = zip(self._program.results, self._figures.result_specs, strict=True)
        return [Tensor(self._runtime, None, spec, form) for (_, form), spec in specs]

    def _results(self, external: list[Storage]) -> list[Tensor]:
        runtime, program = self._runtime, self._program
        storages = external + [buffer.storage() for buffer in program.constant_results]
        specs = zip(program.results, self._figures.result_specs, strict=True)
        return [Tensor(runtime, storages[slot], spec, form) for (slot, form), spec in specs]

    def _link(self) -> _Dispatch:
        runtime, launches = self._runtime, self._launches
        routine, registers = self._program.link(runtime, launches, fails_as_one=self._fails_as_one)
        kinds = {nbytes: runtime.pool.kind_to_grow_in(nbytes) for nbytes in set(self._figures.output_sizes)}
        self._dispatch = _Dispatch(
            routine,
            numbers=b"".join([launch.numbers for launch in launches]),
            load=sum([launch.load * count for launch, count in zip(launches, self._program.counts, strict=True)]),
            outputs=[(nbytes, kinds[nbytes]) for nbytes in self._figures.output_sizes],
            uploads=self._upload(),
            register_sizes=[max([launches[index].sizes[slot] for index, slot in shared]) for shared in registers],
        )
        return self._dispatch

    def _upload(self) -> list[Storage]:
        storages = []
        for upload, numbers in zip(self._program.uploads, self._figures.of_uploads, strict=True):
            storages.append(transfer.upload(self._runtime.queue, np.array(numbers, upload.dtype), upload.buffer.form))
            storages[-1].constant = object()
        return storages
