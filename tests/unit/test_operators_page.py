import json

from tests.support.operators_page import PAGE, TALLY, render
from wgkernels.package import builtin_ids

OPERATORS = json.loads(TALLY.read_text("utf-8"))


def test_the_page_is_in_step_with_the_manifests():
    assert PAGE.read_text("utf-8") == render(OPERATORS), "run `python -m tests.support.operators_page`"


def test_the_tally_calls_no_builtin_missing():
    missing = {f"ai.onnx.{name}" for name, entry in OPERATORS["operators"].items() if entry["failures"] is None}
    assert missing.isdisjoint(builtin_ids()), "make a new tally: see tests/support/operators_page.py"
