"""ONNX's reference implementation of a single node."""


def reference(op_type, inputs, attrs):
    """The first output. `inputs` is a dict in the operator's order, with None for an optional input that is skipped."""
    # Pyodide imports the test modules too, and has no onnx.
    from onnx.helper import make_node
    from onnx.reference import ReferenceEvaluator

    given = {name: value for name, value in inputs.items() if value is not None}
    node = make_node(op_type, [name if name in given else "" for name in inputs], ["result"], **attrs)
    return ReferenceEvaluator(node).run(None, given)[0]
