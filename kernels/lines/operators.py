from kernels.lines.embedding import EMBED_LAYER_NORMALIZATION
from kernels.lines.group_norms import GROUP_NORMS
from kernels.lines.normalizations import NORMALIZATIONS
from kernels.lines.reductions import REDUCTIONS
from kernels.lines.scans import SCANS
from kernels.lines.shares import SHARES
from kernels.lines.skip_rms import SKIP_RMS_NORMALIZATION

OPERATORS = [
    *REDUCTIONS,
    *SHARES,
    *NORMALIZATIONS,
    *GROUP_NORMS,
    SKIP_RMS_NORMALIZATION,
    EMBED_LAYER_NORMALIZATION,
    *SCANS,
]
