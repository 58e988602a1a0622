"""wgkernels.js."""

import pytest

SETUP = """async () => {
  const { loadPyodide } = await import("./pyodide/pyodide.mjs");
  const module = await import("./wgkernels.js");
  globalThis.pyodide = await loadPyodide({ packages: ["wgkernels"] });
  globalThis.getKernel = (name, options) => module.getKernel(name, { pyodide, ...options });
  globalThis.pool = await getKernel("MaxPool");
  globalThis.x = { data: new Float32Array([1, 5, 7, 2]), shape: [1, 1, 4] };
  globalThis.attrs = { kernel_shape: [2], strides: [2] };
}"""

LIVE_OBJECTS = """
import gc, numpy, wgkernels
gc.collect()
held = [item for holder in gc.get_objects() for item in gc.get_referents(holder)]
kinds = (wgkernels.Kernel, wgkernels.Tensor, numpy.ndarray)
count = len({id(item) for item in [*gc.get_objects(), *held] if type(item) in kinds})
del held
f"{count} objects, {(await wgkernels.get_device()).memory.in_use} bytes"
"""


@pytest.fixture
def evaluate(regular, site_folder):
    if regular.page.url == "about:blank":
        (site_folder / "empty.html").write_text('<link rel="icon" href="data:,">')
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
        ("pool({ z: x }, { attrs })", "CallError: ai.onnx.MaxPool"),
        ("getKernel('MaxPool').then((k) => (k.dispose(), k({ x })))", "CallError: MaxPool has been disposed of"),
    ],
)
def test_a_mistake_is_named(evaluate, call, error):
    assert evaluate(f"return {call}.then(() => 'no error', String)").startswith(error)


def test_calls_and_failures_leave_nothing_alive(evaluate):
    body = """
        for (let round = 0; round < 5; round++) {
          const kernel = await getKernel("MaxPool");
          await Promise.all([kernel({ x }, { attrs }), kernel({ x }).catch(() => {})]);
          kernel.dispose();
        }
        return pyodide.runPythonAsync(argument);"""
    assert evaluate(body, LIVE_OBJECTS) == evaluate(body, LIVE_OBJECTS)
