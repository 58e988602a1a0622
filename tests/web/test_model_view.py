"""The demo's model view."""

import pytest
from playwright.sync_api import expect

from tests.web import models
from tests.web.visitor import MARKUP, choose_files, facts, outcome, type_into

DROP = """(zone, { name, bytes }) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  return zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
RECORD_STATUSES = """(status) => {
  globalThis.statuses = [];
  const record = () => statuses.push([status.textContent, status.closest(".view").querySelectorAll("figure").length]);
  new MutationObserver(record).observe(status, { childList: true });
}"""


@pytest.fixture
def view(regular):
    view = regular.open_view("Model")
    outcome(view)
    return view


def open_model(view, files):
    choose_files(view, files)
    expect(view.locator(".file-name")).to_have_text(", ".join(files))
    assert outcome(view) == ("Done",)


def table(view, caption):
    rows = view.locator("figure", has_text=caption).locator("tbody tr").all()
    return [row.locator("td").all_inner_texts() for row in rows]


def run_with(view, label, size):
    type_into(view.get_by_label(label), size)
    view.get_by_label(label).press("Enter")
    return outcome(view)


def test_a_sample_runs_with_no_click(view):
    assert int(facts(view)["Nodes"]) == len(table(view, "Time by node")) > 3
    [[name, kind, values]] = table(view, "Results")
    assert (name, kind) == ("probabilities", "float32[1, 64, 10]")
    assert all(0 < float(value) < 1 for value in values.split(", ")[:4])


def test_a_dropped_model_shows_its_inputs_and_its_time_by_node(view):
    file = {"name": f"{MARKUP}.onnx", "bytes": list(models.lookup(node_name=MARKUP))}
    assert not view.page.locator("footer").evaluate(DROP, file)  # True would leave it to the browser.
    expect(view.get_by_role("heading", level=3)).to_have_text(f"{MARKUP}.onnx")
    expect(view.locator(".value").first).to_contain_text("int64[batch, ids[1]]")
    assert outcome(view) == ("Done",)
    nodes = {name: operator for name, operator, _ in table(view, "Time by node")}
    assert nodes == {"look up": "Gather", MARKUP: "MatMul"}


def test_a_file_dropped_on_a_view_that_takes_none_does_not_leave_the_page(regular, view):
    assert not regular.open_view("Inspector").evaluate(DROP, {"name": "unwanted.onnx", "bytes": []})
    expect(regular.open_view("Model")).not_to_contain_text("unwanted.onnx")


def test_the_old_result_goes_as_soon_as_a_file_is_chosen(view):
    view.get_by_role("status").evaluate(RECORD_STATUSES)
    open_model(view, {"next.onnx": models.lookup()})
    assert view.page.evaluate("statuses")[0] == ["Opening next.onnx…", 0]


def test_dimensions_and_values_can_be_set(view):
    open_model(view, {"lookup.onnx": models.lookup()})
    type_into(view.get_by_label("batch"), "2")
    view.page.keyboard.press("Tab")
    expect(view.get_by_label("ids[1]")).to_be_focused()
    for fill, row in [("ones", 1), ("zeros", 0)]:
        view.get_by_label("Values of ids").select_option(fill)
        assert run_with(view, "ids[1]", "1") == ("Done",)
        want = ", ".join(f"{value:g}" for value in [*models.TABLE[row] @ models.WEIGHTS] * 2)
        assert table(view, "Results")[0] == ["y", "float32[2, 1, 2]", want]
    assert run_with(view, "batch", "-1") == ("Failed", "batch must be a whole number, but is '-1'.")
    assert "at most 67,108,864 values" in run_with(view, "batch", "9" * 30)[1]


def test_external_data_is_chosen_with_the_model(view):
    open_model(view, {"w.bin": models.WEIGHTS.tobytes(), "split.onnx": models.lookup(weights_file="data/w.bin")})
    assert table(view, "Results")[0][2].startswith("-2, 23,")


@pytest.mark.parametrize(
    "files, phrases",
    [
        ({"a.onnx": MARKUP.encode()}, ["not an ONNX model", MARKUP]),
        ({"a.onnx": b""}, ["not an ONNX model"]),
        ({"cat.jpg": b"\xff\xd8\xff\xe0\0\x10JFIF"}, ["cat.jpg: This is not an ONNX model", "It has 10 bytes."]),
        ({"a.onnx": models.lookup()[:150]}, ["damaged"]),
        ({"a.onnx": models.unsupported()}, ["ai.onnx.Det", "org.example.Guess"]),
        ({"a.onnx": models.lookup(weights_file="w.bin")}, ["w.bin. Choose that file and the model together"]),
        ({"a.onnx": models.lookup(), "b.onnx": models.lookup()}, ["Choose one .onnx file"]),
    ],
    ids=["text", "empty", "picture", "cut short", "unsupported", "no weights", "two models"],
)
def test_a_file_that_cannot_run_gets_a_message_and_the_last_model_stays(view, files, phrases):
    title = view.get_by_role("heading", level=3).inner_text()
    choose_files(view, files)
    for phrase in phrases:
        expect(view.locator(".file-problem").get_by_role("alert")).to_contain_text(phrase)
    assert view.get_by_role("heading", level=3).inner_text() == title
    assert outcome(view) == ("Done",)


def test_the_model_runs_again_after_a_stop(view):
    open_model(view, {"again.onnx": models.lookup()})
    view.get_by_role("button", name="Run").evaluate("button => { button.click(); button.click(); }")
    assert outcome(view) == ("Stopped",)
    view.get_by_role("button", name="Run").click()
    assert facts(view)["Nodes"] == "2"
