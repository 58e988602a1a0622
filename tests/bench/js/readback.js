// Reads short runs of any library's GPUBuffer, which costs far less than reading all of it.
// Import it before the library makes the buffer.
const owners = new WeakMap(); // buffer -> device
const watched = new WeakSet();
let lost = false;

const createBuffer = GPUDevice.prototype.createBuffer;
GPUDevice.prototype.createBuffer = function (descriptor) {
  const buffer = createBuffer.call(this, descriptor);
  owners.set(buffer, this);
  if (!watched.has(this)) {
    watched.add(this);
    this.lost.then(({ reason }) => (lost ||= reason !== "destroyed"));
  }
  return buffer;
};

/** Whether any library's device has been lost, other than by closing it. */
export const deviceWasLost = () => lost;

/** The `length` bytes at each of `starts`, end to end. */
export function pickRuns(bytes, { starts, length }) {
  const picked = new Uint8Array(starts.length * length);
  for (const [i, start] of starts.entries()) picked.set(bytes.subarray(start, start + length), i * length);
  return picked;
}

/** As pickRuns, from a GPUBuffer. */
export async function readRuns(buffer, { starts, length }) {
  // Copies move whole words, and a run of f16 may begin or end in the middle of one.
  const slot = 4 * Math.ceil(length / 4) + 4;
  const device = owners.get(buffer);
  const usage = GPUBufferUsage.COPY_DST | GPUBufferUsage.MAP_READ;
  const staging = device.createBuffer({ size: starts.length * slot, usage });
  const encoder = device.createCommandEncoder();
  starts.forEach((start, i) => {
    const from = start - (start % 4);
    encoder.copyBufferToBuffer(buffer, from, staging, i * slot, Math.min(slot, buffer.size - from));
  });
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const staged = starts.map((start, i) => i * slot + (start % 4));
  const picked = pickRuns(new Uint8Array(staging.getMappedRange()), { starts: staged, length });
  staging.destroy();
  return picked;
}
