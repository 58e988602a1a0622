"""How much of Python's heap a model of 3 GB takes to open. Its weights are made as they are served."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from onnx import TensorProto, helper

from ..overheads import failed_figure, figure

MOST_HEAP_MIB = 512
SIDE = 4096
TOLERANCE = 1e-4  # Of the relative L2 error of each result.


def products(count, nbytes):
    """A model that multiplies one row by each of `count` matrices, which lie end to end in the file "weights"."""
    matrices = [TensorProto(name=f"w{index}", data_type=TensorProto.FLOAT, dims=(SIDE, SIDE)) for index in range(count)]
    for index, matrix in enumerate(matrices):
        matrix.data_location = TensorProto.EXTERNAL
        matrix.external_data.add(key="location", value="weights")
        matrix.external_data.add(key="offset", value=str(index * nbytes))
    nodes = [helper.make_node("MatMul", ["x", f"w{index}"], [f"y{index}"]) for index in range(count)]
    x, *outputs = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, SIDE))
        for name in ["x", *(node.output[0] for node in nodes)]
    )
    graph = helper.make_graph(nodes, "products", [x], outputs, matrices)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def weights_server(matrix, count):
    """Each matrix is the last with its rows moved up by one."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.send_header("Content-Length", count * matrix.nbytes)
            self.end_headers()
            for index in range(count):
                self.wfile.write(matrix[index:].tobytes())
                self.wfile.write(matrix[:index].tobytes())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def heap_of_large_model(name, browser, small, timeout):
    random, count = np.random.default_rng(0), 5 if small else 48
    matrix, x = random.standard_normal((SIDE, SIDE), np.float32), random.standard_normal((1, SIDE), np.float32)
    with weights_server(matrix, count) as server:
        url = f"http://127.0.0.1:{server.server_port}/weights"
        outcome = browser.call("scaling_probes.streaming", products(count, matrix.nbytes), url, x, timeout=timeout)
        server.shutdown()
    if "cause" in outcome:
        return failed_figure(name, outcome["cause"])
    want = np.vstack([np.roll(x, index) for index in range(count)]).astype(np.float64) @ matrix
    errors = np.linalg.norm(np.vstack(outcome["results"]) - want, axis=1) / np.linalg.norm(want, axis=1)
    if not (errors < TOLERANCE).all():
        return failed_figure(name, "a wrong result")
    gigabytes = count * matrix.nbytes / 1e9
    note = f"{gigabytes:.2f} GB in {outcome['seconds']:.1f} s to the first result; {outcome['before'] >> 20} MiB before"
    return figure(name, outcome["heap"] / 2**20, "MiB", most=MOST_HEAP_MIB, note=note)
