// Times workgroups of plain arithmetic, each of which is enough to keep one core busy.
async (device) => {
  const code = `@group(0) @binding(0) var<storage, read_write> steps: u32;
@compute @workgroup_size(256) fn main(@builtin(local_invocation_index) thread: u32) {
  var x = mat4x4f(vec4f(0, 1, 2, 3), vec4f(4, 5, 6, 7), vec4f(8, 9, 10, 11), vec4f(f32(thread)));
  x[3] += x[0];
  for (var left = steps; left > 0u; left--) {
    ${"x = mat4x4f(fma(x[0], x[0], x[1]), fma(x[1], x[1], x[2]), fma(x[2], x[2], x[3]), fma(x[3], x[3], x[0]));".repeat(4)}
  }
  if (determinant(x) == 0.25) { steps = 0u; }
}`;
  const module = device.createShaderModule({ code });
  const pipeline = await device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  const buffer = device.createBuffer({ size: 4, usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST });
  const entries = [{ binding: 0, resource: { buffer } }];
  const group = device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });

  /** Gives the seconds until they are done. */
  return async (workgroups, steps) => {
    device.queue.writeBuffer(buffer, 0, Uint32Array.of(steps));
    const encoder = device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(pipeline);
    pass.setBindGroup(0, group);
    pass.dispatchWorkgroups(workgroups);
    pass.end();
    const start = performance.now();
    device.queue.submit([encoder.finish()]);
    await device.queue.onSubmittedWorkDone();
    return (performance.now() - start) / 1000;
  };
};
