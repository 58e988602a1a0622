"""Captures a function's GPU work, to repeat it without running its Python."""

from __future__ import annotations

from collections.abc import Callable, Collection, Coroutine, Sequence
from typing import Any, NamedTuple

from wgkernels.arrays import Array, as_array, dtype_name
from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.faults import Reach
from wgkernels.gpu.origin import Fault, as_exception
from wgkernels.gpu.program import Program
from wgkernels.gpu.recording import Recording
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, storage_of, stored_as
from wgkernels.plan import Spec
from wgkernels.plan.device_info import checked_bytes


class _Tape(NamedTuple):
    """The recorded work. `inputs` and `result` are tensors over the buffers in which it starts and ends."""

    program: Program
    storages: list[Storage]
    """Those of `program.slots`: all that a failure can come from or spread to."""
    replaced: list[Storage]
    inputs: list[Tensor]
    updated_inputs: list[int]
    result: Any
    read: frozenset[Storage]
    written: frozenset[Storage]
    """`read` and `written` are what it uses from outside."""


class Replay:
    """Made by `device.capture`. Its buffers return to the device's pool when Python drops it."""

    def __init__(self, runtime: Runtime, tape: _Tape) -> None:
        self._runtime = runtime
        self._tape: _Tape | None = tape

    def __call__(self, /, *inputs: Any) -> Any:
        """Queues the captured work on arrays or tensors like the examples, and gives new tensors."""
        runtime, tape = self._runtime, self._tape
        if tape is None:
            raise CallError("Cannot use the replay: it is closed.")
        values = self._checked(tape, inputs)
        for value, port in zip(values, tape.inputs, strict=True):
            _copy_in(runtime, value, port)
        for storage in tape.replaced:
            runtime.forget_contents(storage)
        runtime.dispatch(tape.program, tape.storages)
        result = _map_tensors(tape.result, self._fresh_copy)
        for index in tape.updated_inputs:
            if isinstance(target := values[index], Tensor):
                target.write(tape.inputs[index])
        runtime.end_call()
        return result

    def close(self) -> None:
        """Lets go of its memory now. The tensors that it gave keep their values."""
        self._tape = None

    def __repr__(self) -> str:
        return f"<Replay of {len(self._tape.program.passes)} passes>" if self._tape else "<Replay, closed>"

    def _checked(self, tape: _Tape, inputs: Sequence[Any]) -> list[Tensor | Array]:
        if len(inputs) != len(tape.inputs):
            raise CallError(f"The replay takes {len(tape.inputs)} inputs, as it had examples, but got {len(inputs)}.")
        values, storages = [], {}
        for index, (given, port) in enumerate(zip(inputs, tape.inputs, strict=True)):
            what = f"input {index} of the replay"
            value, spec = _with_spec(given, what, [port._spec.dtype])
            if spec != port._spec:
                raise CallError(f"The replay was captured with {port._spec} as input {index}, but got {spec}.")
            if isinstance(value, Tensor):
                storages[index] = storage_of(value, self._runtime, what, to_write=index in tape.updated_inputs)
            values.append(value)
        for index, storage in storages.items():
            others = tape.written
            if index in tape.updated_inputs:
                others = tape.read.union(other for at, other in storages.items() if at != index)
            if _is_among(storage, others):
                raise CallError(
                    f"Input {index} of the replay shares its buffer with another tensor of the captured function, "
                    "which writes one of the two. Pass a copy: `device.tensor(tensor)`."
                )
        return values

    def _fresh_copy(self, port: Tensor) -> Tensor:
        runtime = self._runtime
        return Tensor(runtime, runtime.copy(storage_of(port, runtime, "the result")), port._spec, port._form)


async def capture(runtime: Runtime, function: Callable[..., Any], examples: Sequence[Any]) -> Replay:
    if not callable(function):
        raise CallError(f"capture takes a function and then its example inputs, not {function!r:.80}.")
    runtime.queue.flush()  # So that an earlier call's error does not void this work.
    recording = Recording(runtime.pool)
    try:
        tape = _record(runtime, recording, function, examples)
    finally:
        _move_out(runtime, recording)
    origins, of_constants = recording.origins, {storage.origin for storage in recording.constants}
    del recording  # Or an error's traceback would hold its buffers.
    await runtime.finished()
    # A fault in an example says nothing of a replay's inputs.
    errors = (origin.error for origin in origins if origin in of_constants or not isinstance(origin.error, Fault))
    if cause := next(filter(None, errors), None):
        del tape
        if runtime.queue.unreported == cause:
            runtime.queue.unreported = None
        raise as_exception(cause)
    return Replay(runtime, tape)


