"""What a decoder has computed of one sequence of tokens."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from wgkernels.arrays import Array
from wgkernels.gpu.tensor import Tensor

Tensors = dict[str, Tensor]


class Cache:
    """Steps are queued before the tokens that they take have come back, so the GPU's side runs ahead of `tokens`."""

    def __init__(self, feeds: Tensors, fed_arrays: Mapping[str, Array]) -> None:
        """Both are copies of the caller's."""
        self._fed_arrays = fed_arrays
        self.tokens: list[int] = []
        self.length = 0
        """Counts the tokens in flight too."""
        self.buffers: Tensors = {}
        """Updated in place. Each has `capacity` places, of which the first `length` are in use."""
        self.capacity = 0
        self.carried: Tensors = {}
        """Replaced by each step."""
        self.fixed = feeds
        """The feeds, and what the first step makes of them."""
        self._carried_for_tokens: Tensors = {}

    def confirm(self, tokens: Sequence[int], carried: Tensors) -> None:
        """A step has finished, which took these tokens and left these tensors."""
        self.tokens += tokens
        self._carried_for_tokens = carried

    def has_feeds(self, feeds: Mapping[str, Tensor | Array]) -> bool:
        """A Tensor may have been written since, so only arrays can be the same."""
        arrays = {name: feed for name, feed in feeds.items() if not isinstance(feed, Tensor)}
        return feeds.keys() == arrays.keys() == self._fed_arrays.keys() and all(
            np.array_equal(array, self._fed_arrays[name]) for name, array in arrays.items()
        )

    def is_spoilt(self) -> bool:
        tensors = [*self.buffers.values(), *self._carried_for_tokens.values(), *self.fixed.values()]
        return any(tensor._storage is None or tensor._storage.origin.error for tensor in tensors)

    def rewind(self, prompt: Sequence[int]) -> None:
        """Keeps what it can of the start that it shares with a prompt, whose last token must still give logits."""
        differences = (at for at, (old, new) in enumerate(zip(self.tokens, prompt, strict=False)) if old != new)
        shared = min(next(differences, len(self.tokens)), len(prompt) - 1)
        self.length = 0 if self._carried_for_tokens and shared < len(self.tokens) else shared
        del self.tokens[self.length :]
        self.carried = self._carried_for_tokens
