"""The runtime's own small passes: filling, copying and converting between storage forms."""

from __future__ import annotations

from wgkernels.dtypes import buffer_bytes
from wgkernels.plan.dispatch import fold
from wgkernels.plan.model import BoundBuffer, FaultLog, PlannedPass, Uniform
from wgkernels.tracing import ceil_div

_THREADS = 256

_SKELETON = """\
struct Params {{ count: u32, first: u32, second: u32, third: u32 }};
@group(0) @binding(0) var<uniform> params: Params;
{buffers}

@compute @workgroup_size({threads})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {{
  let i = id.y * groups.x * {threads}u + id.x;
  if (i >= params.count) {{ return; }}
  {body}
}}
"""

# The i-th value of each integer form, as the two words of an int64.
_AS_INT64 = {
    "int64": "vec2u(src[2u * i], src[2u * i + 1u])",
    "int32": "vec2u(src[i], bitcast<u32>(bitcast<i32>(src[i]) >> 31u))",
    "uint32": "vec2u(src[i], 0u)",
}
# For each 32-bit form: the high word of a value that fits, then its least and greatest values.
_NARROW_RANGES = {
    "int32": ("bitcast<u32>(bitcast<i32>(wide.x) >> 31u)", "0x80000000u", "0x7fffffffu"),
    "uint32": ("0u", "0u", "0xffffffffu"),
}


def fill(nbytes: int, word: int, slot: int = 0) -> PlannedPass:
    step = _utility_pass("fill", "dst[i] = params.first;", nbytes // 4, {"dst": nbytes}, word)
    return step._replace(bindings=(step.bindings[0], BoundBuffer(slot, nbytes, writable=True)))


def splice(source_bytes: int, target_bytes: int, offset: int, nbytes: int) -> PlannedPass:
    """Copies `nbytes` to `offset`, both even, since a float16 shares its word. Slots: the source, the target."""
    first_half, halves = offset // 2, nbytes // 2
    body = """let at = params.first / 2u + i;
  var word = dst[at];
  for (var half = 0u; half < 2u; half++) {
    let index = 2u * at + half - params.first;
    if (index < params.second) {
      word = insertBits(word, src[index / 2u] >> (index % 2u * 16u), half * 16u, 16u);
    }
  }
  dst[at] = word;"""
    words = (first_half + halves + 1) // 2 - first_half // 2
    return _utility_pass("write", body, words, {"src": source_bytes, "dst": target_bytes}, first_half, halves)


def copy(nbytes: int) -> PlannedPass:
    """Slots: the source, the target."""
    return _utility_pass("copy", "dst[i] = src[i];", nbytes // 4, {"src": nbytes, "dst": nbytes})


def convert(count: int, source: str, target: str, overflow: str | None) -> PlannedPass:
    """Slots: the source, the target. A value that does not fit is the fault `overflow`, or else saturates."""
    sizes = {"src": buffer_bytes(count, source), "dst": buffer_bytes(count, target)}
    if target == "uint8":
        body = """var word = 0u;
  for (var byte = 0u; byte < min(4u, params.first - 4u * i); byte++) { word |= src[4u * i + byte] << (8u * byte); }
  dst[i] = word;"""
        return _utility_pass("pack", body, sizes["dst"] // 4, sizes, count)
    body = f"let wide = {_AS_INT64[source]};\n  "
    if target == "int64":
        return _utility_pass("widen", body + "dst[2u * i] = wide.x;\n  dst[2u * i + 1u] = wide.y;", count, sizes)
    high_word, least, greatest = _NARROW_RANGES[target]
    body += f"""let fits = wide.y == {high_word};
  dst[i] = select(select({greatest}, {least}, wide.y >= 0x80000000u), wide.x, fits);"""
    if overflow is None:
        return _utility_pass("narrow", body, count, sizes)
    step = _utility_pass("narrow", body + "\n  if (!fits) { fault[0] = 1u; }", count, sizes | {"fault": 0})
    return step._replace(bindings=(*step.bindings[:-1], FaultLog((overflow,))))


def _utility_pass(name: str, body: str, threads: int, sizes: dict[str, int], *params: int) -> PlannedPass:
    declarations = "\n".join(
        f"@group(0) @binding({index}) var<storage, {'read' if buffer == 'src' else 'read_write'}> {buffer}: array<u32>;"
        for index, buffer in enumerate(sizes, start=1)
    )
    buffers = [BoundBuffer(slot, nbytes, buffer != "src") for slot, (buffer, nbytes) in enumerate(sizes.items())]
    return PlannedPass(
        name=name,
        wgsl=_SKELETON.format(buffers=declarations, threads=_THREADS, body=body),
        dispatch=fold(ceil_div(threads, _THREADS)),
        bindings=(Uniform("I" * (1 + len(params)), (threads, *params)), *buffers),
    )
