"""Cases for the attention operators and for rotary embedding."""

from dataclasses import dataclass, replace

import numpy as np

from .cases import Case, Port, shrink
from .single import Operator

STANDARD = "ai.onnx.Attention"
MULTI_HEAD = "com.microsoft.MultiHeadAttention"
GROUPED = "com.microsoft.GroupQueryAttention"


@dataclass(frozen=True)
class Attention(Case):
    """Attention on (batch, tokens, heads x size) arrays.

    Only GROUPED has a `past` or several heads to a `group`, and it is always causal. Only STANDARD may be `masked`,
    by one addend for each key.
    """

    op: str
    batch: int
    tokens: int
    heads: int
    size: int
    dtype: str = "f32"
    causal: bool = False
    masked: bool = False
    group: int = 1
    past: int = 0

    @property
    def name(self):
        extras = [self.group > 1 and f"groups of {self.group}", self.past and f"past {self.past}"]
        extras += [self.causal and "causal", self.masked and "masked"]
        shape = f"{self.batch}x{self.tokens}, {self.heads} heads of {self.size}"
        return " ".join([self.op.rpartition(".")[2], shape, self.dtype, *filter(None, extras)])

    @property
    def can_use_matrices(self):
        return self.dtype == "f16"

    @property
    def inputs(self):
        names = ("Q", "K", "V") if self.op == STANDARD else ("query", "key", "value")
        key_heads = self.heads // self.group
        ports = [
            Port(name, (self.batch, self.tokens, heads * self.size), self.dtype)
            for name, heads in zip(names, (self.heads, key_heads, key_heads), strict=True)
        ]
        if self.masked:
            ports.append(Port("attn_mask", (self.batch, 1, 1, self.tokens), self.dtype))
        if self.past:
            ports += [
                Port(f"past_{name}", (self.batch, key_heads, self.past, self.size), self.dtype) for name in names[1:]
            ]
        if self.op == GROUPED:
            ports.append(Port("seqlens_k", (self.batch,), "i32", fill=self.past + self.tokens - 1))
        return tuple(ports)

    @property
    def output(self):
        return Port("Y" if self.op == STANDARD else "output", self.inputs[0].shape, self.dtype)

    @property
    def attrs(self):
        if self.op == STANDARD:
            return {"q_num_heads": self.heads, "kv_num_heads": self.heads, "is_causal": int(self.causal)}
        if self.op == MULTI_HEAD:
            return {"num_heads": self.heads, "unidirectional": int(self.causal)}
        total = self.past + self.tokens
        return {"num_heads": self.heads, "kv_num_heads": self.heads // self.group, "total_sequence_length": total}

    @property
    def operations(self):
        keys_seen = self.past + ((self.tokens + 1) / 2 if self.causal else self.tokens)
        return int(4 * self.batch * self.heads * self.tokens * keys_seen * self.size)

    def reference(self, arrays, places):
        lines, which = np.unique(places // self.size, return_inverse=True)
        queries = zip(*np.unravel_index(lines, (self.batch, self.tokens, self.heads)), strict=True)
        return np.array([self._attend(arrays, *query) for query in queries])[which, places % self.size]

    def _attend(self, arrays, entry, token, head):
        seen = token + 1 if self.causal else self.tokens
        query, keys, values = (arrays[port.name][entry].reshape(self.tokens, -1, self.size) for port in self.inputs[:3])
        keys, values = keys[:seen, head // self.group], values[:seen, head // self.group]
        if self.past:
            keys = np.concatenate([arrays["past_key"][entry, head // self.group], keys])
            values = np.concatenate([arrays["past_value"][entry, head // self.group], values])
        scores = keys @ query[token, head].astype(np.float64) / np.sqrt(self.size)
        weights = np.exp(scores + (arrays["attn_mask"][entry, 0, 0, :seen] if self.masked else 0))
        return weights @ values / weights.sum()

    def shrunk(self):
        return replace(self, batch=1, tokens=shrink(self.tokens), heads=2 * self.group, past=shrink(self.past))


def rotate(x, start, cosines, sines):
    first, second = np.split(x.reshape(*x.shape[:2], -1, 2 * cosines.shape[1]), 2, axis=3)
    cosines, sines = (cache[start.item() :, None] for cache in (cosines, sines))
    return np.concatenate([first * cosines - second * sines, first * sines + second * cosines], axis=3)


def rotary_embedding(batch, tokens, heads, size, dtype):
    x = Port("x", (batch, tokens, heads * size), dtype)
    caches = [Port(name, (tokens, size // 2), dtype) for name in ("cosines", "sines")]
    inputs = (x, Port("start", (1,), "i64", fill=0), *caches)
    return Operator("com.microsoft.RotaryEmbedding", inputs, replace(x, name="y"), rotate, batched=1)
