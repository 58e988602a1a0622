"""Watches what the runtime really asks of WebGPU. For use inside Pyodide."""

from contextlib import asynccontextmanager

import wgkernels as wk

# Opens a GPUDevice that counts the calls made on it, and passes each of them on.
_WATCHED_DEVICE = """async () => {
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const device = await adapter.requestDevice();
  const seen = { buffers: 0, destroyed: 0, pipelines: 0, stalls: 0, dispatches: 0, submits: 0, prods: 0 };
  seen.largestSubmit = 0;
  let submitted = 0;
  const after = (object, method, action) => {
    const original = object[method].bind(object);
    object[method] = (...args) => {
      const result = original(...args);
      action(result, ...args);
      return result;
    };
  };
  after(device, "createBuffer", (buffer) => {
    seen.buffers++;
    after(buffer, "destroy", () => seen.destroyed++);
  });
  after(device, "createComputePipeline", () => [seen.pipelines++, seen.stalls++]);
  after(device, "createComputePipelineAsync", () => seen.pipelines++);
  after(device, "createCommandEncoder", (encoder) =>
    after(encoder, "beginComputePass", (pass) => after(pass, "dispatchWorkgroups", () => seen.dispatches++)),
  );
  after(device.queue, "submit", (_, commandBuffers) => {
    seen[commandBuffers.length ? "submits" : "prods"]++;
    seen.largestSubmit = Math.max(seen.largestSubmit, seen.dispatches - submitted);
    submitted = seen.dispatches;
  });
  return [device, seen];
}"""


def js(code):
    from pyodide.code import run_js

    return run_js(code)


@asynccontextmanager
async def watched_device():
    """A new device with WebGPU's default limits, and its running counts."""
    gpu_device, seen = await js(_WATCHED_DEVICE)()
    device = await wk.adopt_device(gpu_device)
    try:
        yield device, seen
    finally:
        device.close()
        gpu_device.destroy()
