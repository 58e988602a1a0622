"""The part of the `runtime` group that runs in Pyodide. It imports wgkernels late, since that import is timed."""

import gc
import time

import numpy as np
from js import overheads

from .workload import Workload

ROUNDS = 7
CALLS = 200


def seconds_of(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


async def seconds_awaiting(work):
    start = time.perf_counter()
    await work()
    return time.perf_counter() - start


async def describe_adapter():
    return (await overheads.describeAdapter()).to_py()


async def first_result(case):
    """The seconds of each stage from the import to a result on the host, which must be right."""
    workload = Workload(case)
    marks = [time.perf_counter()]
    import wgkernels as wk

    marks.append(time.perf_counter())
    await wk.get_device()
    marks.append(time.perf_counter())
    kernel = await wk.get_kernel(case.op)
    marks.append(time.perf_counter())
    tensor = kernel(**workload.arrays, **case.attrs)
    marks.append(time.perf_counter())
    result = await tensor.numpy()
    marks.append(time.perf_counter())
    if not (error := workload.error_of(result)) <= case.tolerance:
        raise AssertionError(f"{case.name} has an error of {error}")
    return dict(zip(["import", "device", "load", "plan", "compile and run"], np.diff(marks).tolist(), strict=True))


def fits(case, info):
    largest = max(port.nbytes for port in (*case.inputs, case.output))
    has_dtype = case.output.dtype != "f16" or "shader-f16" in info.features
    return has_dtype and largest <= info.limits["maxStorageBufferBindingSize"]


async def planning(cases):
    """For each case in turn, the seconds that its plan takes, and how many of its shaders no earlier one had."""
    import wgkernels as wk
    from wgkernels.plan import Request, make_plan

    kernel = await wk.get_kernel(cases[0].op)
    outcomes, shaders = [], set()
    for case in (case for case in cases if fits(case, kernel.device.info)):
        request = Request({port.name: wk.Spec(port.shape, port.numpy_dtype) for port in case.inputs}, case.attrs)
        start = time.perf_counter()
        plan = make_plan(kernel._package, request, kernel.device.info)
        seconds = time.perf_counter() - start
        texts = {step.wgsl for step in plan.passes}
        outcomes.append({"name": case.name, "seconds": seconds, "new_shaders": len(texts - shaders)})
        shaders |= texts
    return outcomes


async def host_seconds(device, work):
    """The median time that `work` takes of Python's thread, with the encoding and the submit of what it queues."""

    def work_and_submit():
        work()
        device._runtime.queue.flush()

    times = []
    for _ in range(1 + ROUNDS):
        times.append(seconds_of(work_and_submit))
        await device.synchronize()
    return float(np.median(times[1:]))


async def repeated_call(case, on_host=0):
    """The seconds of one call. So many of its first inputs are arrays, and the rest tensors."""
    import wgkernels as wk

    kernel, attrs = await wk.get_kernel(case.op), case.attrs
    arrays = list(Workload(case).arrays.values())
    inputs = [*arrays[:on_host], *map(kernel.device.tensor, arrays[on_host:])]

    def calls():
        for _ in range(CALLS):
            kernel(*inputs, **attrs)

    return await host_seconds(kernel.device, calls) / CALLS


async def chained_calls(case, count):
    """The seconds for each of `count` calls, each fed by the last: in Python, in submits, and in the final wait."""
    import wgkernels as wk

    kernel = await wk.get_kernel(case.op)
    first, *others = map(kernel.device.tensor, Workload(case).arrays.values())
    queue, submits, rounds = kernel.device._runtime.queue, [], []

    def chain():
        latest = first
        for _ in range(count):
            latest = kernel(latest, *others)
        queue.flush()

    queue.flush = lambda flush=queue.flush: submits.append(seconds_of(flush))
    for _ in range(1 + ROUNDS):
        submits.clear()
        queueing, submitting = seconds_of(chain), sum(submits)
        rounds.append([queueing - submitting, submitting, await seconds_awaiting(kernel.device.synchronize)])
    del queue.flush
    return dict(zip(["Python", "submits", "waiting"], (np.median(rounds[1:], axis=0) / count).tolist(), strict=True))


async def replay(case):
    """The seconds for each dispatch of a captured chain of calls, each fed by the last."""
    import wgkernels as wk

    kernel = await wk.get_kernel(case.op)
    device = kernel.device
    first, *others = map(device.tensor, Workload(case).arrays.values())

    def chain(latest):
        for _ in range(CALLS):
            latest = kernel(latest, *others)
        return latest

    captured = await device.capture(chain, first)
    np.testing.assert_array_equal(await captured(first).numpy(), await chain(first).numpy())
    dispatches = CALLS * len(kernel.explain(Workload(case).arrays).passes)
    return await host_seconds(device, lambda: [captured(first) for _ in range(4)]) / 4 / dispatches


async def transfers(nbytes):
    """The median seconds of an upload and a readback, each in alternation with plain JavaScript's."""
    import wgkernels as wk

    device = await wk.get_device()
    plain = overheads.openTransfers(device.gpu_device, nbytes)
    array = np.arange(nbytes // 4, dtype=np.uint32)
    tensor = device.tensor(array)
    np.testing.assert_array_equal(await tensor.numpy(), array)

    async def upload():
        device.tensor(array)
        await device.gpu_device.queue.onSubmittedWorkDone()  # As JavaScript waits. `synchronize` adds a readback.

    ways = {"upload": upload, "plain upload": plain.upload, "readback": tensor.numpy, "plain readback": plain.readback}
    times = {name: [] for name in ways}
    for _ in range(1 + ROUNDS):
        for name, way in ways.items():
            times[name].append(await seconds_awaiting(way))
            gc.collect(0)
    plain.close()
    return {name: float(np.median(seconds[1:])) for name, seconds in times.items()}
