"""Small kernel packages for testing the runtime, on the desktop and in Pyodide alike."""

import json

import wgkernels as wk
from wgkernels.package import read_package
from wgkernels.plan import DeviceInfo, Request, Spec, make_plan

PLAIN_DEVICE = DeviceInfo()
ALL_DTYPES = ["float32", "float16", "int32", "int16", "int8", "uint32", "uint16", "uint8", "bool", "int64"]

# Runs `body` once for each `i` below `count`.
EACH = """{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  let i = id.y * groups.x * 64u + id.x;
  if (i >= params.count) { return; }
  {{ body }}
}
"""
TEMPLATES = {"each.wgsl.jinja": EACH}


def each(body, bindings=("x", "y"), *, count="numel(shapes.y)", fields=(), derive=None, **keys):
    """A pass of the template above."""
    params = {"name": "params", "struct": [{"name": "count", "type": "u32", "value": count}, *fields]}
    return {
        "shader": "each.wgsl.jinja",
        "derive": {"body": json.dumps(body), **(derive or {})},
        "bindings": [*bindings, params],
        "dispatch": {"threads": count, "workgroupSize": 64},
        **keys,
    }


def variant(name, *passes, **keys):
    return {"id": name, "passes": list(passes) or [each("y[i] = x[i];")], **keys}


def manifest(*variants, **keys):
    """Unless told otherwise, `test.Toy` copies `x` to `y`."""
    return {
        "domain": "test",
        "name": "Toy",
        "inputs": {"x": {"dtype": "T"}},
        "outputs": {"y": {"dtype": "T", "shape": "shapes.x"}},
        "typeConstraints": {"T": ALL_DTYPES},
        "variants": list(variants) or [variant("only")],
        **keys,
    }


def one_pass(body, bindings=("x", "y"), **keys):
    return manifest(variant("only", each(body, bindings)), **keys)


COPY = manifest()
DOUBLE = one_pass("y[i] = x[i] + x[i];")
ADD = one_pass("y[i] = x[i] + z[i];", ("x", "z", "y"), inputs={"x": {"dtype": "T"}, "z": {"dtype": "T"}})
INCREMENT_IN_PLACE = manifest(
    variant("only", each("x[i] += 1;", ["x"], count="numel(shapes.x)")), outputs={"x": {"dtype": "T"}}
)
UNCOMPILABLE = one_pass("y[i] = nonsense;")


async def kernel(device, document=COPY):
    return await wk.make_kernel(document, TEMPLATES, device=device)


def package(document, templates=TEMPLATES):
    return read_package({"manifest.json": json.dumps(document), **templates})


def f32(*shape):
    return Spec(shape, "float32")


def plan(document, inputs=None, *, info=PLAIN_DEVICE, templates=TEMPLATES, broken=None, **request):
    """Plans a call, by default on a float32[2, 3]."""
    inputs = {"x": f32(2, 3)} if inputs is None else inputs
    return make_plan(package(document, templates), Request(inputs, **request), info, broken)


def shown(template, document=COPY, inputs=None, **options):
    """What the first pass makes of a template."""
    return plan(document, inputs, templates={"each.wgsl.jinja": template}, **options).passes[0].wgsl
