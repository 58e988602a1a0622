"""Captures a function's GPU work, to repeat it without running its Python."""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Sequence
from typing import Any, NamedTuple

from wgkernels.arrays import Array, as_array, dtype_name
from wgkernels.dtypes import plain_form
from wgkernels.errors import CallError
from wgkernels.gpu.lazy_array import LazyArray, as_tensor
from wgkernels.gpu.linking import Place, link
from wgkernels.gpu.origin import Fault
from wgkernels.gpu.recording import Recording
from wgkernels.gpu.routine import Routine
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.storage import Storage
from wgkernels.gpu.tensor import Tensor, storage_of, stored_as
from wgkernels.gpu.workspace import Workspace
from wgkernels.plan import Spec
from wgkernels.plan.device_info import checked_bytes


class _Port(NamedTuple):
    spec: Spec
    form: str
    nbytes: int


class _Tape(NamedTuple):
    """The recorded work. Its routine binds the inputs, the results, what it uses from outside, and the registers."""

    routine: Routine
    numbers: bytes
    load: int
    inputs: list[_Port]
    results: list[_Port]
    outside: list[Storage]
    register_sizes: list[int]
    workspace: Workspace
    updated_inputs: list[int]
    written: list[Storage]
    replaced: list[Storage]
    """`written` and `replaced` are among `outside`."""
    structure: Any
    """What the function returned, with closed tensors, and for each array its class."""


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
        inputs = tuple([as_tensor(each, to_write=at in tape.updated_inputs) for at, each in enumerate(inputs)])
        values = self._checked(tape, inputs)
        for storage in tape.written:
            if storage.before_write:
                storage.before_write()
        given = [
            stored_as(value, port.form, "checked", runtime, "the input")
            for value, port in zip(values, tape.inputs, strict=True)
        ]
        for index in tape.updated_inputs:
            if given[index].constant:  # An upload within another capture.
                given[index] = runtime.copy(given[index])
        results = [runtime.allocate(port.nbytes) for port in tape.results]
        for storage in tape.replaced:
            runtime.forget_contents(storage)
        registers = tape.workspace.registers(tape.register_sizes)
        runtime.dispatch(tape.routine, [*given, *results, *tape.outside, *registers], tape.numbers, tape.load)
        for index in tape.updated_inputs:
            if isinstance(target := values[index], Tensor) and target._storage is not given[index]:
                target.write(Tensor(runtime, given[index], *tape.inputs[index][:2]))
        runtime.end_call()
        tensors = (Tensor(runtime, storage, *port[:2]) for storage, port in zip(results, tape.results, strict=True))
        return _map_tensors(tape.structure, lambda like: _as(like, next(tensors), is_shared=False))

    def close(self) -> None:
        """Lets go of its memory now. The tensors that it gave keep their values."""
        self._tape = None

    def __repr__(self) -> str:
        return f"<Replay of {len(self._tape.routine.passes)} passes>" if self._tape else "<Replay, closed>"

    def _checked(self, tape: _Tape, inputs: Sequence[Any]) -> list[Tensor | Array]:
        if len(inputs) != len(tape.inputs):
            raise CallError(f"The replay takes {len(tape.inputs)} inputs, as it had examples, but got {len(inputs)}.")
        values, storages = [], {}
        for index, (given, port) in enumerate(zip(inputs, tape.inputs, strict=True)):
            what = f"input {index} of the replay"
            value, spec = _with_spec(given, what, [port.spec.dtype])
            if spec != port.spec:
                raise CallError(f"The replay was captured with {port.spec} as input {index}, but got {spec}.")
            if isinstance(value, Tensor):
                storages[index] = storage_of(value, self._runtime, what, to_write=index in tape.updated_inputs)
            values.append(value)
        for index, storage in storages.items():
            others = tape.written
            if index in tape.updated_inputs:
                others = [*tape.outside, *(other for at, other in storages.items() if at != index)]
            if any(map(storage.overlaps, others)):
                raise CallError(
                    f"Input {index} of the replay shares its buffer with another tensor of the captured function, "
                    "which writes one of the two. Pass a copy: `device.tensor(tensor)`."
                )
        return values


async def capture(runtime: Runtime, function: Callable[..., Any], examples: Sequence[Any]) -> Replay:
    if not callable(function):
        raise CallError(f"capture takes a function and then its example inputs, not {function!r:.80}.")
    runtime.queue.flush()  # So that an earlier call's error does not void this work.
    recording = Recording()
    tape = _record(runtime, recording, function, examples)
    origins, of_constants = recording.origins, {storage.origin for storage in recording.constants.values()}
    del recording  # Or an error's traceback would hold its buffers.
    await runtime.finished()
    # A fault in an example says nothing of a replay's inputs.
    errors = (origin.error for origin in origins if origin in of_constants or not isinstance(origin.error, Fault))
    if cause := next(filter(None, errors), None):
        del tape
        raise runtime.queue.reported(cause)
    return Replay(runtime, tape)


