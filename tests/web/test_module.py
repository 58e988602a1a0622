"""wgkernels.js."""

import numpy as np
import pytest

from tests.web import models

SETUP = """async () => {
  const { loadPyodide } = await import("./pyodide/pyodide.mjs");
  const module = await import("./wgkernels.js");
  globalThis.pyodide = await loadPyodide({ packages: ["wgkernels"] });
  globalThis.getKernel = (name, options) => module.getKernel(name, { pyodide, ...options });
  globalThis.createSession = (model, options) => module.createSession(model, { pyodide, ...options });
  globalThis.session = await createSession("lookup.onnx");
  globalThis.ids = { data: new BigInt64Array([3n, 0n]), shape: [2, 1] };
  globalThis.pool = await getKernel("MaxPool");
  globalThis.x = { data: new Float32Array([1, 5, 7, 2]), shape: [1, 1, 4] };
  globalThis.attrs = { kernel_shape: [2], strides: [2] };
  globalThis.kept = async () => (await pool({ x }, { attrs, onDevice: true })).y;
}"""

FILES = {
    "empty.html": b'<link rel="icon" href="data:,">',
    "lookup.onnx": models.lookup(),
    "counter.onnx": models.counter(),
    "split.onnx": models.lookup(weights_file="weights.bin"),
    "weights.bin": models.WEIGHTS.tobytes(),
    "uncommon.onnx": models.uncommon_outputs(),
    "unsupported.onnx": models.unsupported(),
}
Y = (models.TABLE[[3, 0]].astype(np.float64) @ models.WEIGHTS).ravel().tolist()

COUNT_DOWNLOADS = """
from unittest import mock
from wgkernels.gpu import transfer
download = mock.Mock(wraps=transfer.download)
watch = mock.patch.object(transfer, "download", download)
_ = watch.start()
"""
LIVE_OBJECTS = """
import gc, numpy, types, wgkernels
gc.collect()
held = [item for holder in gc.get_objects() for item in gc.get_referents(holder)]
kinds = (wgkernels.Kernel, wgkernels.InferenceSession, wgkernels.Tensor, numpy.ndarray, types.CoroutineType)
count = len({id(item) for item in [*gc.get_objects(), *held] if type(item) in kinds})
del held
f"{count} objects, {(await wgkernels.get_device()).memory.in_use} bytes"
"""


@pytest.fixture
def evaluate(regular, site_folder):
    if regular.page.url == "about:blank":
        for name, data in FILES.items():
            (site_folder / name).write_bytes(data)
        regular.go("empty.html").evaluate(SETUP)
    return lambda body, argument=None: regular.page.evaluate(f"async (argument) => {{ {body} }}", argument)


@pytest.mark.parametrize(
    "kind, dtype, values, want",
    [("Float32Array", "float32", [-1.5, -5, 7, 2], [-1.5, 7]), ("Int8Array", "int8", [-1, -5, 7, 2], [-1, 7])],
)
def test_a_view_into_a_larger_array_gives_its_own_kind_back(evaluate, kind, dtype, values, want):
    got = evaluate(f"""
        const data = new {kind}([99, ...{values}, 99]).subarray(1, 5);
        const {{ y }} = await pool({{ x: {{ data, shape: [1, 1, 4] }} }}, {{ attrs }});
        return [y.data.constructor.name, y.dtype, y.shape, [...y.data]];""")
    assert got == [kind, dtype, [1, 1, 2], want]


@pytest.mark.parametrize(
    "outputs", [["indices"], {"indices": None}, {"indices": {"shape": [1, 1, 2], "dtype": "int64"}}]
)
def test_an_optional_output_comes_when_asked_for(evaluate, outputs):
    body = "return Array.from((await pool({ x }, { attrs, outputs: argument })).indices.data, Number)"
    assert evaluate(body, outputs) == [1, 2]


def test_inputs_are_copied_before_a_call_returns(evaluate):
    body = """
        const data = x.data.slice();
        const pooling = pool({ x: { ...x, data } }, { attrs });
        data.fill(0);
        return [...(await pooling).y.data];"""
    assert evaluate(body) == [5, 7]


