// What the `runtime` group needs of JavaScript, as the global `overheads`. Unlike index.js, it leaves WebGPU as it is.
import { describeAdapter } from "./spinner.js";

/** Transfers as a page would write them, between buffers that exist already and an array of its own. */
function openTransfers(device, size) {
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  const values = new Uint32Array(size / 4).map((_, index) => index);
  const buffer = device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
  const staging = device.createBuffer({ size, usage: COPY_DST | MAP_READ });
  return {
    async upload() {
      device.queue.writeBuffer(buffer, 0, values);
      await device.queue.onSubmittedWorkDone();
    },
    async readback() {
      const encoder = device.createCommandEncoder();
      encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
      device.queue.submit([encoder.finish()]);
      await staging.mapAsync(GPUMapMode.READ);
      values.set(new Uint32Array(staging.getMappedRange()));
      staging.unmap();
    },
    close() {
      buffer.destroy();
      staging.destroy();
    },
  };
}

globalThis.overheads = { describeAdapter, openTransfers };
