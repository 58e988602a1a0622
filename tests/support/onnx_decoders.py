"""Small decoders with each kind of cache, and onnxruntime as the judge of what they generate."""

import numpy as np

from tests.support import onnx_exports, onnx_llama
from tests.support.arrays import normal
from tests.support.onnx_graphs import make_model

WORDS, WIDTH, HEADS, HEAD_SIZE, POSITIONS = 50, 16, 2, 8, 32


def gpt2():
    """Its attention is spelt out, and its ids are not called input_ids."""
    model, _ = onnx_exports.gpt2(18)
    names = {"mask": "attention_mask", "key": "present_key", "value": "present_value"}
    for port in (*model.graph.input, *model.graph.output):
        port.name = names.get(port.name, port.name)
    for node in model.graph.node:
        for ports in (node.input, node.output):
            ports[:] = [names.get(name, name) for name in ports]
    return model.SerializeToString()


def with_first_attention(model, **attributes):
    import onnx

    model = onnx.load_from_string(model)
    first = next(node for node in model.graph.node if node.op_type == "GroupQueryAttention")
    first.attribute.extend(onnx.helper.make_attribute(*item) for item in attributes.items())
    return model.SerializeToString()


def windowed():
    """As the builder's exports, it does not declare the size of a head."""
    import onnx

    model = onnx.load_from_string(with_first_attention(onnx_llama.decoder(), local_window_size=4))
    for past in model.graph.input[2:]:
        past.type.tensor_type.shape.dim[3].dim_param = "head_size"
    return model.SerializeToString()


def long_rope():
    """As the builder's Phi-3, it takes other angles once the text is longer than its first table."""
    from onnx import helper, load_from_string, numpy_helper, parser

    def branch(name, tables):
        nodes = [helper.make_node("Constant", [], [f"{name}_{table.name}"], value=table) for table in tables]
        return helper.make_graph(nodes, name, [], [helper.make_empty_tensor_value_info(*node.output) for node in nodes])

    model = load_from_string(onnx_llama.decoder())
    graph, names, pairs = model.graph, ["cos", "sin"], onnx_llama.HEAD_SIZE // 2
    short = branch("short", [weight for weight in graph.initializer if weight.name in names])
    long = branch("long", [numpy_helper.from_array(normal(2 * POSITIONS, pairs), name) for name in names])
    for weight in [weight for weight in graph.initializer if weight.name in names]:
        graph.initializer.remove(weight)
    graph.initializer.append(numpy_helper.from_array(np.array(POSITIONS, np.int64), "short_length"))
    at = next(at for at, node in enumerate(graph.node) if node.op_type == "MatMul")
    graph.node.insert(at, helper.make_node("If", ["is_long"], names, then_branch=long, else_branch=short))
    graph.node.insert(at, parser.parse_node("is_long = Greater(total, short_length)"))
    return model.SerializeToString()


def wide_head():
    """Its head is in two halves, and the logits of 512 tokens would not fit in a buffer."""
    nodes = """
        x = Gather(embedding, input_ids)
        present = Concat<axis = 1>(past, x)
        first = MatMul(x, first_half)
        second = MatMul(x, second_half)
        both = Concat<axis = -1>(first, second)
        logits = Sinh(both)
    """
    weights = {"embedding": normal(WORDS, 4), "first_half": normal(4, 40_000), "second_half": normal(4, 40_000)}
    inputs = "int64[batch, tokens] input_ids, float[batch, length, 4] past"
    return make_model(nodes, inputs, "logits, present", weights=weights).SerializeToString()


def averaging():
    """It has no attention, so its cache cannot be updated in place. It takes int32 ids, and their positions."""
    nodes = """
        words = Gather(embedding, input_ids)
        places = Gather(place_embedding, position_ids)
        slots = Gather(slot_embedding, cache_position)
        placed = Mul(words, places)
        x = Add(placed, slots)
        present = Concat<axis = 1>(past, x)
        context = ReduceSum(present, second_axis)
        mixed = Add(x, context)
        hidden = Sin(mixed)
        logits = MatMul(hidden, head)
    """
    weights = {"embedding": normal(WORDS, WIDTH), "place_embedding": normal(POSITIONS, WIDTH)}
    weights |= {"head": normal(WIDTH, WORDS), "second_axis": np.int64([1]), "slot_embedding": normal(POSITIONS, WIDTH)}
    inputs = "int32[batch, tokens] input_ids, int64[batch, tokens] position_ids, int64[tokens] cache_position"
    inputs += f", float[batch, length, {WIDTH}] past"
    outputs = f"float[batch, tokens, {WORDS}] logits, float[batch, total, {WIDTH}] present"
    return make_model(nodes, inputs, outputs, weights=weights).SerializeToString()


