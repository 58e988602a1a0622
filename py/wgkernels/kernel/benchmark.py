"""Checks and times the ways to run one call, on copies of whatever that call would change."""

from __future__ import annotations

from wgkernels.arrays import Array
from wgkernels.errors import KernelError
from wgkernels.gpu.profile import Profile
from wgkernels.gpu.runtime import Runtime
from wgkernels.gpu.tensor import Tensor
from wgkernels.gpu.winners import Choice
from wgkernels.kernel import checking
from wgkernels.kernel.call import Call
from wgkernels.kernel.running import run_call

# Browsers round timestamps to about 0.1 ms, and a wait for the GPU varies by a millisecond or so.
_SAMPLE_SECONDS = 0.01
_MOST_CALLS = 256
_SAMPLES = 2
# A candidate whose one call takes this many times a whole sample of the standard's is timed no further.
_HOPELESS = 2


class CallBenchmark:
    def __init__(self, runtime: Runtime, call: Call) -> None:
        self._runtime = runtime
        self._checked = _on_gpu(runtime, call)
        self._timed = _on_gpu(runtime, self._checked)  # Timing changes what the kernel updates in place.
        self._standard: dict[str, Array] = {}
        self._calls = 1
        self.clock = "gpu" if "timestamp-query" in runtime.info.features else "wall"
        self.sample_seconds = _SAMPLE_SECONDS
        """What a sample of the standard takes by the wall clock."""

    async def set_standard(self, choice: Choice) -> float:
        """Takes its results as the right ones, and gives its time."""
        self._standard = await checking.run_on_poison(self._runtime, self._checked, *choice)
        await self._run(choice, 1)  # Does the work that is done once.
        while (wall := await self._least_wall_seconds(choice)) < _SAMPLE_SECONDS and self._calls < _MOST_CALLS:
            self._calls *= 4
        self.sample_seconds = max(wall, _SAMPLE_SECONDS)
        return min([await self._sample(choice) for _ in range(_SAMPLES)])

    async def time_if_right(self, choice: Choice) -> float:
        results = await checking.run_on_poison(self._runtime, self._checked, *choice)
        for name, standard in self._standard.items():
            if not checking.agree(results[name], standard):
                raise KernelError(f"Its {name} differs from the default's.")
        await self._run(choice, 1)
        single = _seconds(await self._run(choice, 1))
        if single > _HOPELESS * self.sample_seconds:
            return single
        return min([await self._sample(choice) for _ in range(_SAMPLES)])

    async def alternate(self, first: Choice, second: Choice, pairs: int) -> tuple[list[float], list[float]]:
        for choice in (first, second):
            await self._run(choice, 1)  # A rejected candidate may have emptied the caches.
        times = [(await self._sample(first), await self._sample(second)) for _ in range(pairs)]
        return [pair[0] for pair in times], [pair[1] for pair in times]

    async def _least_wall_seconds(self, choice: Choice) -> float:
        return min([(await self._run(choice, self._calls)).wall_seconds for _ in range(_SAMPLES)])

    async def _sample(self, choice: Choice) -> float:
        return _seconds(await self._run(choice, self._calls)) / self._calls

    async def _run(self, choice: Choice, calls: int) -> Profile:
        async with Profile(self._runtime) as profile:
            for _ in range(calls):
                run_call(self._runtime, self._timed, *choice)
        return profile


def _seconds(profile: Profile) -> float:
    return profile.wall_seconds if profile.gpu_seconds is None else profile.gpu_seconds


def _on_gpu(runtime: Runtime, call: Call) -> Call:
    """The same call, with its arrays uploaded and with none of the caller's tensors to write."""
    package = call.package
    tensors = {
        name: data if isinstance(data, Tensor) and name not in package.outputs else runtime.device.tensor(data)
        for name, data in call.data.items()
    }
    return Call(package, runtime, call.specs | tensors, call.attrs, call.args, call.outputs)
