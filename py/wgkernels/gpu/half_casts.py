"""Stands in for `bitcast` between float16 vectors and 32-bit words, which Firefox's compiler refuses.

The values pass through float32, where WGSL lets a GPU flush subnormals and promises nothing of infinities and NaN. Only
the text is read, so a cast from halves is known by the constructor that it starts with: `bitcast<u32>(vec2h(pair))`.
"""

import re

from wgkernels.plan.shader import COMMENT

PROBE = """enable f16;
@group(0) @binding(0) var<storage, read_write> words: vec2u;
@compute @workgroup_size(1)
fn main() { words = bitcast<vec2u>(bitcast<vec4<f16>>(words).wzyx); }
"""

_STAND_INS = """
fn wgkernels_halves2(word: u32) -> vec2h { return vec2h(unpack2x16float(word)); }
fn wgkernels_halves4(words: vec2u) -> vec4h { return vec4h(wgkernels_halves2(words.x), wgkernels_halves2(words.y)); }
fn wgkernels_words2(halves: vec2h) -> u32 { return pack2x16float(vec2f(halves)); }
fn wgkernels_words4(halves: vec4h) -> vec2u { return vec2u(wgkernels_words2(halves.xy), wgkernels_words2(halves.zw)); }
"""
_WORDS = {"2": "u32", "4": "vec2u"}
_PARTS = rf"""
    (?P<comment> {COMMENT.pattern} )
  | \bbitcast<vec(?P<to>[24])(?:h|<f16>)>\(
  | \bbitcast<(?P<words>[uif]32|vec2[uif]|vec2<[uif]32>)>\( (?=\s*vec[234](?:h|<f16>)\()
  | [()]
"""


def replace_half_casts(wgsl: str) -> str:
    closers: list[str] = []

    def replace(part: re.Match[str]) -> str:
        if part["comment"]:
            return part[0]
        if part[0] == ")":
            return closers.pop() if closers else ")"
        closers.append(")" if part[0] == "(" else "))")
        if count := part["to"]:
            return f"wgkernels_halves{count}(bitcast<{_WORDS[count]}>("
        if words := part["words"]:
            return f"{part[0]}wgkernels_words{4 if words.startswith('vec2') else 2}("
        return "("

    replaced = re.sub(_PARTS, replace, wgsl, flags=re.VERBOSE | re.DOTALL)
    return wgsl if replaced == wgsl else replaced + _STAND_INS