def test_results_stay_on_the_gpu_from_sessions_to_kernels_and_back(evaluate):
    body = """
        const add = await getKernel("Add");
        pyodide.runPython(argument);
        const one = { data: new BigInt64Array([-1n, 1n]), shape: [2, 1] };
        const { C: moved } = await add({ A: ids, B: one }, { onDevice: true });
        const running = session.run({ ids: moved }, { onDevice: true });
        moved.dispose();
        const { y, rows } = await running;
        const { C: twice } = await add({ A: y, B: y }, { onDevice: true });
        const reading = twice.read();
        for (const each of [twice, twice, y, rows, add]) each.dispose();
        const { data, shape } = await reading;
        const readbacks = pyodide.runPython("watch.stop(); download.call_count");
        return [readbacks, twice.dtype, twice.shape, shape, [...data]];"""
    want = (2 * models.TABLE[[2, 1]] @ models.WEIGHTS).ravel().tolist()
    assert evaluate(body, COUNT_DOWNLOADS) == [1, "float32", [2, 1, 2], [2, 1, 2], want]


def test_a_session_describes_its_inputs_and_outputs(evaluate):
    inputs, outputs = evaluate("return [session.inputs, session.outputs]")
    assert inputs == [{"name": "ids", "dtype": "int64", "shape": ["batch", None]}]
    assert outputs[0] == {"name": "y", "dtype": "float32", "shape": ["batch", None, 2]}


def test_a_session_gives_all_outputs_or_those_named(evaluate):
    body = """
        const results = await session.run({ ids }, argument);
        return Object.entries(results).map(([name, { data, shape }]) => [name, shape, [...data]]);"""
    rows = ["rows", [2, 1, 3], [9, 10, 11, 0, 1, 2]]
    assert evaluate(body, {}) == [["y", [2, 1, 2], Y], rows]
    assert evaluate(body, {"outputs": ["rows"]}) == [rows]


@pytest.mark.parametrize(
    "arguments",
    [
        "new URL('split.onnx', location.href)",
        "await (await fetch('lookup.onnx')).blob()",
        "new Uint8Array([7, ...(await (await fetch('lookup.onnx')).bytes())]).subarray(1)",
        "await (await fetch('split.onnx')).arrayBuffer(), { externalData: { 'weights.bin': 'weights.bin' } }",
    ],
    ids=["URL", "Blob", "view", "externalData"],
)
def test_a_model_opens_from_each_kind_of_source(evaluate, arguments):
    body = f"""
        const opened = await createSession({arguments});
        const runs = [1, 2, 3].map(() => opened.run({{ ids }}));
        opened.dispose();
        return (await Promise.all(runs)).map(({{ y }}) => [...y.data]);"""
    assert evaluate(body) == [Y] * 3


def test_float64_comes_as_float32_and_a_sequence_is_refused_by_name(evaluate):
    body = """
        const opened = await createSession("uncommon.onnx");
        const { doubles } = await opened.run({ x }, { outputs: ["doubles"] });
        return [doubles.dtype, [...doubles.data], await opened.run({ x }).catch(String), await opened.dispose()];"""
    refusal = "CallError: The output 'sequence' is a sequence or an empty optional, which only Python can take."
    assert evaluate(body) == ["float32", [1, 5, 7, 2], refusal, None]


def test_a_decoder_streams_tokens_and_the_site_has_a_tokenizer(evaluate):
    body = """
        const decoder = await createSession("counter.onnx");
        const all = (...call) => Array.fromAsync(decoder.generate(...call)).catch(String);
        for await (const token of decoder.generate([0], { maxNewTokens: 9 })) break;
        const streams = [
          await all(new BigInt64Array([0n, 1n]), { maxNewTokens: 5 }),
          await all([0], { maxNewTokens: 5, stop: [3], temperature: 1, topK: 1, seed: 1 }),
          await all([4], { maxNewTokens: 1 }),
        ];
        await decoder.dispose();
        return [...streams, await pyodide.runPythonAsync(argument)];"""
    imports = (
        "from pyodide.code import run_js\n(await run_js(\"import('../tokenizers/tokenizers.mjs')\")).Tokenizer.typeof"
    )
    refusal = "CallError: prompt_ids holds 4, but the model's vocabulary has the ids 0 to 3."
    assert evaluate(body, imports) == [[2, 3, 0, 1, 2], [1, 2], refusal, "function"]


