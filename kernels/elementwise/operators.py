from kernels.elementwise.activations import ACTIVATIONS
from kernels.elementwise.arithmetic import ARITHMETIC
from kernels.elementwise.casts import CASTS
from kernels.elementwise.functions import FUNCTIONS
from kernels.elementwise.generators import GENERATORS
from kernels.elementwise.logic import LOGIC
from kernels.elementwise.qlinear import QLINEAR
from kernels.elementwise.quantization import QUANTIZATION

OPERATORS = [*ACTIVATIONS, *ARITHMETIC, *CASTS, *FUNCTIONS, *GENERATORS, *LOGIC, *QLINEAR, *QUANTIZATION]
