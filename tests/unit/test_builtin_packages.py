"""The built-in packages are sound, and fit to be published for upstream's loader."""

import pytest

from tests.support.onnx_cases import has_only, node_cases
from tests.unit.upstream_jinja import render_upstream
from wgkernels import CallError
from wgkernels.cases.reading import read_cases
from wgkernels.jinja import UNDEFINED
from wgkernels.jinja.includes import Source
from wgkernels.package import builtin_ids, load_folder
from wgkernels.package.builtin import builtin_folder
from wgkernels.package.case_files import CASE_FILES, read_case_file
from wgkernels.package.folder import SourceFiles
from wgkernels.package.pack import pack, write_build
from wgkernels.plan import Request, Spec, expansion, explain, make_plan
from wgkernels.plan.profiles import PROFILES

pytestmark = pytest.mark.parametrize("op_id", builtin_ids())


def cases_of(op_id, package):
    folder = builtin_folder(op_id)
    files = [read_case_file(folder, name) for name in CASE_FILES if (folder / name).exists()]
    return [case for file in files for case in read_cases(file, package)]


def node_requests(op_id, package):
    """The calls that a few of ONNX's node cases make, for an operator that has no cases of its own."""
    try:
        cases = [case for case in node_cases(op_id.removeprefix("ai.onnx.")) if has_only(case.model)]
    except LookupError:
        pytest.skip("neither it nor ONNX has cases")
    for case in cases[:: len(cases) // 4 + 1]:
        given = {name: array for name, array in zip(package.inputs, case.inputs, strict=False) if array is not None}
        given |= {name: value for name, value in case.attrs.items() if name in package.inputs}
        on_host = {name: given.pop(name) for name in package.attributes if name in given}
        attrs = {name: value for name, value in case.attrs.items() if name in package.attributes} | on_host
        attrs |= {"counter": 0} if "counter" in package.attributes else {}
        outputs = [name for name, array in zip(package.outputs, case.outputs, strict=False) if array is not None]
        inputs = {name: Spec(array.shape, array.dtype.name) for name, array in given.items()}
        yield Request(inputs, attrs, outputs=dict.fromkeys(outputs))


def test_it_verifies_and_packs_and_the_build_plans_alike(op_id, tmp_path):
    sources = load_folder(builtin_folder(op_id))
    built = load_folder(write_build(tmp_path, pack(builtin_folder(op_id))))
    assert sources.op_id == built.op_id == op_id
    assert [variant.id for variant in built.variants] == [variant.id for variant in sources.variants]
    for case in cases_of(op_id, sources):
        assert make_plan(built, case.request(), PROFILES["nvidia"]) == make_plan(
            sources, case.request(), PROFILES["nvidia"]
        )


def test_its_templates_render_alike_in_upstreams_engine(op_id, monkeypatch):
    package = load_folder(builtin_folder(op_id))
    own_requests = [case.request() for case in cases_of(op_id, package)]
    contexts = {}

    def collect(_package, step, scope):
        # `f16Ok` reads the device without the template naming it.
        names = sorted({"device", *package.templates[step.shader].names})
        context = {name: scope[name] for name in names if scope.get(name, UNDEFINED) is not UNDEFINED}
        contexts[step.shader, repr(context)] = context
        return ""

    monkeypatch.setattr(expansion, "render", collect)
    for request in own_requests or node_requests(op_id, package):
        for info in PROFILES.values():
            try:
                eligible = explain(package, request, info).eligible
            except CallError:  # Such as float16 on the featureless device.
                continue
            for variant in eligible:
                make_plan(package, request._replace(variant=variant), info)
    reached = {shader for shader, _ in contexts}
    assert reached
    if own_requests:
        assert reached == set(package.templates), "no case reaches some template"

    ours = [(shader, package.templates[shader].render(context), context) for (shader, _), context in contexts.items()]
    distinct = {(shader, text): context for shader, text, context in ours}
    files = SourceFiles(builtin_folder(op_id))
    theirs = render_upstream((Source(shader, files).text, context) for (shader, _), context in distinct.items())
    for (shader, text), upstream_text in zip(distinct, theirs, strict=True):
        assert text == upstream_text, shader