def _record(runtime: Runtime, recording: Recording, function: Callable[..., Any], examples: Sequence[Any]) -> _Tape:
    arguments = [_stand_in(runtime, recording, example, index) for index, example in enumerate(examples)]
    # Views hold the inputs' buffers to the end, even if the function closes an argument.
    held = [argument.reshape(argument.shape) for argument in arguments]
    runtime.recording = recording
    try:
        returned = function(*arguments)
    finally:
        runtime.recording = None
    if isinstance(returned, Coroutine):
        returned.close()
        raise CallError("A captured function cannot be async: only calls that need no await can be repeated.")
    return _TapeMaker(runtime, recording).make(held, returned)


def _stand_in(runtime: Runtime, recording: Recording, example: Any, index: int) -> Tensor:
    what = f"example {index} of the capture"
    value, spec = _with_spec(example, what, None)
    form = plain_form(spec.dtype)
    nbytes = checked_bytes(spec, form, runtime.info, what)
    tensor = Tensor(runtime, recording.allocate(nbytes, runtime.pool.kind_for(nbytes)), spec, form)
    _copy_in(runtime, value, tensor)
    recording.note_source(storage_of(tensor, runtime, what).buffer)
    return tensor


class _TapeMaker:
    """Gives a tape storages of its own over the recording's buffers, so that the function's can be dropped or moved."""

    def __init__(self, runtime: Runtime, recording: Recording) -> None:
        self._runtime = runtime
        self._recording = recording
        self._twins: dict[Storage, Storage] = {}

    def make(self, arguments: list[Tensor], returned: Any) -> _Tape:
        recording = self._recording
        outside = self._outside()
        inputs = [self._port(argument) for argument in arguments]
        given = list(self._twins.values())
        result = _map_tensors(returned, self._port)
        made = [twin for twin in self._twins.values() if twin not in given]
        storages = [*given, *made, *outside]
        changed = [index for index, storage in enumerate(storages) if storage.buffer in recording.written]
        reaches = self._reaches(storages, changed)
        keeps = (recording.owned, recording.constants, outside)
        return _Tape(
            program=self._runtime.compiler.join(recording.programs, recording.commands, len(storages), reaches, keeps),
            storages=storages,
            replaced=made + [storage for storage in outside if storage.buffer in recording.replaced],
            inputs=inputs,
            updated_inputs=[index for index in changed if index < len(given)],
            result=result,
            read=frozenset(outside),
            written=frozenset(storage for storage in outside if storage.buffer in recording.written),
        )

    def _reaches(self, storages: list[Storage], changed: list[int]) -> list[Reach]:
        bits = [self._recording.bits.get(storage.buffer, 0) for storage in storages]
        results: dict[tuple[int, int], list[int]] = {}
        for index in changed:
            results.setdefault(self._recording.lineage[storages[index].buffer], []).append(index)
        return [
            Reach(tuple(indices), sum(1 << slot for slot, bit in enumerate(bits) if bit & sources), logs)
            for (sources, logs), indices in results.items()
        ] or [Reach((), 0, 0)]

    def _outside(self) -> list[Storage]:
        alive = [storage for reference in self._recording.outside.values() if (storage := reference())]
        if len(alive) < len(self._recording.outside):
            raise CallError(
                "The captured function dropped a tensor that it took from outside, as `state = step(state)` does, "
                "and a replay repeats no assignment. Update it in place: `state.write(step(state))`."
            )
        return alive

    def _port(self, tensor: Tensor) -> Tensor:
        storage = storage_of(tensor, self._runtime, "the captured function's result")
        return Tensor(self._runtime, self._twin(storage), tensor._spec, tensor._form)

    def _twin(self, storage: Storage) -> Storage:
        if storage.lender is not self._recording:
            return storage
        return self._twins.setdefault(storage, Storage(storage.buffer, storage.nbytes, None))


def _move_out(runtime: Runtime, recording: Recording) -> None:
    """Tensors that outlive the function get buffers of their own, where no replay overwrites them."""
    for storage in [] if runtime.queue.fault else list(recording.lent):
        storage.swap(runtime.copy(storage))


def _with_spec(value: Any, what: str, dtypes: Sequence[str] | None) -> tuple[Tensor | Array, Spec]:
    if isinstance(value, Tensor):
        return value, value._spec
    array = as_array(value, what, dtypes)
    return array, Spec.trusted(array.shape, dtype_name(array.dtype, what))


def _copy_in(runtime: Runtime, value: Tensor | Array, port: Tensor) -> None:
    runtime.copy(stored_as(value, port._form, "checked", runtime, "the input"), port._storage)


def _is_among(storage: Storage, others: Collection[Storage]) -> bool:
    return any(map(storage.overlaps, others)) if storage.buffer.shared else storage in others


def _map_tensors(value: Any, change: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, dict):
        return {key: _map_tensors(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        build = getattr(value, "_make", list if isinstance(value, list) else tuple)
        return build([_map_tensors(item, change) for item in value])
    if value is None:
        return None
    raise CallError(
        f"A captured function returns tensors, alone or in a tuple, list or dict, not {value!r:.80}: "
        "a replay could not compute that again."
    )
