// The page owns the GPUDevice and a buffer. Python's kernel fills the buffer, and the page's shader draws it.

import { requestAdapter } from "../common/platform.js";
import { loadPyodide } from "../pyodide/pyodide.mjs";

const PYTHON = `
import numpy as np
import wgkernels as wk

device = await wk.adopt_device(gpu_device)
gemm = await wk.get_kernel("com.microsoft.FusedGemm", device=device)
field = device.wrap(gpu_buffer, (size, size), "float32")

# A sum of standing waves is a product of two thin matrices.
rng = np.random.default_rng(1)
down, across, speed = rng.uniform(-14, 14, (3, 8, 1)).astype(np.float32)
position = np.linspace(0, 1, size, dtype=np.float32)
columns = device.tensor(np.sin(across * position + speed))

def step(seconds):
    rows = np.sin(down * position + speed * seconds / 8)
    gemm(rows, columns, transA=1, activation="Tanh", Y=field)
    field.buffer  # Asking for the buffer submits the queued work, ahead of the page's drawing.

step
`;

const WGSL = `
override size: u32;
@group(0) @binding(0) var<storage> field: array<f32>;

@vertex fn cover(@builtin(vertex_index) corner: u32) -> @builtin(position) vec4f {
  return vec4f(array(vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3))[corner], 0, 1);
}

@fragment fn shade(@builtin(position) pixel: vec4f) -> @location(0) vec4f {
  let value = field[u32(pixel.y) * size + u32(pixel.x)];
  return vec4f(mix(vec3f(0.1, 0.1, 0.4), vec3f(1, 0.7, 0.3), value * 0.5 + 0.5), 1);
}
`;

export async function animate(canvas, onFrame) {
  const adapter = await requestAdapter();
  if (!adapter) throw new Error("This browser offers no WebGPU adapter.");
  const device = await adapter.requestDevice();
  const size = canvas.width;
  const buffer = device.createBuffer({ size: 4 * size * size, usage: GPUBufferUsage.STORAGE });

  const pyodide = await loadPyodide({ packages: ["wgkernels"] });
  const globals = pyodide.toPy({ gpu_device: device, gpu_buffer: buffer, size });
  const step = await pyodide.runPythonAsync(PYTHON, { globals });
  const draw = painter(device, canvas, buffer);

  for (let frames = 1; ; frames++) {
    step((await new Promise(requestAnimationFrame)) / 1000);
    draw();
    await device.queue.onSubmittedWorkDone(); // Or frames would pile up on a slow GPU.
    onFrame(frames);
  }
}

function painter(device, canvas, buffer) {
  const format = navigator.gpu.getPreferredCanvasFormat();
  const context = canvas.getContext("webgpu");
  context.configure({ device, format });
  const module = device.createShaderModule({ code: WGSL });
  const pipeline = device.createRenderPipeline({
    layout: "auto",
    vertex: { module },
    fragment: { module, constants: { size: canvas.width }, targets: [{ format }] },
  });
  const entries = [{ binding: 0, resource: { buffer } }];
  const bindings = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });

  return () => {
    const encoder = device.createCommandEncoder();
    const view = context.getCurrentTexture().createView();
    const pass = encoder.beginRenderPass({ colorAttachments: [{ view, loadOp: "clear", storeOp: "store" }] });
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, bindings);
    pass.draw(3);
    pass.end();
    device.queue.submit([encoder.finish()]);
  };
}
