"""Calls of GroupQueryAttention, with their results from NumPy in float64."""

import math
from dataclasses import dataclass

import numpy as np

from tests.support.arrays import f64, normal
from tests.support.attention import by_head, by_token, caches, rotate


@dataclass(frozen=True, kw_only=True)
class GroupedCase:
    tokens: int = 35
    pasts: tuple[int, ...] = (0, 0)
    """How many keys each batch entry has had."""
    valid: tuple[int, ...] | None = None
    """How many of its tokens are not padding."""
    capacity: int = 0
    heads: tuple[int, int] = (4, 2)
    size: int = 16
    pairs: int = 0
    window: int = -1
    sinks: str = ""
    scores: int = 0
    packed: bool = False
    interleaved: bool = False
    positioned: bool = False
    masked: bool = False
    normed: bool = False
    evicts: bool = False
    fixed: bool = False
    causal: bool = True
    new_keys: bool = True

    @property
    def totals(self):
        return np.add(self.pasts, np.multiply(self.valid or self.tokens, self.new_keys))

    def resident(self, keys):
        """Those that a cache holds once it has been given so many."""
        step = self.capacity - self.window + 1
        return slice(step * math.ceil(max(keys - self.capacity, 0) / step) if self.evicts else 0, keys)

    def specified(self, port, array):
        """Leaves out the rows of padding, and a cache's unused places."""
        if port == "output" and self.valid:
            return np.concatenate([entry[:count] for entry, count in zip(array, self.valid, strict=True)])
        if port.startswith("present"):
            spans = map(self.resident, self.totals)
            return np.concatenate([x[:, : span.stop - span.start] for x, span in zip(array, spans, strict=True)], 1)
        return array

    def call(self, dtype):
        """The inputs, the attributes and the outputs."""
        inputs, (query, key, value), starts = self._new_tokens(dtype)
        want, histories = {}, []
        for name, new in (("key", key), ("value", value)):
            past, history, want[f"present_{name}"] = self._cache(new, dtype)
            inputs |= {f"past_{name}": past} if self.capacity else {}
            histories.append(np.repeat(history, self.heads[0] // self.heads[1], axis=1))
        if self.masked:
            inputs["attention_bias"] = normal(1, self.heads[0], self.tokens, max(self.totals), dtype=dtype)
        if self.sinks == "given":
            inputs["head_sink"] = 3 + normal(self.heads[0], dtype=dtype)
        scores, shares = self._shares(query, histories[0], starts, inputs)
        want = {"output": by_token(shares @ histories[1]), **want}
        return inputs, self._attrs(), want | ({"output_qk": [scores, shares][self.scores - 1]} if self.scores else {})

    def _attrs(self):
        return {
            "num_heads": self.heads[0],
            "kv_num_heads": self.heads[1],
            "total_sequence_length": 0 if self.fixed else int(max(self.totals)),
            "local_window_size": self.window,
            "do_rotary": int(self.pairs > 0),
            "rotary_interleaved": int(self.interleaved),
            "sliding_window_cache": int(self.evicts),
            "causal": int(self.causal),
            "smooth_softmax": int(self.sinks == "zero"),
            "qk_output": self.scores,
        } | ({"k_norm_epsilon": 0.5} if self.normed else {})

    def _new_tokens(self, dtype):
        batch, (query_heads, key_heads) = len(self.pasts), self.heads
        counts = {"query": query_heads, "key": key_heads, "value": key_heads}
        parts = {name: normal(batch, self.tokens, count * self.size, dtype=dtype) for name, count in counts.items()}
        query, key, value = (by_head(f64(parts[name]), count) for name, count in counts.items())
        inputs = {"query": np.concatenate(list(parts.values()), axis=2)} if self.packed else parts
        if not self.new_keys:
            inputs |= {name: parts[name][:, :0] for name in ("key", "value")}
        inputs["seqlens_k"] = np.int32(self.totals - 1)
        inputs |= {"query_seqlens": np.int32(self.valid)} if self.valid else {}
        if self.normed:
            inputs |= {f"{name}_norm_weight": normal(self.size, dtype=dtype) for name in "qk"}
            query, key = (
                x / np.sqrt((x**2).mean(axis=3, keepdims=True) + epsilon) * inputs[f"{name}_norm_weight"]
                for x, name, epsilon in ((query, "q", 1e-6), (key, "k", 0.5))
            )
        starts = self.totals - (self.valid or self.tokens)
        positions = np.add.outer(starts, np.arange(self.tokens))
        if self.positioned:
            positions = inputs["position_ids"] = positions[:, ::-1].copy()
        if self.pairs:
            angles = caches(max(self.totals) + self.tokens, self.pairs, dtype)
            inputs |= angles
            query, key = (rotate(x, *angles.values(), positions, self.interleaved) for x in (query, key))
        return inputs, (query, key, value), starts

    def _cache(self, new, dtype):
        """The past, all that each entry has ever been given, and the present."""
        batch, total = len(self.pasts), max(self.totals)
        history = f64(normal(batch, self.heads[1], total, self.size, dtype=dtype))
        past = normal(batch, self.heads[1], self.capacity, self.size, dtype=dtype)
        present = np.zeros((batch, self.heads[1], max(self.capacity, 0 if self.evicts else total), self.size))
        for entry, (before, after) in enumerate(zip(self.pasts, self.totals, strict=True)):
            history[entry, :, before:after] = new[entry, :, : after - before]
            for cache, keys in ((past, before), (present, after)):
                held = history[entry, :, self.resident(keys)]
                cache[entry, :, : held.shape[1]] = held
        return past, history, present

    def _shares(self, query, keys, starts, inputs):
        """The scores, with 0 for a hidden key, and their softmax."""
        places = np.arange(keys.shape[2])
        behind = starts[:, None, None, None] + np.arange(self.tokens)[:, None] - places
        visible = (places < self.totals[:, None, None, None]) & ((behind >= 0) | (not self.causal))
        visible &= (behind < self.window) | (self.window < 0)
        scores = query @ keys.swapaxes(2, 3) / np.sqrt(self.size) + inputs.get("attention_bias", 0)
        weights = np.exp(scores) * visible
        sinks = np.exp(f64(inputs.get("head_sink", np.zeros(1))))[:, None, None] * bool(self.sinks)
        return scores * visible, weights / (weights.sum(axis=3, keepdims=True) + sinks)