def _record(runtime: Runtime, recording: Recording, function: Callable[..., Any], examples: Sequence[Any]) -> _Tape:
    arguments = [_stand_in(runtime, as_tensor(example), index) for index, example in enumerate(examples)]
    inputs: dict[Place, _Port] = {}
    for argument in arguments:
        storage = storage_of(argument, runtime, "the example")
        inputs[recording.note_allocation(storage)] = _Port(argument._spec, argument._form, storage.nbytes)
    results: dict[Place, _Port] = {}

    def as_result(value: Tensor | LazyArray) -> Tensor | type[LazyArray]:
        """Each is the caller's own, so one that is also something else is copied."""
        tensor = as_tensor(value)
        storage = storage_of(tensor, runtime, "the captured function's result")
        place = recording.place_of(storage)
        if place not in recording.sizes or place in inputs or place in results:
            place = recording.place_of(runtime.copy(storage))
        results[place] = _Port(tensor._spec, tensor._form, storage.nbytes)
        return type(value) if isinstance(value, LazyArray) else Tensor(runtime, None, tensor._spec, tensor._form)

    runtime.recording = recording
    runtime.captures += 1
    try:
        returned = function(
            *(_as(type(like), each, is_shared=True) for like, each in zip(examples, arguments, strict=True))
        )
        if isinstance(returned, Coroutine):
            returned.close()
            raise CallError("A captured function cannot be async: only calls that need no await can be repeated.")
        _finish_arrays(recording, returned)
        structure = _map_tensors(returned, as_result)
    finally:
        runtime.recording = None
    return _make_tape(runtime, recording, inputs, results, structure)


def _finish_arrays(recording: Recording, returned: Any) -> None:
    changed, results = list(recording.changed_arrays.values()), list[Any]()
    _map_tensors(returned, results.append)
    if arrays := [each for each in (*changed, *results) if isinstance(each, LazyArray)]:
        arrays[0]._evaluate(arrays)
    for array in changed:
        array._write_home()
    recording.changed_arrays.clear()  # So that one that the function dropped shows.


def _as(kind: object, tensor: Tensor, *, is_shared: bool) -> Tensor | LazyArray:
    is_array = isinstance(kind, type) and issubclass(kind, LazyArray)
    return kind._over(tensor, is_shared=is_shared) if is_array else tensor  # type: ignore[attr-defined]


def _stand_in(runtime: Runtime, example: Any, index: int) -> Tensor:
    what = f"example {index} of the capture"
    value, spec = _with_spec(example, what, None)
    form = plain_form(spec.dtype)
    checked_bytes(spec, form, runtime.info, what)
    storage = stored_as(value, form, "checked", runtime, what)
    return Tensor(runtime, runtime.copy(storage) if isinstance(value, Tensor) else storage, spec, form)


def _make_tape(
    runtime: Runtime, recording: Recording, inputs: dict[Place, _Port], results: dict[Place, _Port], structure: Any
) -> _Tape:
    outside = {place: storage for place, reference in recording.outside.items() if (storage := reference())}
    if len(outside) < len(recording.outside) or (
        recording.has_rebound_array and recording.has_rebound_array(recording)
    ):
        raise CallError(
            "The captured function dropped a tensor or an array that it took from outside, as `state = step(state)` "
            "does, and a replay repeats no assignment. Update it in place: `state.write(step(state))`, "
            "or for an array `state[...] = step(state)`."
        )
    external, size_of = [*inputs, *results, *outside], recording.sizes.__getitem__
    routine, registers = link(runtime.queue, recording.sites, external, recording.constants, size_of)
    return _Tape(
        routine=routine,
        numbers=bytes(recording.numbers),
        load=recording.load,
        inputs=list(inputs.values()),
        results=list(results.values()),
        outside=list(outside.values()),
        register_sizes=[max(map(size_of, places)) for places in registers],
        workspace=Workspace(runtime),
        updated_inputs=[slot for slot in routine.written if slot < len(inputs)],
        written=[outside[external[slot]] for slot in routine.written if external[slot] in outside],
        replaced=[storage for place, storage in outside.items() if place in recording.replaced],
        structure=structure,
    )


def _with_spec(value: Any, what: str, dtypes: Sequence[str] | None) -> tuple[Tensor | Array, Spec]:
    if isinstance(value, Tensor):
        return value, value._spec
    array = as_array(value, what, dtypes)
    return array, Spec.trusted(array.shape, dtype_name(array.dtype, what))


def _map_tensors(value: Any, change: Callable[[Any], object]) -> Any:
    if isinstance(value, Tensor | LazyArray) or (isinstance(value, type) and issubclass(value, LazyArray)):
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
