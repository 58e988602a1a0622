"""Runs one of programs.py on a real model, in a browser."""

import pickle
from pathlib import Path

from tests.models.export import exported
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


def run_in_new_browser(path, program, default_limits):
    """Python's heap never shrinks, so no two models share one."""
    with PyodidePage(folders={"model": path.parent}) as page:
        page.copy_in({"tests/models": Path(__file__).parent}, "/project")
        request = pickle.dumps((f"{page.url}/model/{path.name}", default_limits, program))
        return pickle.loads(page.run(RUN, data=request, timeout=TIMEOUT_SECONDS))
