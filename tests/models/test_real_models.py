"""Real models, unmodified, against desktop onnxruntime."""

import asyncio
from functools import cache

import pytest

from tests.models.browser import path_of, run_in_new_browser
from tests.models.export import RECIPES, exported
from tests.models.reference import AwaitedSession, reference_session
from tests.models.table import MODELS


@cache
def expected(model):
    session = reference_session(path_of(model.reference_export or model.export, model.file))
    return asyncio.run(model.make_program()(AwaitedSession(session)))


@pytest.mark.parametrize("limits", ["highest", "default"])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_model_agrees_with_onnxruntime(model, limits):
    got = run_in_new_browser(path_of(model.export, model.file), model.make_program(), limits == "default")
    want = expected(model)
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
