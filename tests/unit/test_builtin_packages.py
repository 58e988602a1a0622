"""The built-in packages are sound, and fit to be published for upstream's loader."""

import pytest

from tests.unit.upstream_jinja import render_upstream
from wgkernels import CallError
from wgkernels.cases.reading import read_cases
from wgkernels.jinja import UNDEFINED
from wgkernels.jinja.includes import Source
from wgkernels.package import builtin_ids, load_folder
from wgkernels.package.case_files import CASE_FILES, read_case_file
from wgkernels.package.folder import SourceFiles, builtin_folder
from wgkernels.package.pack import pack, write_build
from wgkernels.plan import expansion, explain, make_plan
from wgkernels.plan.profiles import PROFILES

pytestmark = pytest.mark.parametrize("op_id", builtin_ids())


def cases_of(op_id, package):
    folder = builtin_folder(op_id)
    files = [read_case_file(folder, name) for name in CASE_FILES if (folder / name).exists()]
    return [case for file in files for case in read_cases(file, package)]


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
    if not cases_of(op_id, package):
        pytest.skip("it has no case files")
    contexts = {}

    def collect(_package, step, scope):
        # `f16Ok` reads the device without the template naming it.
        names = sorted({"device", *package.templates[step.shader].names})
        context = {name: scope[name] for name in names if scope.get(name, UNDEFINED) is not UNDEFINED}
        contexts[step.shader, repr(context)] = context
        return ""

    monkeypatch.setattr(expansion, "render", collect)
    for case in cases_of(op_id, package):
        for info in PROFILES.values():
            try:
                eligible = explain(package, case.request(), info).eligible
            except CallError:  # Such as float16 on the featureless device.
                continue
            for variant in eligible:
                make_plan(package, case.request(variant), info)
    assert {shader for shader, _ in contexts} == set(package.templates), "no case reaches some template"

    ours = [(shader, package.templates[shader].render(context), context) for (shader, _), context in contexts.items()]
    distinct = {(shader, text): context for shader, text, context in ours}
    files = SourceFiles(builtin_folder(op_id))
    theirs = render_upstream((Source(shader, files).text, context) for (shader, _), context in distinct.items())
    for (shader, text), upstream_text in zip(distinct, theirs, strict=True):
        assert text == upstream_text, shader
