// The most that WGSL gets from this adapter: copying in GB/s, and arithmetic in tera-operations a second.
import { dispatcher, isSoftware, requestAdapter } from "./spinner.js";
import { timeOnGpu } from "./timing.js";

const THREADS = 256;
const CHAINS = 8; // Independent sums in each thread, so that latency is hidden.
const UNROLL = 8;
const SAMPLES = 5;

const repeat = (count, line) => Array.from({ length: count }, (_, i) => line(i)).join("\n");

const BINDINGS = `
@group(0) @binding(0) var<storage, read> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> sink: array<vec4u>;`;

// Memory may move faster when it is all alike. These bits are also modest numbers as f32 and as f16.
const FILL = `
@group(0) @binding(0) var<storage, read_write> sink: array<vec4u>;
@compute @workgroup_size(${THREADS})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let at = id.y * groups.x * ${THREADS} + id.x;
  let mixed = (at * 4 + vec4u(0, 1, 2, 3)) * 2654435761u;
  sink[at] = ((mixed ^ (mixed >> vec4u(15))) * 2246822519u) & vec4u(0xb7ffb7ffu);
}`;

const copyShader = (perThread) => `${BINDINGS}
@compute @workgroup_size(${THREADS})
fn main(
  @builtin(workgroup_id) group: vec3u,
  @builtin(num_workgroups) groups: vec3u,
  @builtin(local_invocation_index) thread: u32,
) {
  let at = (group.y * groups.x + group.x) * ${THREADS * perThread} + thread;
  ${repeat(perThread, (i) => `let piece${i} = source[at + ${i * THREADS}];`)}
  ${repeat(perThread, (i) => `sink[at + ${i * THREADS}] = piece${i};`)}
}`;

// The last line makes the sums count as used, with no time spent on storing them.
const chainShader = (type, step, rounds) => `${BINDINGS}
@compute @workgroup_size(${THREADS}) fn main(@builtin(local_invocation_index) thread: u32) {
  let factor = bitcast<${type}>(source[thread]);
  ${repeat(CHAINS, (i) => `var x${i} = bitcast<${type}>(source[thread + ${i + 1}]);`)}
  for (var round = 0; round < ${rounds}; round++) {
    ${repeat(UNROLL * CHAINS, (i) => `x${i % CHAINS} = ${step(`x${i % CHAINS}`)};`)}
  }
  let total = bitcast<vec4u>(factor ${repeat(CHAINS, (i) => `+ x${i}`)});
  if (total.x + total.y + total.z + total.w == 12345u) { sink[thread] = total; }
}`;

const fmaStep = (x) => `fma(${x}, factor, vec4f(0.5))`;
const dotStep = (x) => `${x} + vec4i(${repeat(4, (i) => `dot4I8Packed(u32(${x}[${i}]), u32(factor[${i}])),`)})`;

const matrixShader = ({ componentType, resultComponentType, M, N, K }, rounds) => `
${componentType === "f16" ? "enable f16;" : ""}
enable chromium_experimental_subgroup_matrix;
alias Left = subgroup_matrix_left<${componentType}, ${K}, ${M}>;
alias Right = subgroup_matrix_right<${componentType}, ${N}, ${K}>;
alias Sum = subgroup_matrix_result<${resultComponentType}, ${N}, ${M}>;
${BINDINGS}
@compute @workgroup_size(${THREADS}) fn main(@builtin(workgroup_id) group: vec3u) {
  ${repeat(2, (i) => `let left${i} = subgroupMatrixLoad<Left, row_major>(&source, ${i * 256}u, 8u);`)}
  ${repeat(4, (i) => `let right${i} = subgroupMatrixLoad<Right, row_major>(&source, ${512 + i * 256}u, 8u);`)}
  ${repeat(CHAINS, (i) => `var sum${i}: Sum;`)}
  for (var round = 0; round < ${rounds}; round++) {
    ${repeat(CHAINS, (i) => `sum${i} = subgroupMatrixMultiplyAccumulate(left${i >> 2}, right${i % 4}, sum${i});`)}
  }
  let at = group.x * ${CHAINS * 128}u;
  ${repeat(CHAINS, (i) => `subgroupMatrixStore<row_major>(&sink, at + ${i * 128}u, sum${i}, 8u);`)}
}`;

