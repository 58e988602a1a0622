from kernels.index_map.col2im import COL2IM
from kernels.index_map.concat import CONCAT
from kernels.index_map.gathers import GATHER, GATHER_ELEMENTS, GATHER_ND, ONE_HOT
from kernels.index_map.packed_gathers import GATHER_BLOCK_QUANTIZED, GATHER_BYTES
from kernels.index_map.padding import PAD, TRILU
from kernels.index_map.scatters import MAX_UNPOOL, SCATTER, SCATTER_ELEMENTS, SCATTER_ND
from kernels.index_map.sequences import REVERSE_SEQUENCE, TENSOR_SCATTER

OPERATORS = [
    COL2IM,
    CONCAT,
    GATHER,
    GATHER_BLOCK_QUANTIZED,
    GATHER_BYTES,
    GATHER_ELEMENTS,
    GATHER_ND,
    MAX_UNPOOL,
    ONE_HOT,
    PAD,
    REVERSE_SEQUENCE,
    SCATTER,
    SCATTER_ELEMENTS,
    SCATTER_ND,
    TENSOR_SCATTER,
    TRILU,
]
