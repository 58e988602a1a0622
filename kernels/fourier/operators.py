from kernels.fourier.cosine_windows import COSINE_WINDOWS
from kernels.fourier.dft import DFT
from kernels.fourier.stft import STFT

OPERATORS = [DFT, STFT, *COSINE_WINDOWS]
