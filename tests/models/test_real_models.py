"""Real models, unmodified, against desktop onnxruntime."""

import asyncio
import pickle
from functools import cache
from pathlib import Path

import pytest

from tests.models.export import RECIPES, exported
from tests.models.reference import AwaitedSession, reference_session
from tests.models.table import MODELS
from wgkernels.cli.page import PyodidePage

TIMEOUT_SECONDS = 1200

RUN = """
import pickle, sys
sys.path.insert(0, "/project")
from tests.models.programs import in_browser
pickle.dumps(await in_browser(*pickle.loads(data)))
"""


def path_of(export, file):
    return next(exported(export).rglob(file))


@cache
def expected(model):
    session = reference_session(path_of(model.reference_export or model.export, model.file))
    return asyncio.run(model.make_program()(AwaitedSession(session)))


def run_in_new_browser(model, default_limits):
    """Python's heap never shrinks, so no two models share one."""
    path = path_of(model.export, model.file)
    with PyodidePage(folders={"model": path.parent}) as page:
        page.copy_in({"tests/models": Path(__file__).parent}, "/project")
        request = pickle.dumps((f"{page.url}/model/{path.name}", default_limits, model.make_program()))
        return pickle.loads(page.run(RUN, data=request, timeout=TIMEOUT_SECONDS))


@pytest.mark.parametrize("limits", ["highest", "default"])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_model_agrees_with_onnxruntime(model, limits):
    want, got = expected(model), run_in_new_browser(model, default_limits=limits == "default")
    assert {name: (array.shape, array.dtype) for name, array in got.items()} == {
        name: (array.shape, array.dtype) for name, array in want.items()
    }
    errors = {name: model.distance(got[name], want[name]) for name in want}
    print(f"{model}: the largest error is {max(errors.values()):.1e}")
    assert {name: error for name, error in errors.items() if not error <= model.tolerance} == {}


@pytest.mark.parametrize("export", RECIPES)
def test_every_exported_file_is_in_the_table(export):
    files = {path.name for path in exported(export).rglob("*.onnx")}
    assert files == {model.file for model in MODELS if model.export == export}
