"""Every view of the demo, as a visitor uses it."""

import io
import json
import re
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.web.visitor import MARKUP, choose_files, facts, outcome, run_code, type_into
from wgkernels import resources
from wgkernels.package import load_builtin
from wgkernels.plan import Request, Spec, explain
from wgkernels.plan.profiles import PROFILES

PIXELS = "canvas => [...canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data]"


def stereo_wav(samples, rate):
    """Silent on the left."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as sound:
        sound.setparams((2, 2, rate, 0, "NONE", ""))
        sound.writeframes((32_767 * np.stack([0 * samples, samples], axis=1)).astype("<i2").tobytes())
    return buffer.getvalue()


def show_file(view, name, content):
    choose_files(view, {name: content})
    expect(view.locator(".file-name")).to_have_text(name)
    assert outcome(view) == ("Done",)


def brightness_of(canvas):
    """With the first row at the bottom."""
    return np.reshape(canvas.evaluate(PIXELS), (canvas.evaluate("node => node.height"), -1, 4))[::-1, :, :3].sum(-1)


def test_the_first_screen_shows_progress_the_adapter_and_a_result_with_no_click(regular):
    page = regular.go("")
    expect(page.get_by_role("progressbar", name="Loading")).to_be_visible()
    card = page.get_by_role("region", name="The GPU", exact=True)
    expect(card).to_contain_text("swiftshader")
    expect(card).to_contain_text("no subgroup matrices")
    card.get_by_text("How to turn on").press("Enter")
    expect(card.get_by_text("chrome://flags/#enable-unsafe-webgpu")).to_be_visible()
    assert float(facts(page.locator(".view"))["Largest gap to NumPy"]) < 1e-4
    expect(page.get_by_role("img", name="Loudness")).to_be_in_viewport()


@pytest.mark.parametrize("hertz, rate, top", [(10_000, 44_100, "20 kHz"), (1000, 8000, "4 kHz")])
def test_a_tone_is_drawn_at_its_pitch_and_its_name_stays_text(regular, hertz, rate, top):
    view = regular.open_view("Spectrogram")
    show_file(view, f"{MARKUP}{hertz}.wav", stereo_wav(np.sin(2 * np.pi * hertz * np.arange(rate) / rate), rate))
    assert brightness_of(view.locator("canvas"))[:, 300].argmax() == round(hertz / rate * 512)
    label, plot = view.locator(".axis.y").get_by_text(top).bounding_box(), view.locator("canvas").bounding_box()
    height = (plot["y"] + plot["height"] - label["y"] - label["height"] / 2) / plot["height"]
    assert height == pytest.approx(int(top.split()[0]) * 2000 / rate, abs=0.01)


@pytest.mark.parametrize("clicks", [60, 0])
def test_every_click_shows_and_silence_is_dark(regular, clicks):
    view, samples = regular.open_view("Spectrogram"), np.zeros((clicks or 1, 44_100))
    samples[:clicks, 20_000] = 1
    show_file(view, f"{clicks} clicks.wav", stereo_wav(samples.ravel(), 44_100))
    is_lit = brightness_of(view.locator("canvas"))[100] > 100
    assert np.count_nonzero(np.diff(is_lit, prepend=False) & is_lit) == clicks


@pytest.mark.parametrize(
    "header, rate",
    [
        (b"RIFF....WAVEJUNK\x03\0\0\0...\0fmt \x10\0\0\0\x01\0\x01\0" + (22_050).to_bytes(4, "little"), 22_050),
        (b"fLaC" + bytes(14) + (96_000 << 12 | 0x2F0).to_bytes(4), 96_000),
        (b"OggS" + bytes(24) + b"\x01vorbis" + bytes(5) + (32_000).to_bytes(4, "little"), 32_000),
        (b"\xff\xfb\x90\x00" + bytes(9), 44_100),
        (b"ID3\x04\0\0\0\0\x01\x02" + bytes(130) + b"\xff\xf3\x84\x00", 24_000),
        (b"RIFF....WAVE", 48_000),
    ],
    ids=["WAV", "FLAC", "Vorbis", "MP3", "MPEG-2 after a tag", "cut short"],
)
def test_a_sounds_rate_is_read_from_its_header(regular, header, rate):
    read = "async (bytes) => (await import('./demo/sample-rate.js')).sampleRateOf(Uint8Array.from(bytes).buffer)"
    assert regular.open_view("Spectrogram").page.evaluate(read, list(header)) == rate


@pytest.mark.parametrize("colour, ink, ground", [("white", 765, 0), ("black", 0, 765)])
def test_a_tiny_logo_on_a_transparent_ground_stands_out(regular, colour, ink, ground):
    view = regular.open_view("Pooling")
    logo = f'<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"><path d="M0 0h1v4h-1" fill="{colour}"/></svg>'
    show_file(view, f"{colour}.svg", logo.encode())
    assert brightness_of(view.get_by_role("img", name="Before")).tolist() == [[ink, ground, ground, ground]] * 4
    assert facts(view)["Pixels out"] == "1 × 1"


def test_a_chosen_picture_is_pooled(regular):
    view = regular.open_view("Pooling")
    assert facts(view)["Values unlike NumPy's"] == "0"
    picture = b"""<svg xmlns="http://www.w3.org/2000/svg" width="12" height="6"><rect width="12" height="6"/>
        <rect x="1" y="1" width="1" height="1" fill="#c80000"/><rect x="9" y="4" width="1" height="1" fill="#0032ff"/>
    </svg>"""
    choose_files(view, {"dots.svg": picture})
    expect(view.locator(".facts")).to_contain_text("2 × 1")
    assert view.get_by_role("img", name="After").evaluate(PIXELS) == [200, 0, 0, 255, 0, 50, 255, 255]


@pytest.mark.parametrize("tab, noun", [("Spectrogram", "sound"), ("Pooling", "picture")])
def test_an_unreadable_file_gets_a_message_and_the_result_stays(regular, tab, noun):
    view = regular.open_view(tab)
    assert outcome(view) == ("Done",)
    choose_files(view, {f"{MARKUP}.txt": b"only words"})
    expect(view.get_by_role("alert")).to_contain_text(f"cannot read {MARKUP}.txt as a {noun}")
    expect(view.locator("canvas").first).to_be_visible()


def test_the_race_times_three_ways_to_one_answer(regular):
    view = regular.open_view("Race")
    assert float(facts(view)["Largest gap to NumPy"]) < 1e-3
    expect(view.locator(".bar")).to_have_count(3)


def test_8_bits_cost_about_a_percent(regular):
    view = regular.open_view("8-bit")
    errors = {label: float(value.rstrip("%")) for label, value in facts(view).items()}
    # Rounding to steps of about 4.2 / 127 adds noise of step / sqrt(12) to each of two factors.
    assert 1 < errors["Error in 8 bits"] < 2
    assert errors["Error in float32"] < 1e-3
    expect(view.locator(".bar")).to_have_count(2)
    expect(view.locator(".legend li")).to_have_text(["The exact product", "Its error in 8 bits"])


def test_rows_are_shown_before_and_after(regular):
    view = regular.open_view("Normalization")
    assert float(facts(view)["Largest gap to NumPy"]) < 1e-5
    expect(view.locator("polyline")).to_have_count(8)


@pytest.fixture
def editable(regular):
    view = regular.open_view("Normalization")
    outcome(view)
    return view


def test_edited_code_runs_and_its_output_and_error_stay_text(editable):
    run_code(editable, f"print({MARKUP!r}, 6 * 7, end='')\nraise SystemExit({MARKUP!r})")
    status, error = outcome(editable)
    assert status == "Failed"
    assert "line 2" in error
    assert error.endswith(f"SystemExit: {MARKUP}")
    expect(editable.locator(".printed")).to_have_text(f"{MARKUP} 42")


def test_tab_leaves_the_editor(editable):
    editable.get_by_label("Python code").press("Tab")
    expect(editable.page.get_by_role("link", name="a page")).to_be_focused()


def test_the_notebooks_cells_run_in_a_worker(editable):
    cells = json.loads((resources.WEB / "examples/notebook.ipynb").read_text(encoding="utf-8"))["cells"]
    sources = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    run_code(editable, "\n".join(source for source in sources if not source.startswith("%pip")))
    assert outcome(editable) == ("Done",)
    expect(editable.locator(".printed")).to_have_text("Matches NumPy: True\nLoudest: 440 Hz")


def test_an_endless_loop_can_be_stopped_and_the_script_reset(editable):
    run_code(editable, "while True: print('again')")
    expect(editable.locator(".printed")).to_contain_text("The rest is left out")
    editable.get_by_role("button", name="Stop").click()
    assert outcome(editable) == ("Stopped",)
    editable.get_by_role("button", name="Reset").click()
    editable.get_by_role("button", name="Run").click()
    assert "Largest gap to NumPy" in facts(editable)


def test_a_double_click_runs_once(editable):
    editable.get_by_role("button", name="Run").dblclick()
    assert "Largest gap to NumPy" in facts(editable)


def test_a_view_that_waits_for_an_endless_loop_says_so_and_can_end_it(regular, editable):
    for button, ending in [("Stop", "Stopped"), ("Interrupt it", "Done")]:
        run_code(regular.open_view("Normalization"), "while True: pass")
        view = regular.open_view("Pooling")
        view.get_by_role("button", name="Run").press("Enter")
        expect(view.get_by_role("status")).to_have_text("Waiting for Normalization…")
        view.get_by_role("button", name=button).press("Enter")
        assert outcome(view) == (ending,)
        assert outcome(regular.open_view("Normalization")) == ("Stopped",)


def test_a_reload_keeps_an_edit_and_does_not_run_it(regular, editable):
    editable.get_by_label("Python code").press("ControlOrMeta+a")
    regular.page.keyboard.type("print(6 * 7)")
    expect(editable.locator(".CodeMirror-code")).to_contain_text("print(6 * 7)")
    regular.page.reload()
    expect(regular.page.get_by_role("region", name="The GPU", exact=True)).to_contain_text("swiftshader")
    expect(editable.get_by_role("status")).to_contain_text("Your edits are back")
    editable.get_by_role("button", name="Run").press("Enter")
    expect(editable.locator(".printed")).to_have_text("42")
    editable.get_by_role("button", name="Reset").press("Enter")
    assert regular.page.evaluate("localStorage.length") == 0


def enter(view, label, text):
    type_into(view.get_by_label(label), text)
    view.get_by_label(label).press("Tab")


def test_the_inspector_agrees_with_the_planner(regular):
    view, gemm = regular.open_view("Inspector"), load_builtin("com.microsoft.FusedGemm")
    view.get_by_label("C dtype").select_option("")
    enter(view, "Attributes", "")
    for port, shape in {"A": "512, 768", "B": "768 × 1024"}.items():
        view.get_by_label(f"{port} dtype").select_option("float16")
        enter(view, f"{port} shape", shape)
    view.get_by_label("Device").select_option("nvidia")

    inputs = {"A": Spec((512, 768), "float16"), "B": Spec((768, 1024), "float16")}
    want = explain(gemm, Request(inputs), PROFILES["nvidia"])
    expect(view.locator(".verdict")).to_have_attribute("aria-busy", "false")
    assert view.locator(".winner").inner_text() == want.variant
    groups = zip(view.locator("dt").all_inner_texts(), view.locator("dd").all_inner_texts(), strict=True)
    losers = {name: reason for names, reason in groups for name in names.split(", ")}
    assert {*losers, want.variant} == {variant.id for variant in gemm.variants}
    assert want.rejected.items() <= losers.items()
    assert view.locator(".CodeMirror").evaluate("node => node.CodeMirror.getValue()") == want.passes[0].wgsl

    for label, text, message in [("B shape", "7, 8", "cannot be multiplied"), ("A shape", MARKUP, f"but is {MARKUP}")]:
        enter(view, label, text)
        expect(view.get_by_role("alert")).to_contain_text(message)
        expect(view.locator(".CodeMirror")).to_be_hidden()


def test_the_inspector_says_which_variant_float16_would_select(regular):
    view, operator = regular.open_view("Inspector"), "com.microsoft.FusedGemm"
    for choice in ("ai.onnx.Add", operator):
        view.get_by_label("Operator").select_option(choice)
        expect(view.locator(".verdict")).to_have_attribute("aria-busy", "false")
    view.get_by_label("Device").select_option("nvidia")
    hint = view.locator("dt:has(+ dd:has-text('would be chosen if the inputs were float16'))")
    expect(hint).to_have_text("notrans_sgmat")


@pytest.mark.parametrize("operator", ["ai.onnx.DFT", "ai.onnx.GRU", "ai.onnx.Transpose"])
def test_the_inspector_opens_an_operator_on_a_valid_call(regular, operator):
    view = regular.open_view("Inspector")
    view.get_by_label("Device").select_option("")
    view.get_by_label("Operator").select_option(operator)
    expect(view.locator(".verdict")).to_have_attribute("aria-busy", "false")
    assert view.locator(".winner").all_inner_texts() in [[variant.id] for variant in load_builtin(operator).variants]


def downloaded_report(view):
    with view.page.expect_download() as download:
        view.get_by_role("link", name="Download JSON").press("Enter")
    return json.loads(download.value.path().read_text())


def test_the_gpu_is_tested_and_timed_and_the_report_downloads(regular):
    view = regular.open_view("Benchmark")
    view.get_by_label("What to run").select_option("com.microsoft.SkipSimplifiedLayerNormalization")
    view.get_by_role("button", name="Start").click()
    counts = facts(view)
    report = downloaded_report(view)
    [tests], [benchmarks] = report["test"], report["bench"]

    variants = {variant.id for variant in load_builtin(tests["op_id"]).variants}
    in_float16 = {variant for variant in variants if variant.endswith("_f16")}
    assert tests["variants_not_run"].keys() == in_float16
    assert all("f16" in reason for reason in tests["variants_not_run"].values())
    assert int(counts["Variants checked"]) == len(variants - in_float16)
    assert report["complete"]
    assert tests["ok"]
    assert benchmarks["ok"]
    assert "swiftshader" in report["device"]["name"]
    assert int(counts["Tests passed"]) == sum(result["status"] == "passed" for result in tests["results"])
    assert view.locator(".bar").count() == sum(result["status"] == "timed" for result in benchmarks["results"])
    assert view.get_by_role("progressbar").evaluate("bar => bar.position") == 1


def test_the_list_of_omissions_stays_open_and_a_stopped_run_downloads(regular):
    view = regular.open_view("Benchmark")
    view.get_by_label("What to run").select_option("com.microsoft.FusedGemm")
    view.get_by_role("button", name="Start").press("Enter")
    view.get_by_text("What was left out").click()
    expect(view.locator(".bar").first).to_be_visible()
    expect(view.locator("details li").first).to_be_visible()
    assert outcome(view) == ("Done",)

    view.get_by_label("What to run").select_option("")
    view.get_by_role("button", name="Start").press("Enter")
    expect(view.get_by_role("status")).to_have_text(re.compile(r"^[1-9]\d* of"))
    view.get_by_role("button", name="Stop").press("Enter")
    assert outcome(view) == ("Stopped",)
    report = downloaded_report(view)
    assert not report["complete"]
    assert report["unfinished"] or report["test"]


def test_no_view_is_wider_than_a_phone(regular):
    regular.open_view("Spectrogram")
    regular.page.set_viewport_size({"width": 340, "height": 700})
    for tab in regular.page.get_by_role("navigation").get_by_role("link").all_inner_texts():
        expect(regular.open_view(tab).locator(".card").first).to_be_visible()
        assert regular.page.evaluate("document.documentElement.scrollWidth") <= 340, tab
    view = regular.open_view("Inspector")
    view.get_by_label("Operator").select_option("com.microsoft.GroupQueryAttention")
    assert view.get_by_label("query shape").evaluate("field => field.scrollWidth <= field.clientWidth")


@pytest.mark.parametrize(
    "sabotage, advice",
    [
        ("delete Navigator.prototype.gpu", "current Chrome"),
        ("navigator.gpu.requestAdapter = async () => null", "hardware acceleration"),
        ("Object.defineProperty(window, 'isSecureContext', { value: false })", "HTTPS"),
    ],
)
def test_without_webgpu_the_page_says_what_to_do(visitor, sabotage, advice):
    visitor.page.add_init_script(sabotage)
    expect(visitor.go("").get_by_role("alert")).to_contain_text(advice)
    expect(visitor.page.locator(".view")).to_contain_text("This needs WebGPU")


def test_the_inspector_needs_no_webgpu(visitor):
    visitor.page.add_init_script("delete Navigator.prototype.gpu")
    expect(visitor.go("#inspector").locator(".winner")).to_be_visible()
