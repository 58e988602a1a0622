from kernels.recurrent.layers import LAYERS

OPERATORS = [*LAYERS]
