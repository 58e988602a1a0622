"""Kernels that only move elements treat every dtype as bits, 16 bytes at a time where they can."""

from kernels.compose.expressions import Derive

ELEMENT_BITS: Derive = {
    "bytes": "dtypeBytes(logicalDtypes.T)",
    "perVector": "16 // bytes",
    "element": "pick([[bytes == 2, 'f16'], [bytes == 4, 'u32']], 'vec2u')",
}
"""For the type variable T: an element's size, how many a `vec4u` holds, and the WGSL type that holds one."""

IS_LARGE = f"numel(outputShape) >= {2**18}"
"""A smaller result is moved in about the time that a dispatch takes, so a shader for its alignment would not pay."""