_HEADS_OF = """
    {name}_rows{_} = MatMul({source}, w{name})
    {name}_split{_} = Reshape({name}_rows{_}, as_heads)
    {name}{_} = Transpose<perm = [0, 2, 1, 3]>({name}_split{_})
"""
_ATTEND = """
    {name}_turned{_} = Transpose<perm = [0, 1, 3, 2]>({keys})
    {name}_scores{_} = MatMul(query{_}, {name}_turned{_})
    {name}_masked{_} = {mask}
    {name}_shares{_} = Softmax<axis = -1>({name}_masked{_})
    {name}{_} = MatMul({name}_shares{_}, {values})
"""
_HEAD = """
    both{_} = Add(own{_}, cross{_})
    tokens_first{_} = Transpose<perm = [0, 2, 1, 3]>(both{_})
    joined{_} = Reshape(tokens_first{_}, as_rows)
    mixed{_} = Add(joined{_}, x{_})
    hidden{_} = Sin(mixed{_})
    logits{_} = MatMul(hidden{_}, head)
"""


def merged():
    """As optimum merges an encoder-decoder's two graphs. That for later tokens has no causal mask."""

    def branch(_, start, own, mask, cross, kept):
        nodes = [f"x{_} = Gather(embedding, input_ids)"]
        nodes += [_HEADS_OF.format(name=name, source=f"x{_}", _=_) for name in ("query", "key", "value")]
        nodes += [start, _ATTEND.format(name="own", keys=own[0], values=own[1], mask=mask, _=_)]
        nodes += [_ATTEND.format(name="cross", keys=cross[0], values=cross[1], mask=f"Identity(cross_scores{_})", _=_)]
        return f"graph{_} () => (logits{_}, {', '.join(own + kept)}) {{ {''.join(nodes)} {_HEAD.format(_=_)} }}"

    sound = ["sound_key_first", "sound_value_first"]
    start = "".join(_HEADS_OF.format(name=f"sound_{name}", source="sound", _="_first") for name in ("key", "value"))
    start += "count = Shape<start = 1>(input_ids)  ends = Concat<axis = 0>(count, count)"
    start += "  causal = Slice(triangle, origin, ends)"
    first = branch("_first", start, ["key_first", "value_first"], "Add(own_scores_first, causal)", sound, sound)
    start = "keys = Concat<axis = 2>(past_key, key_later)  values = Concat<axis = 2>(past_value, value_later)"
    start += "  no_keys = Identity(nothing)  no_values = Identity(nothing)"
    past_sound, stand_ins = ["past_sound_key", "past_sound_value"], ["no_keys", "no_values"]
    later = branch("_later", start, ["keys", "values"], "Identity(own_scores_later)", past_sound, stand_ins)

    caches, shape = ["key", "value", "sound_key", "sound_value"], f"float[batch, {HEADS}, ?, {HEAD_SIZE}]"
    presents = [f"present_{name}" for name in caches]
    nodes = f"logits, {', '.join(presents)} = If<then_branch = {later}, else_branch = {first}>(use_cache_branch)"
    inputs = ["int64[batch, tokens] input_ids", f"float[batch, frames, {WIDTH}] sound", "bool[1] use_cache_branch"]
    inputs += [f"{shape} past_{name}" for name in caches]
    outputs = [f"float[batch, tokens, {WORDS}] logits", *(f"{shape} {name}" for name in presents)]
    weights = {f"w{name}": normal(WIDTH, WIDTH) / 4 for name in ("query", *caches)}
    weights |= {"embedding": normal(WORDS, WIDTH), "head": normal(WIDTH, WORDS), "origin": np.int64([0, 0])}
    weights |= {"as_heads": np.int64([0, 0, HEADS, HEAD_SIZE]), "as_rows": np.int64([0, 0, WIDTH])}
    weights["triangle"] = np.triu(np.full((POSITIONS, POSITIONS), -np.inf, np.float32), 1)
    weights["nothing"] = np.zeros((0, HEADS, 1, HEAD_SIZE), np.float32)
    return make_model(nodes, ", ".join(inputs), ", ".join(outputs), weights=weights).SerializeToString()


DECODERS = {"llama": onnx_llama.decoder, "windowed": windowed, "gpt2": gpt2, "averaging": averaging, "merged": merged}
DECODERS["long_rope"] = long_rope


def logits_after(session, tokens, feeds=None, head_size=onnx_llama.HEAD_SIZE):
    """By onnxruntime's session, from an empty cache. There is a row for each token."""
    count, given = len(tokens), {}
    known = {"attention_mask": [[1] * count], "position_ids": [range(count)], "use_cache_branch": [False]}
    known["cache_position"] = range(count)
    for port in session.get_inputs():
        dtype = {"float": "float32"}.get(kind := port.type.removeprefix("tensor(").removesuffix(")"), kind)
        if port.name.startswith("past"):
            shape = [1, *(size if isinstance(size, int) else 0 for size in port.shape[1:])]
            given[port.name] = np.zeros([*shape[:-1], shape[-1] or head_size], dtype)
        else:
            given[port.name] = np.array((known | (feeds or {})).get(port.name, [tokens]), dtype)
    return np.float64(session.run(["logits"], given)[0][0])


def shortfalls(logits, tokens):
    """How far the logit of each token is below the largest of its row."""
    return logits.max(1) - logits[np.arange(len(tokens)), tokens]
