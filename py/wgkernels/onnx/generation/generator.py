"""Turns a prompt into a stream of tokens."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wgkernels.dtypes import DTYPES
from wgkernels.errors import CallError
from wgkernels.gpu.tensor import Tensor
from wgkernels.kernel.kernel import Kernel
from wgkernels.onnx.generation.cache import Cache, Tensors
from wgkernels.onnx.generation.decoder import Decoder
from wgkernels.onnx.generation.pace import Pace
from wgkernels.onnx.generation.request import Request
from wgkernels.onnx.running.feeds import Signature
from wgkernels.onnx.running.run import Model
from wgkernels.package import load_builtin


class Generator:
    """A session has one. It keeps the latest call's cache, which serves the next call unless it is still in use."""

    def __init__(self, model: Model) -> None:
        self._decoder, self._runtime = Decoder(model), model.runtime
        self._next_token = Kernel(load_builtin("wgkernels.NextToken"), self._decoder.device)
        fed = self._decoder.ports.others
        self._signature = Signature(replace(model.graph, inputs=fed, overridable={}), model.runtime)
        self._own_inputs = {arg.name for arg in model.graph.inputs if arg not in fed}
        self._cache: Cache | None = None
        self._latest_stream: weakref.ref[Any] | None = None
        self._is_closed = False

    def generate(self, request: Request, feeds: Mapping[str, Any]) -> AsyncGenerator[int]:
        self._check_prompt(request.prompt)
        for name in self._own_inputs.intersection(feeds if isinstance(feeds, Mapping) else ()):
            raise CallError(f"generate gives the model its input {name!r}, so leave that out of the feeds.")
        self._cache = self._cache_for(self._signature.checked_feeds(feeds))
        stream = self._stream(request, self._cache)
        self._latest_stream = weakref.ref(stream)
        return stream

    def close(self) -> None:
        self._is_closed, self._cache = True, None

    def _check_prompt(self, prompt: Sequence[int]) -> None:
        limit, words = self._decoder.most_positions, (self._decoder.ports.logits.shape or [None])[-1]
        if limit is not None and len(prompt) > limit:
            raise CallError(f"The prompt has {len(prompt)} tokens, but the model's context holds {limit}.")
        words = words if isinstance(words, int) else None  # The embedding then finds an id that is too large.
        for token in (min(prompt), max(prompt)):
            if not 0 <= token < (words or 2**31):
                has = f"the ids 0 to {words - 1}" if words else "no such id"
                raise CallError(f"prompt_ids holds {token}, but the model's vocabulary has {has}.")

    def _cache_for(self, feeds: Mapping[str, Any]) -> Cache:
        """A stream that was left early is gone as soon as nothing refers to it, before the event loop closes it."""
        cache, stream = self._cache, self._latest_stream and self._latest_stream()
        if cache and not (stream and stream.ag_frame) and cache.has_feeds(feeds) and not cache.is_spoilt():
            return cache
        self._cache = cache = None  # Its buffers then serve the new one.
        tensors = {name: self._decoder.device.tensor(feed) for name, feed in feeds.items()}
        return Cache(tensors, {name: feed.copy() for name, feed in feeds.items() if not isinstance(feed, Tensor)})

    async def _stream(self, request: Request, cache: Cache) -> AsyncGenerator[int]:
        prompt, limit = request.prompt, self._decoder.most_positions
        count = request.max_new_tokens if limit is None else min(request.max_new_tokens, limit - len(prompt) + 1)
        if not count:
            return
        self._require_open()
        self._decoder.rewind(cache, prompt)
        logits, position, taken = await self._read_prompt(cache, prompt)
        settings = self._settings(request, logits.shape[-1])
        in_flight: deque[tuple[Any, Tensors]] = deque()

        def choose(logits: Tensor) -> Tensor:
            chosen: Tensor = self._next_token(logits, position, **settings)[0]
            in_flight.append((chosen.numpy(), cache.carried))
            return chosen

        ids, pace = choose(logits), Pace()
        del logits
        for remaining in range(count, 0, -1):
            self._require_open()
            for _ in range(pace.steps_to_queue(len(in_flight), remaining)):
                ids = choose(await self._decoder.advance(cache, ids, position))
            if not self._runtime.queue.is_compiling:
                self._runtime.queue.flush()  # Tokens that are here already give the event loop no turn to do it.
            readback, carried = in_flight.popleft()
            token = (await readback).item()
            pace.note_token()
            cache.confirm(taken, carried)
            if token in request.stop:
                return
            taken = [token]
            yield token
        if count < request.max_new_tokens:
            raise CallError(f"The model's context of {limit} tokens is full, after {count} new ones.")

    async def _read_prompt(self, cache: Cache, prompt: list[int]) -> tuple[Tensor, Tensor, list[int]]:
        """Gives the logits and the position of its last token, and its last chunk, which is still in flight."""
        decoder, tensor = self._decoder, self._decoder.device.tensor
        while True:
            end = cache.length + decoder.chunk_length(cache, len(prompt) - cache.length)
            chunk, position = prompt[cache.length : end], tensor(np.array([end - 1], np.int32))
            ids = tensor(np.array([chunk], decoder.dtypes[decoder.ports.ids.name]))
            logits = await decoder.advance(cache, ids, position, least_length=len(prompt) + 1)
            if end == len(prompt):
                return logits, position, chunk
            await self._runtime.finished()  # So that a cancelled call leaves little in the queue.
            self._require_open()
            cache.confirm(chunk, cache.carried)

    def _settings(self, request: Request, words: int) -> dict[str, Any]:
        decoder = self._decoder
        settings = request.sampling._asdict() | {"dtype": DTYPES[decoder.dtypes[decoder.ports.ids.name]].onnx_code}
        if request.sampling.repetition_penalty != 1:
            settings["seen"] = decoder.device.tensor(np.isin(np.arange(words), request.prompt))
        return settings

    def _require_open(self) -> None:
        if self._is_closed:
            raise CallError("Cannot go on generating: the session is closed.")
