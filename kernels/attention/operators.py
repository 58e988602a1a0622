from kernels.attention.fused import FUSED_ATTENTION
from kernels.attention.grouped import GROUP_QUERY_ATTENTION
from kernels.attention.multi_head import MULTI_HEAD_ATTENTION
from kernels.attention.standard import ATTENTION

OPERATORS = [ATTENTION, MULTI_HEAD_ATTENTION, GROUP_QUERY_ATTENTION, FUSED_ATTENTION]
