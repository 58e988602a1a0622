from kernels.strided.permutations import DEPTH_TO_SPACE, SPACE_TO_DEPTH, TRANSPOSE
from kernels.strided.ranges import SLICE, SPLIT
from kernels.strided.repeats import EXPAND, TILE

OPERATORS = [DEPTH_TO_SPACE, EXPAND, SLICE, SPACE_TO_DEPTH, SPLIT, TILE, TRANSPOSE]
