"""Products of 8-bit integers less their zero points, exact in int32."""
