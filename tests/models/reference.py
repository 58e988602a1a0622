"""Desktop onnxruntime, as the judge of real models."""

import onnx

from tests.support.onnx_models import desktop_session


def reference_session(path):
    """`accuracy_level` would let onnxruntime round the activations to 8 bits."""
    model = onnx.load(path)
    for node in model.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    return desktop_session(model.SerializeToString())


class AwaitedSession:
    """Gives onnxruntime's session the shape of ours."""

    def __init__(self, session):
        self._session = session
        self.get_inputs, self.get_outputs = session.get_inputs, session.get_outputs

    async def run(self, output_names, feeds):
        return self._session.run(output_names, feeds)