def test_progress_follows_the_download(evaluate):
    body = """
        let last;
        await (await createSession("lookup.onnx", { progress: (...bytes) => (last = bytes) })).dispose();
        return last;"""
    assert evaluate(body) == [len(FILES["lookup.onnx"])] * 2


@pytest.mark.parametrize(
    "call, error",
    [
        ("getKernel('Nothing')", "PackageError: There is no built-in kernel 'Nothing'"),
        ("getKernel('MaxPool', { expectedOpId: 'a.B' })", "PackageError: MaxPool is ai.onnx.MaxPool"),
        ("getKernel('MaxPool', { verison: 1 })", "CallError: There is no option verison"),
        ("pool({ x }, attrs)", "CallError: There is no option kernel_shape"),
        ("pool({ x }, { attrs: { ...attrs, ceil_mode: NaN } })", "CallError: ceil_mode must be a finite number"),
        ("pool({ x: { ...x, shape: [1, 1, 5] } }, { attrs })", "CallError: x has 4 elements"),
        ("pool({ x: { ...x, shape: [1, 1, -1] } }, { attrs })", "CallError: x.shape must be"),
        ("pool({ x: { ...x, dtype: 'int32' } }, { attrs })", "CallError: x.data is Float32Array, but int32 takes"),
        ("pool({ x: { ...x, data: new Float64Array(4) } }, { attrs })", "CallError: x.data is Float64Array"),
        ("pool({ x }, { attrs, onDevice: ['y'] })", "CallError: onDevice must be true or false"),
        ("kept().then((y) => (y.dispose(), pool({ x: y }, { attrs })))", "CallError: x has been disposed of"),
        ("kept().then((y) => (y.dispose(), y.read()))", "CallError: The tensor has been disposed of"),
        ("kept().then((y) => session.run({ ids: y }).finally(y.dispose))", "CallError: The input 'ids' must be int64"),
        ("pool({ z: x }, { attrs })", "CallError: ai.onnx.MaxPool"),
        ("getKernel('MaxPool').then((k) => (k.dispose(), k({ x })))", "CallError: MaxPool has been disposed of"),
        ("createSession('unsupported.onnx')", "ModelError: This model cannot run"),
        ("createSession('empty.html')", "ModelError: This is not an ONNX model"),
        ("createSession([1, 2])", "CallError: A model or its data is a URL, a Blob"),
        ("createSession('lookup.onnx', { external_data: {} })", "CallError: There is no option external_data"),
        ("createSession('lookup.onnx', { token: 'two words' })", "CallError: token must be"),
        ("session.generate([1], { maxNewTokens: 1 }).next()", "ModelError: This model cannot generate"),
        ("session.generate([1], { top_k: 1 }).next()", "CallError: There is no option top_k"),
        ("session.run({})", "CallError: The feeds lack 'ids'"),
        ("session.run({ ids: x })", "CallError: The input 'ids' must be int64"),
        ("session.run({ ids }, { outputs: ['z'] })", "CallError: The model has no output 'z'"),
        ("createSession('lookup.onnx').then((s) => (s.dispose(), s.run({ ids })))", "CallError: The session has been"),
    ],
)
def test_a_mistake_is_named(evaluate, call, error):
    assert evaluate(f"return {call}.then(() => 'no error', String)").startswith(error)


def test_calls_and_failures_leave_nothing_alive(evaluate):
    body = """
        for (let round = 0; round < 5; round++) {
          const kernel = await getKernel("MaxPool");
          await Promise.all([kernel({ x }, { attrs }), kernel({ x }).catch(() => {})]);
          const y = await kept();
          await Promise.all([y.read(), kernel({ x: y }, { attrs }), kernel({ x: y }).catch(() => {})]);
          y.dispose();
          await kernel.dispose();
          const model = await createSession("lookup.onnx");
          for (const feeds of [{ ids }, { ids }, { ids }, { x }]) await model.run(feeds).catch(() => {});
          await model.dispose();
          await createSession("unsupported.onnx").catch(() => {});
        }
        return pyodide.runPythonAsync(argument);"""
    assert evaluate(body, LIVE_OBJECTS) == evaluate(body, LIVE_OBJECTS)
