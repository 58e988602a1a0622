"""A package as the first release builds it. Users have published and cached such bytes, so these never change."""

FIRST_BUILD = {
    "manifest.json": b"""{"domain": "org.example", "name": "Scale",
 "inputs": {"x": {"dtype": "float32"}}, "outputs": {"y": {"dtype": "float32", "shape": "shapes.x"}},
 "attributes": {"factor": {"default": 7}},
 "variants": [{"id": "only", "passes": [
   {"shader": "main.wgsl.jinja", "bindings": ["x", "y"], "dispatch": {"workgroups": "numel(shapes.x)"}}]}]}
""",
    "main.wgsl.jinja": b"""{{ env.wgsl.resourceDeclarations }}
@compute @workgroup_size(1)
fn main(@builtin(workgroup_id) id: vec3u) { y[id.x] = x[id.x] * {{ attrs.factor }}; }
""",
    "metadata.json": b"""{"name": "org.example.Scale", "id": "_org_example_scale_webgpu_0000000",
 "version": 1, "license": "NOASSERTION", "backend": {"type": "webgpu"},
 "digest": {"algorithm": "sha256", "files": {
   "main.wgsl.jinja": "GWnJB8Go9RO87B9/vIvmtP92zR2+JsTxugxCUt7VjIs=",
   "manifest.json": "w1ExwumgJkPCKqypZiShSajclzzzFnKi3OLeV8dtdVY="}},
 "webgpu": {"manifestSpec": "2.1", "variants": {"only": ["main.wgsl.jinja"]}}}
""",
}
