from kernels.lines.normalizations import NORMALIZATIONS
from kernels.lines.reductions import REDUCTIONS
from kernels.lines.scans import SCANS
from kernels.lines.skip_rms import SKIP_RMS_NORMALIZATION

OPERATORS = [*REDUCTIONS, *NORMALIZATIONS, SKIP_RMS_NORMALIZATION, *SCANS]
