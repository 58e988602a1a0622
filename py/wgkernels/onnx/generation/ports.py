"""Finds what a decoder's inputs and outputs are for."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from wgkernels.errors import ModelError
from wgkernels.onnx.fusions.attention import FUSED_ATTENTION
from wgkernels.onnx.model.graph import Graph, Node, NodeArg
from wgkernels.wording import listing

GROUPED_ATTENTION = "com.microsoft.GroupQueryAttention"

PAST_KEY_AT = {GROUPED_ATTENTION: 3, FUSED_ATTENTION: 4}
"""The position of the past keys among an attention's inputs. The values follow, and the present are outputs 1 and 2."""

MASK, POSITIONS, CACHE_POSITIONS, HAS_PAST = "attention_mask", "position_ids", "cache_position", "use_cache_branch"
"""Inputs that a decoder may have. The last chooses between the two graphs of a merged one."""

_IDS = ("input_ids", "decoder_input_ids")
_PAST_PREFIXES = ("past_key_values", "past")
_MOST_LISTED = 6


class Ports(NamedTuple):
    ids: NodeArg
    logits: NodeArg
    presents: dict[str, str]
    """For each input that holds a cache, the output that becomes it."""
    others: list[NodeArg]
    """The inputs that the caller feeds."""


def find_ports(graph: Graph) -> Ports:
    presents = _paired_by_name(graph) | _paired_by_attention(graph)
    if not presents:
        raise _not_a_decoder(
            "a cache: inputs such as 'past_key_values.0.key', each with an output such as 'present.0.key'", graph.inputs
        )
    inputs = [arg for arg in graph.inputs if arg.name not in (*presents, MASK, POSITIONS, CACHE_POSITIONS, HAS_PAST)]
    ids = _named_or_only(_IDS, [arg for arg in inputs if graph.dtypes[arg.name] in ("int64", "int32")])
    if ids is None or (ids.shape is not None and len(ids.shape) != 2):
        raise _not_a_decoder("an input of integers (batch, tokens), such as 'input_ids'", inputs)
    outputs = [arg for arg in graph.outputs if arg.name not in presents.values()]
    logits = _named_or_only(["logits"], outputs)
    if logits is None:
        raise _not_a_decoder("an output named 'logits', or just one beside the cache", outputs)
    return Ports(ids, logits, presents, [arg for arg in inputs if arg is not ids])


def check_token_axes(graph: Graph, ids: NodeArg, reads: Container[str]) -> None:
    """Of the inputs that a step reads. The graph is simplified for the sizes that it declares, and takes no others."""
    axes = {ids.name: ["batch", "tokens"], MASK: ["batch", "length"], POSITIONS: ["batch", "tokens"]}
    axes[CACHE_POSITIONS] = ["tokens"]
    for name, _, shape in graph.inputs:
        if name in axes and name in reads and shape is not None:
            is_fixed = any(isinstance(size, int) and size != 1 for size in shape)
            if is_fixed or len(shape) != len(axes[name]):
                raise ModelError(
                    f"This model cannot generate. Its input {name!r} must be ({', '.join(axes[name])}),"
                    f" with no size fixed above 1, but has the shape {shape}."
                )


def caches_of(node: Node) -> list[tuple[str, str]]:
    """The past and the present of an attention's keys, and those of its values."""
    if node.op_id not in PAST_KEY_AT:
        return []
    pairs = zip(node.inputs[PAST_KEY_AT[node.op_id] :], node.outputs[1:3], strict=False)
    return [(past, present) for past, present in pairs if past and present]


def _paired_by_attention(graph: Graph) -> dict[str, str]:
    inputs, outputs = {arg.name for arg in graph.inputs}, set(graph.output_names)
    pairs = (pair for node in graph.nodes for pair in caches_of(node))
    return {past: present for past, present in pairs if past in inputs and present in outputs}


def _paired_by_name(graph: Graph) -> dict[str, str]:
    inputs = {arg.name for arg in graph.inputs}
    guesses = ((name.replace("present", prefix), name) for name in graph.output_names for prefix in _PAST_PREFIXES)
    return {past: present for past, present in guesses if past in inputs and past != present}


def _named_or_only(names: Sequence[str], candidates: Sequence[NodeArg]) -> NodeArg | None:
    found = [arg for arg in candidates if arg.name in names] or candidates
    return found[0] if len(found) == 1 else None


def _not_a_decoder(wanted: str, found: Sequence[NodeArg]) -> ModelError:
    names = [repr(arg.name) for arg in found[:_MOST_LISTED]]
    more = [f"{len(found) - _MOST_LISTED} more"] if found[_MOST_LISTED:] else []
    return ModelError(f"This model cannot generate. It needs {wanted}, but has {listing(names + more)}.")
