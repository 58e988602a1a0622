from kernels.selection.masks import COMPRESS, NON_ZERO
from kernels.selection.suppression import NON_MAX_SUPPRESSION
from kernels.selection.unique import UNIQUE

OPERATORS = [COMPRESS, NON_MAX_SUPPRESSION, NON_ZERO, UNIQUE]
