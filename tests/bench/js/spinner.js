// A fixed piece of arithmetic on a device of its own: about 4 ms on an H200.
const SPIN = `@group(0) @binding(0) var<storage, read_write> out: f32;
@compute @workgroup_size(256) fn main(@builtin(local_invocation_index) thread: u32) {
  var x = vec4f(0, 1, 2, 3) + f32(thread);
  for (var i = 0; i < 4096; i++) { x = fma(x, x, vec4f(0.5)); }
  if (x.x + x.y + x.z + x.w == 0.25) { out = 1; }
}`;

export function isSoftware({ isFallbackAdapter, architecture, description }) {
  return isFallbackAdapter || /swiftshader|llvmpipe|software/i.test(`${architecture} ${description}`);
}

export async function requestAdapter() {
  // A browser that has only just started may answer null once.
  const request = () => navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  const adapter = (await request()) ?? (await request());
  if (!adapter) throw Error("this browser has no WebGPU adapter");
  return adapter;
}

export async function describeAdapter() {
  const { info, features } = await requestAdapter();
  const { vendor, architecture, description } = info;
  const browser = navigator.userAgent;
  return { vendor, architecture, description, browser, software: isSoftware(info), features: [...features].sort() };
}

/** Submits one dispatch of `pipeline`, whose bindings are `buffers` in order. */
export function dispatcher(device, pipeline, buffers, workgroups) {
  const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
  return () => {
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(...workgroups);
    pass.end();
    device.queue.submit([encoder.finish()]);
  };
}

export async function openSpinner() {
  const device = await (await requestAdapter()).requestDevice();
  const module = device.createShaderModule({ code: SPIN });
  const pipeline = device.createComputePipeline({ layout: "auto", compute: { module } });
  const buffer = device.createBuffer({ size: 4, usage: GPUBufferUsage.STORAGE });
  return { device, spin: dispatcher(device, pipeline, [buffer], [32768]) };
}
