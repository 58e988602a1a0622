// Renders the [template, context] pairs on standard input with @huggingface/jinja, and prints a result for each.
import { readFileSync } from "node:fs";
import { Template } from "@huggingface/jinja";

const DTYPES = {
  float32: { bytes: 4, code: 1 },
  uint8: { bytes: 4, code: 2 },
  int8: { bytes: 4, code: 3 },
  uint16: { bytes: 4, code: 4 },
  int16: { bytes: 4, code: 5 },
  int32: { bytes: 4, code: 6 },
  int64: { bytes: 8, code: 7 },
  bool: { bytes: 4, code: 9 },
  float16: { bytes: 2, code: 10 },
  uint32: { bytes: 4, code: 12 },
};
const WGSL_BYTES = { f32: 4, f16: 2, i32: 4, u32: 4, "vec2<u32>": 8 };

function fail(message) {
  throw new Error(message);
}

const wrap = (axis, rank) => ((axis % rank) + rank) % rank;
const checked = (axis, rank) => (axis >= -rank && axis < rank ? wrap(axis, rank) : fail("axis out of range"));
const numel = (shape) => shape.reduce((product, size) => product * size, 1);
const log2ceil = (x) => (x <= 1 ? 0 : Math.ceil(Math.log2(x)));
const findAxis = (axes, axis, rank) => (axes ?? []).findIndex((entry) => wrap(entry, rank) === wrap(axis, rank));

function truthy(value) {
  return typeof value === "object" ? Object.keys(value).length > 0 : Boolean(value);
}

function broadcastShape(a, b) {
  const rank = Math.max(a.length, b.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [x, y] = [a.at(axis - rank) ?? 1, b.at(axis - rank) ?? 1];
    return x === 1 ? y : y === 1 || y === x ? x : fail("shapes do not broadcast");
  });
}

function matmulShape(a, b) {
  if (a.length === 0 || a.at(-1) !== (b.at(-2) ?? b[0])) fail("shapes cannot be multiplied");
  return [...broadcastShape(a.slice(0, -2), b.slice(0, -2)), ...a.slice(-2, -1), ...b.slice(1).slice(-1)];
}

function permuteShape(shape, permutation) {
  const axes = permutation.map((axis) => checked(axis, shape.length));
  if (axes.length !== shape.length || new Set(axes).size !== shape.length) fail("not a permutation");
  return axes.map((axis) => shape[axis]);
}

function moveAxis(shape, from, to) {
  const source = checked(from, shape.length);
  return shape.toSpliced(source, 1).toSpliced(checked(to, shape.length), 0, shape[source]);
}

function isUniqueIntList(values, low, high, modulus = 0) {
  if (!Array.isArray(values) || !values.every((v) => Number.isInteger(v) && v >= low && v < high)) return false;
  return new Set(values.map((v) => (modulus > 0 ? wrap(v, modulus) : v))).size === values.length;
}

const FUNCTIONS = {
  ceil: Math.ceil,
  floor: Math.floor,
  pow: Math.pow,
  min: Math.min,
  max: Math.max,
  ceilDiv: (a, b) => Math.ceil(a / b),
  log2ceil,
  pow2ceil: (x) => 2 ** log2ceil(x),
  numel,
  dim: (shape, axis) => shape[wrap(axis, shape.length)],
  outer: (shape, axis) => numel(shape.slice(0, wrap(axis, shape.length))),
  inner: (shape, axis) => numel(shape.slice(wrap(axis, shape.length) + 1)),
  rows: (shape, axis) => numel(shape.toSpliced(wrap(axis, shape.length), 1)),
  prefix: (shape, count) => shape.slice(0, Math.max(count, 0)),
  suffix: (shape, start) => shape.slice(Math.max(start, 0)),
  fill: (value, count) => Array.from({ length: count }, () => value),
  reversedAxes: (rank) => Array.from({ length: rank }, (_, axis) => rank - 1 - axis),
  moveAxis,
  permuteShape,
  broadcastShape,
  matmulShape,
  broadcastable: (a, b) => a.length <= b.length && a.every((size, i) => size === 1 || size === b.at(i - a.length)),
  sameShape: (a, b) => Array.isArray(a) && JSON.stringify(a) === JSON.stringify(b),
  hasAxis: (axes, axis, rank) => findAxis(axes, axis, rank) >= 0,
  axisValue: (values, axes, axis, rank, otherwise) => values?.[findAxis(axes, axis, rank)] ?? otherwise,
  isUniqueIntList,
  has: (owner, key) => Object.hasOwn(owner ?? {}, key),
  pick: (pairs, otherwise) => (pairs.find(([condition]) => truthy(condition)) ?? [true, otherwise])[1],
  dtypeBytes: (name) => WGSL_BYTES[name] ?? DTYPES[name].bytes,
  onnxDtypeCode: (name) => DTYPES[name].code,
};

// The engine hands a function lists and mappings whose members are still in its own wrappers.
function unwrap(value) {
  if (Array.isArray(value)) return value.map((item) => unwrap(item.value));
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, unwrap(item.value)]));
  return value;
}

function functionsFor(context) {
  const f16Ok = (name) => !["f16", "float16"].includes(name) || Boolean(context.device?.features.has("shader-f16"));
  const entries = Object.entries({ ...FUNCTIONS, f16Ok });
  return Object.fromEntries(entries.map(([name, call]) => [name, (...values) => call(...values.map(unwrap))]));
}

// Restores what JSON cannot carry.
function revive(_key, value) {
  if (value?.$set) return { size: value.$set.length, has: (name) => value.$set.includes(name) };
  if (value?.$number) return Number(value.$number);
  return value?.$undefined ? undefined : value;
}

const templates = new Map();

function render([source, context]) {
  try {
    if (!templates.has(source)) templates.set(source, new Template(source));
    return { text: templates.get(source).render({ ...context, ...functionsFor(context) }) };
  } catch (error) {
    return { error: String(error) };
  }
}

process.stdout.write(JSON.stringify(JSON.parse(readFileSync(0, "utf8"), revive).map(render)));
