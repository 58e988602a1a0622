"""Plays a list of steps on a device, in one go so that they share submits as a user's calls would."""

import asyncio
from contextlib import suppress

import wgkernels as wk
from tests.support import toys


async def play(device, steps):
    """Gives what each read found: an array, or None for a `DeviceError`."""
    documents = {"add": toys.ADD, "increment": toys.INCREMENT_IN_PLACE, "fail": toys.UNCOMPILABLE}
    kernels = {name: await toys.kernel(device, document) for name, document in documents.items()}
    tensors, reads = {}, []
    for step in steps:
        match step:
            case "upload", name, array:
                tensors[name] = device.tensor(array)
            case "call", name, kernel, inputs, target:
                data = [tensors[value] if isinstance(value, int) else value for value in inputs]
                tensors[name] = kernels[kernel](*data, **{} if target is None else {"y": tensors[target]})
                del data
            case "reshape", name, source, shape:
                tensors[name] = tensors[source].reshape(shape)
            case "write", name, array, start:
                tensors[name].write(array, start=start)
            case "drop", name:
                del tensors[name]
            case "read", name:
                reads.append(asyncio.ensure_future(_or_none(tensors[name].numpy())))
            case ("yield",):
                await asyncio.sleep(0)
            case ("wait",):
                await _or_none(device.synchronize())
    results = await asyncio.gather(*reads)
    await _or_none(device.synchronize())
    return results


async def _or_none(awaitable):
    with suppress(wk.DeviceError):
        return await awaitable
