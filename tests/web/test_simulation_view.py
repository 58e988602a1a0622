"""The demo's live simulation."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.web.visitor import outcome, run_code
from wgkernels import resources

SCRIPT = (resources.WEB / "demo/scripts/simulation.py").read_text(encoding="utf-8")
PIXELS = """(canvas) => {
  const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
  context.drawImage(canvas, 0, 0);
  return [...context.getImageData(0, 0, canvas.width, canvas.height).data];
}"""
ONE_FRAME = """
ours, theirs = (next(itertools.islice(simulate(np), 30, None)) for np in (xp, numpy))
xp.draw(ours, gpu.canvas, **look)
cpu.paint(theirs, **look)
await live.show(gpu, cpu)"""


def test_both_sides_move_and_only_while_the_view_is_shown(visitor):
    view = visitor.open_view("Simulation")
    for side in (0, 1):
        steps = view.locator(".screen").nth(side).locator("dd").last
        expect(steps).to_have_text(re.compile(r"\d\d"))
    assert outcome(visitor.open_view("Normalization")) == ("Done",)
    view = visitor.open_view("Simulation")
    expect(view.locator(".screen")).to_have_count(2)
    view.get_by_role("button", name="Stop").press("Enter")
    assert outcome(view) == ("Stopped",)
    expect(view.locator("canvas")).to_have_count(2)


def test_an_edit_replaces_the_running_script_and_the_gpus_canvas_shows_what_numpy_computes(canvas_visitor):
    view = canvas_visitor.open_view("Simulation")
    expect(view.locator(".screen")).to_have_count(2)
    run_code(view, SCRIPT.partition("while True:")[0] + ONE_FRAME)
    expect(view.get_by_role("status")).to_have_text(re.compile("Done|Failed"))
    assert outcome(view) == ("Done",)
    ours, theirs = (np.array(canvas.evaluate(PIXELS)) for canvas in view.locator("canvas").all())
    assert len(np.unique(theirs)) > 50
    # NumPy's side has 256 colours, and neighbours differ by up to 2.
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=3)