class Rig {
  static async open() {
    const adapter = await requestAdapter();
    const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
    const device = await adapter.requestDevice({
      requiredFeatures: [...adapter.features],
      requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
    });
    const rig = new Rig(device, isSoftware(adapter.info));
    dispatcher(device, await rig.compile(FILL), rig.buffers.slice(0, 1), rig.gridOverBuffer(1))();
    return rig;
  }

  constructor(device, software) {
    this.device = device;
    this.info = device.adapterInfo;
    // Far larger than any GPU's cache.
    const largest = 2 ** Math.floor(Math.log2(device.limits.maxStorageBufferBindingSize));
    this.bytes = Math.min(software ? 2 ** 22 : 2 ** 29, largest);
    this.workgroups = software ? 4 : 8192;
    this.rounds = software ? 4 : 256;
    this.buffers = [0, 1].map(() => device.createBuffer({ size: this.bytes, usage: GPUBufferUsage.STORAGE }));
  }

  gridOverBuffer(perThread) {
    return [256, this.bytes / 16 / THREADS / perThread / 256];
  }

  async compile(code) {
    const module = this.device.createShaderModule({ code });
    const error = (await module.getCompilationInfo()).messages.find(({ type }) => type === "error");
    if (error) throw Error(error.message);
    return this.device.createComputePipelineAsync({ layout: "auto", compute: { module } });
  }

  /** `amount` over the best time in seconds. */
  async rate(amount, code, workgroups) {
    const submit = dispatcher(this.device, await this.compile(code), this.buffers, workgroups);
    submit();
    await this.device.queue.onSubmittedWorkDone();
    const { samples, unsettled } = await timeOnGpu(submit, SAMPLES);
    this.unsettled ||= unsettled;
    return (amount / Math.min(...samples)) * 1000;
  }

  async copy() {
    const rates = [];
    for (const perThread of [1, 2, 4]) {
      rates.push(await this.rate((2 * this.bytes) / 1e9, copyShader(perThread), this.gridOverBuffer(perThread)));
    }
    return Math.max(...rates);
  }

  chains(type, step, operationsPerStep) {
    const steps = this.workgroups * THREADS * this.rounds * UNROLL * CHAINS;
    return this.rate((steps * operationsPerStep) / 1e12, chainShader(type, step, this.rounds), [this.workgroups]);
  }

  /** With the largest tile of this type, or null if there is none. */
  matrices(component, result) {
    const volume = ({ M, N, K }) => M * N * K;
    const [tile] = [...(this.info.subgroupMatrixConfigs ?? [])]
      .filter((config) => config.componentType === component && config.resultComponentType === result)
      .sort((a, b) => volume(b) - volume(a));
    if (!tile || (component === "f16" && !this.device.features.has("shader-f16"))) return null;
    const rounds = 4 * this.rounds; // Enough that the loads and stores count for nothing.
    const products = this.workgroups * (THREADS / this.info.subgroupMaxSize) * rounds * CHAINS;
    return this.rate((products * 2 * volume(tile)) / 1e12, matrixShader(tile, rounds), [this.workgroups]);
  }
}

const CEILINGS = {
  copy: (rig) => rig.copy(),
  f32_fma: (rig) => rig.chains("vec4f", fmaStep, 8),
  packed_dot: (rig) => rig.chains("vec4i", dotStep, 32),
  matrix_f16: (rig) => rig.matrices("f16", "f32"),
  matrix_i8: (rig) => rig.matrices("i8", "i32"),
};

/** Gives `rates` for those of `names` that the adapter has, and `failures` for those that would not run. */
export async function measureCeilings(names) {
  const rig = await Rig.open();
  const rates = {};
  const failures = {};
  for (const name of names) {
    try {
      const rate = await CEILINGS[name](rig);
      if (rate) rates[name] = rate;
    } catch (error) {
      failures[name] = error.message;
    }
  }
  rig.device.destroy();
  return { rates, failures, unsettled: Boolean(rig.unsettled) };
}
