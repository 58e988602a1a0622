"""The part that runs in Pyodide: it runs one contender on one case, checks the result and takes the time."""

import gc
from contextlib import contextmanager

import numpy as np
from js import Object
from pyodide.ffi import create_proxy, to_js

import wgkernels as wk

from .cases import DTYPES, Dft, PackedMatMulInteger, Rfftn
from .goals import NOT_MEASURED, PEER_TOLERANCE
from .single import Operator
from .workload import Workload


def as_js(value):
    return to_js(value, dict_converter=Object.fromEntries)


@contextmanager
def js_function(function):
    proxy = create_proxy(function)
    try:
        yield proxy
    finally:
        proxy.destroy()


def verdict(error, tolerance):
    return {"status": "ok" if error <= tolerance else "wrong", "error": error if np.isfinite(error) else None}


def by_port(case, kernel, tensors):
    """The inputs under the kernel's names for them, and its name for the output."""
    if not isinstance(case, Operator | PackedMatMulInteger):
        return tensors, case.output.name
    ports = zip(kernel._package.inputs, case.input_names, strict=False)
    return {port: tensors[name] for port, name in ports if name}, next(iter(kernel._package.outputs))


class Contenders:
    """The steps that the desktop may ask for. The last case's arrays are kept between steps."""

    def __init__(self, bench):
        self._bench = bench  # See js/index.js.
        self._devices = {}
        self._kernels = {}
        self._workload = None
        self._tensors = {}

    async def start(self, heater):
        adapter = (await self._bench.describeAdapter()).to_py()
        if heater and not adapter["software"]:
            self._bench.startHeater()
        return adapter

    async def step(self, name, arguments):
        try:
            result = await getattr(self, name)(**arguments)
        except Exception as error:
            result = {"status": "failed", "cause": f"{type(error).__name__}: {error}"}
        return result | {"restart": self._bench.deviceWasLost()}

    async def ceilings(self, names):
        return (await self._bench.measureCeilings(as_js(names))).to_py()

    async def ours(self, trial, samples, queued=0):
        case = trial.case
        if not trial.package and case.op not in wk.list_kernels():
            return {"status": "absent"}
        workload = self._load(case)
        kernel = await self._kernel(trial)
        device = kernel.device
        tensors = self._tensors.setdefault(trial.without, {})
        for port in case.inputs:
            if port.name not in tensors:
                tensors[port.name] = device.tensor(workload.arrays[port.name], constant=port.constant)
        inputs, output_name = by_port(case, kernel, {port.name: tensors[port.name] for port in case.inputs})

        if isinstance(case, Rfftn):
            variant = "wk.fft"
            output = await wk.fft.rfftn(inputs["input"])

            async def work():
                await wk.fft.rfftn(inputs["input"])
                await device.synchronize()

        else:
            # Zeros, because a pooled buffer may still hold the last trial's right answer.
            output = device.zeros(case.output.shape, DTYPES[case.output.dtype])
            options = {"attrs": case.attrs, "variant": trial.variant, "tunables": trial.tunables}
            options["outputs"] = {output_name: output}

            async def work():
                kernel.run(inputs, **options)
                await device.synchronize()

            await work()
            variant = kernel.explain(inputs, **options).variant

        async def chain(count):
            latest, *others = inputs.values()
            for _ in range(count):
                latest = kernel(latest, *others)
            await device.synchronize()

        buffer = output.buffer
        try:
            sampled = await self._bench.readRuns(buffer, as_js(workload.byte_runs))
            result = {"variant": variant} | verdict(workload.error(sampled.to_bytes(), case), case.tolerance)
            if result["status"] == "wrong":
                await output.numpy()  # If the GPU refused the work, this raises with the cause.
            with js_function(chain if queued else work) as function:
                return result | await self._time(function, samples, queued)
        finally:
            output.close()
            buffer.destroy()

    async def same_passes(self, trials):
        """Whether trials of one case come to the same shaders, uniforms and dispatches."""
        case, plans = trials[0].case, []
        specs = {port.name: wk.Spec(port.shape, port.numpy_dtype) for port in case.inputs}
        for trial in trials:
            kernel = await self._kernel(trial)
            inputs, output_name = by_port(case, kernel, specs)
            outputs = {output_name: case.output.shape}
            plans.append(kernel.explain(inputs, attrs=case.attrs, outputs=outputs, tunables=trial.tunables).passes)
        return {"same": all(plan == plans[0] for plan in plans)}

    async def ort(self, case, part, model, layout, matrices, samples, queued=0):
        """`part` is what the model computes, from some of the inputs of `case`."""
        arrays = self._load(case).arrays
        inputs = {port.name: arrays[port.name] for port in part.inputs}
        description = {
            "model": model,
            "layout": layout,
            "matrices": matrices,
            "weights": [port.name for port in part.inputs if port.constant],
        }
        result = await self._peer("ort", description, inputs, part, samples, queued)
        return result or {"status": "cpu"}

    async def jax(self, case, samples, queued=0):
        inputs = self._load(case).arrays
        if isinstance(case, Dft):
            inputs = dict(zip(("real", "imag"), np.moveaxis(inputs["input"], -1, 0), strict=False))
        description = {"kind": "Rfftn" if isinstance(case, Rfftn) else case.op.rpartition(".")[2], "attrs": case.attrs}
        return await self._peer("jax", description, inputs, case, samples, queued) or NOT_MEASURED

    async def _peer(self, name, description, arrays, case, samples, queued):
        inputs = [{"name": port, "shape": array.shape, "dtype": array.dtype.name} for port, array in arrays.items()]
        proxies = [create_proxy(array.ravel().view(np.uint8)) for array in arrays.values()]
        peer = await self._bench.openPeer(name, as_js(description | {"inputs": inputs}), to_js(proxies))
        for proxy in proxies:
            proxy.destroy()
        if not peer:
            return None
        try:
            sampled = await peer.sample(as_js(self._workload.byte_runs))
            result = verdict(self._workload.error(sampled.to_bytes(), case), PEER_TOLERANCE)
            return result | await self._time(peer.chain if queued else peer.work, samples, queued)
        finally:
            await peer.close()

    async def _time(self, function, samples, queued):
        timing = self._bench.timeQueued(function, queued) if queued else self._bench.timeOnGpu(function, samples)
        result = (await timing).to_py()
        if result["ms"] <= 0:
            raise RuntimeError("the clock saw no compute pass")
        return result

    def _load(self, case):
        """Making and uploading large arrays is slow, so those that the last case had too are kept."""
        last = self._workload
        if not last or last.case != case:
            pairs = zip(case.inputs, last.case.inputs if last else (), strict=False)
            made = {port.name: last.arrays[port.name] for port, earlier in pairs if port == earlier}
            for tensors in self._tensors.values():
                for name in tensors.keys() - made.keys():
                    tensors.pop(name).close()
            self._workload = last = None
            gc.collect(1)
            self._workload = Workload(case, made)
        return self._workload

    async def _kernel(self, trial):
        if trial.without not in self._devices:
            self._devices[trial.without] = await wk.request_device(without=list(trial.without))
        key = (trial.without, trial.package or trial.case.op)
        if key not in self._kernels:
            load = wk.get_local_kernel if trial.package else wk.get_kernel
            self._kernels[key] = await load(key[1], device=self._devices[trial.without])
        return self._kernels[key]
