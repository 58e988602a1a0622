"""Figures that hold us against ourselves: a large graph against a small one, and a changed call against a repeat."""

from itertools import cycle, islice

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from ..overheads import failed_figure, figure
from .large_model import heap_of_large_model

MOST_OPENING_RATIO = 15  # For ten times the nodes.
MOST_CHANGE_RATIO = 2
WIDTH = 16
EPSILON = 1e-5
TOLERANCE = 1e-3


def chain(count, x):
    """A model of Relu, Add and LayerNormalization in turn, which share no weight; and its result."""
    random, nodes, weights, y = np.random.default_rng(0), [], [], x.astype(np.float64)
    names = ["x", *(f"v{index}" for index in range(1, count)), "y"]
    for index, op_type in enumerate(islice(cycle(["Relu", "Add", "LayerNormalization"]), count)):
        inputs = [names[index]]
        if op_type == "Relu":
            y = np.maximum(y, 0)
        else:
            weight = random.uniform(-1, 1, WIDTH).astype(np.float32)
            inputs.append(f"w{index}")
            weights.append(numpy_helper.from_array(weight, inputs[-1]))
            y = y + weight if op_type == "Add" else weight * (y - y.mean()) / np.sqrt(y.var() + EPSILON)
        nodes.append(helper.make_node(op_type, inputs, [names[index + 1]]))
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, x.shape)] for name in "xy"]
    graph = helper.make_graph(nodes, "chain", *ports, weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString(), y


def opening(name, browser, small, timeout):
    x, seconds = np.linspace(-1, 1, WIDTH, dtype=np.float32)[None], {}
    warm_up, few, many = (9, 20, 200) if small else (9, 2000, 20_000)
    for count in (warm_up, few, many):
        model, y = chain(count, x)
        outcome = seconds[count] = browser.call("scaling_probes.opening", model, x, timeout=timeout)
        if "cause" in outcome or not np.allclose(outcome["result"], y, rtol=0, atol=TOLERANCE):
            return failed_figure(name, f"{count} nodes: {outcome.get('cause', 'a wrong result')}")
    stages = {stage: (seconds[many][stage], seconds[few][stage]) for stage in ("open", "first run")}
    note = "; ".join(f"{stage} {long * 1000:.0f} and {short * 1000:.0f} ms" for stage, (long, short) in stages.items())
    worst = max(long / short for long, short in stages.values())
    return figure(name, worst, "times", most=MOST_OPENING_RATIO, note=note)


def changing(op, call_name):
    def measure(name, browser, small, timeout):
        seconds = browser.call("scaling_probes.changing_calls", op, call_name, 10 if small else 200, timeout=timeout)
        if "cause" in seconds:
            return failed_figure(name, seconds["cause"])
        note = f"{seconds['changing'] * 1e6:.0f} and {seconds['repeated'] * 1e6:.0f} µs"
        return figure(name, seconds["changing"] / seconds["repeated"], "times", most=MOST_CHANGE_RATIO, note=note)

    return measure


SCALINGS = {
    "Opening 20,000 nodes, against 2,000": opening,
    "Python's heap, for a model of 3 GB": heap_of_large_model,
    "A call with a moving Slice, against a repeat": changing("ai.onnx.Slice", "moving_slice"),
    "A call with a changing alpha, against a repeat": changing("ai.onnx.LeakyRelu", "changing_alpha"),
}
