// Tries out small shaders on a device that is being opened. Each call compiles off the GPU process's main thread, so
// several overlap, and none rejects or leaves an error for the page to see.
(() => {
  /** Gives what `action` resolves to, or null if WebGPU objects to it. */
  async function attempt(device, action) {
    for (const filter of ["out-of-memory", "internal", "validation"]) device.pushErrorScope(filter);
    const result = (async () => action())();
    const errors = [device.popErrorScope(), device.popErrorScope(), device.popErrorScope()];
    return Promise.all([result, ...errors]).then(
      ([value, ...found]) => (found.some(Boolean) ? null : value),
      () => null,
    );
  }

  function compile(device, code) {
    return attempt(device, () =>
      device.createComputePipelineAsync({ layout: "auto", compute: { module: device.createShaderModule({ code }) } }),
    );
  }

  async function runEach(device, pipelines) {
    const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const buffer = device.createBuffer({ size: 4, usage: STORAGE | COPY_SRC });
    const staging = device.createBuffer({ size: 4, usage: COPY_DST | MAP_READ });
    try {
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      for (const pipeline of pipelines) {
        const entries = [{ binding: 0, resource: { buffer } }];
        pass.setPipeline(pipeline);
        pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
        pass.dispatchWorkgroups(1);
      }
      pass.end();
      encoder.copyBufferToBuffer(buffer, 0, staging, 0, 4);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      return new Uint32Array(staging.getMappedRange())[0];
    } finally {
      buffer.destroy();
      staging.destroy();
    }
  }

  return {
    compiles: async (device, code) => Boolean(await compile(device, code)),

    /** Runs one workgroup of each shader on the same counter, and gives its value, or 0 if anything fails. */
    async count(device, ...codes) {
      const pipelines = await Promise.all(codes.map((code) => compile(device, code)));
      return (pipelines.every(Boolean) && (await attempt(device, () => runEach(device, pipelines)))) || 0;
    },
  };
})();
