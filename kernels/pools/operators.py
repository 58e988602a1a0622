from kernels.pools.max_pool import MAX_POOL
from kernels.pools.summing import AVERAGE_POOL, LP_POOL

OPERATORS = [AVERAGE_POOL, LP_POOL, MAX_POOL]
