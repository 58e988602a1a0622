from kernels.recurrent.causal_conv import CAUSAL_CONVS
from kernels.recurrent.layers import LAYERS
from kernels.recurrent.linear_attention import LINEAR_ATTENTIONS
from kernels.recurrent.quantized import DYNAMIC_QUANTIZE_LSTM

OPERATORS = [*LAYERS, DYNAMIC_QUANTIZE_LSTM, *CAUSAL_CONVS, *LINEAR_ATTENTIONS]
