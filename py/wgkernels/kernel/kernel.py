"""A loaded operator, as callers see it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from wgkernels.errors import CallError
from wgkernels.gpu.device import Device
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.call import Call, Outputs, Settings
from wgkernels.kernel.choosing import choose
from wgkernels.kernel.display import describe_package
from wgkernels.kernel.running import find_relative, run_again, run_call
from wgkernels.kernel.shortcut import find_shortcut, recognize
from wgkernels.kernel.space import checked_space, suggested_space
from wgkernels.package import Package
from wgkernels.package.document import Node
from wgkernels.plan import Explanation, explain
from wgkernels.wording import listing, suggestion

if TYPE_CHECKING:
    from wgkernels.kernel.tuning import Trial, Tuning

Benchmarks = Callable[[], Awaitable[Node | None]]
"""Reads a package's bench.json, if it has one."""


class Kernel:
    """Made by `get_kernel`, `get_local_kernel` or `make_kernel`. A call checks, plans and queues; it never waits."""

    def __init__(self, package: Package, device: Device, benchmarks: Benchmarks | None = None) -> None:
        self._package = package
        self._benchmarks = benchmarks
        self._runtime = device._runtime
        self._input_names = tuple(package.inputs)

    @property
    def device(self) -> Device:
        device: Device = self._runtime.device
        return device

    @property
    def variants(self) -> list[str]:
        """The variant ids, in selection order."""
        return [variant.id for variant in self._package.variants]

    def __call__(self, /, *inputs: Any, **by_name: Any) -> Any:
        """Positions follow the manifest's inputs, and None skips one. Names reach ports, attributes and arguments.

        Gives the output's Tensor, or a tuple where there are several.
        """
        package, runtime = self._package, self._runtime
        values = (*inputs, *by_name.values()) if by_name else inputs
        key = recognize(package.key, tuple(by_name) if by_name else (), values)
        if launch := runtime.launches.get(key) or find_relative(runtime, key, values):
            return run_again(runtime, package, launch, values)
        call = self._sort_out(inputs, by_name)
        shortcut = find_shortcut(key, call, [*self._input_names[: len(inputs)], *by_name], values)
        results = list(call.as_asked(run_call(runtime, call, None, None, shortcut), runtime).values())
        return results[0] if len(results) == 1 else tuple(results)

    def run(
        self,
        inputs: Mapping[str, Any],
        *,
        attrs: Settings = None,
        args: Settings = None,
        outputs: Outputs = None,
        variant: str | None = None,
        tunables: Settings = None,
    ) -> dict[str, Tensor]:
        """`outputs` lists optional outputs by name, or maps any to a Tensor to write into, a shape, a `Spec` or None.

        `{"shape": ..., "dtype": ...}` serves as a `Spec`, and may leave out either.
        """
        if variant is not None and not isinstance(variant, str):
            raise CallError(f"variant must be one of the ids {listing(self.variants, 'or')}, not {variant!r:.80}.")
        call = Call(self._package, self._runtime, inputs, attrs, args, outputs)
        results = run_call(self._runtime, call, variant, tunables)
        return call.as_asked(results, self._runtime) if call.narrowed else results

    def explain(
        self,
        inputs: Mapping[str, Any],
        *,
        attrs: Settings = None,
        args: Settings = None,
        outputs: Outputs = None,
        variant: str | None = None,
        tunables: Settings = None,
    ) -> Explanation:
        """What `run` would do, and why. It runs nothing, and takes a `Spec` in place of any data."""
        call = Call(self._package, self._runtime, inputs, attrs, args, outputs)
        return choose(self._runtime, self._package, call.request(variant, tunables), explain)[0]

    async def check(
        self,
        inputs: Mapping[str, Any],
        *,
        want: Any,
        attrs: Settings = None,
        args: Settings = None,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> dict[str, float]:
        """Runs every eligible variant on poisoned buffers, and gives the largest error of each.

        `want` is an array, or a dict of them by output. A variant that misses it raises a `KernelError`.
        """
        from wgkernels.kernel import checking  # Most programs never check, and should not wait for this import.

        package, runtime = self._package, self._runtime
        wanted = checking.wanted_outputs(package, want)
        call = Call(package, runtime, inputs, attrs, args, {name: array.shape for name, array in wanted.items()})
        errors = {}
        for variant in explain(package, call.request(None, None), runtime.info).eligible:
            got = await checking.run_on_poison(runtime, call, variant, None)
            errors[variant] = max(
                checking.largest_error(got[name], array, rtol, atol, f"{package.op_id} ({variant}): {name}")
                for name, array in wanted.items()
            )
        return errors

    async def tune(
        self,
        inputs: Mapping[str, Any],
        *,
        attrs: Settings = None,
        args: Settings = None,
        outputs: Outputs = None,
        space: Mapping[str, Sequence[Any]] | None = None,
        seconds: float = 10,
        progress: Callable[[Trial], object] | None = None,
    ) -> Tuning:
        """Finds the fastest variant and tunables for calls with these shapes, dtypes and settings, and remembers it.

        `space` maps tunables to the values to try, in place of the package's own. `progress` is given each trial.
        """
        from wgkernels.kernel.tuning import Search  # Most programs never tune, and should not wait for this import.

        package = self._package
        call = Call(package, self._runtime, inputs, attrs, args, outputs)
        if space is None:
            space = suggested_space(package, await self._benchmarks() if self._benchmarks else None)
        return await Search(self._runtime, call, checked_space(package, space), seconds, progress).run()

    def __repr__(self) -> str:
        return describe_package(self._package)

    def _sort_out(self, inputs: tuple[Any, ...], by_name: dict[str, Any]) -> Call:
        package = self._package
        if len(inputs) > len(self._input_names):
            raise CallError(f"{package.op_id} takes the inputs {listing(package.inputs)}, but got {len(inputs)}.")
        named = dict(zip(self._input_names, inputs, strict=False))
        attrs, args, outputs = {}, {}, {}
        for name, value in by_name.items():
            if name in package.inputs:
                if named.get(name) is not None:
                    raise CallError(f"{package.op_id}: {name} is given twice, by position and by name.")
                named[name] = value
            elif name in package.attributes:
                attrs[name] = value
            elif name in package.args:
                args[name] = value
            elif name not in package.outputs:
                known = [*package.inputs, *package.attributes, *package.args, *package.outputs]
                raise CallError(
                    f"{package.op_id} has no port, attribute or argument {name!r}. {suggestion(name, known)}"
                )
            elif value is not None:
                outputs[name] = value
        return Call(package, self._runtime, named, attrs, args, outputs or None)
