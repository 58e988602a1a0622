"""The demo's chat, on a tiny Llama whose words are its ids."""

import json
import re
import threading
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler

import onnx
import pytest
from playwright.sync_api import expect

from tests.support import onnx_llama
from tests.support.onnx_decoders import logits_after, shortfalls
from tests.web.visitor import MARKUP, run_code, type_into
from wgkernels import resources

USER, ASSISTANT = 98, 99
TEMPLATE = (
    "{% for message in messages %}{{ 'w98' if message.role == 'user' else 'w99' }} {{ message.content }} {% endfor %}"
    "{% if add_generation_prompt %}w99{% endif %}"
)
SCRIPT = (resources.WEB / "demo/scripts/chat.py").read_text(encoding="utf-8")
GREEDY = SCRIPT.replace("temperature=0.3", "temperature=0").replace("=512", "=4")
NEAR_TIE = 1e-3


@pytest.fixture(scope="module")
def model():
    return onnx_llama.decoder()


@pytest.fixture(scope="module")
def folder(site_folder, model):
    """Laid out as on the Hub, with the weights in a file of their own."""
    folder = site_folder / "llama"
    (folder / "onnx").mkdir(parents=True)
    onnx.save(onnx.load_from_string(model), folder / "onnx/model.onnx", save_as_external_data=True, location="weights")
    words = {f"w{index}": index for index in range(onnx_llama.WORDS)}
    pieces = {"type": "WordPiece", "vocab": words, "unk_token": "w0", "continuing_subword_prefix": "##"}
    tokenizer = {"model": pieces, "pre_tokenizer": {"type": "WhitespaceSplit"}, "added_tokens": []}
    tokenizer |= dict.fromkeys(["normalizer", "post_processor", "decoder"])
    files = {"tokenizer": tokenizer, "tokenizer_config": {"chat_template": TEMPLATE}, "genai_config": {"model": {}}}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.fixture
def view(regular, folder):
    return regular.open_view("Chat")


def choose_folder(view, folder):
    with view.page.expect_file_chooser() as chooser:
        view.get_by_role("button", name="Choose a folder").press("Enter")
    chooser.value.set_files(folder)


def enter(view, label, text):
    type_into(view.get_by_label(label, exact=True), text)
    view.page.keyboard.press("Enter")


def status(view, card):
    return view.locator(card).get_by_role("status")


def ids_of(text):
    return [int(word.removeprefix("w")) for word in text.split()]


def test_a_folders_model_answers_as_onnxruntime_does_over_two_turns(view, folder, model):
    pytest.importorskip("onnxruntime", reason="desktop onnxruntime gives the expected values")
    from tests.support.onnx_models import desktop_session

    expect(view.get_by_label("Your message")).to_be_disabled()
    choose_folder(view, folder)
    expect(status(view, ".chooser")).to_have_text("model.onnx is ready")
    expect(view.get_by_label("Your message")).to_be_focused()
    view.page.keyboard.type("w3 w14")
    run_code(view, GREEDY)
    expect(view.locator(".turn .note")).to_contain_text(re.compile(r"[\d.]+ tokens/s · 4 tokens"))
    expect(status(view, ".chat")).to_have_text("Done")
    enter(view, "Your message", "w15")
    expect(view.locator(".turn .note").nth(1)).to_contain_text("4 tokens")

    reference, ids = desktop_session(model), []
    for question, answer in zip(["w3 w14", "w15"], view.locator(".answer").all_inner_texts(), strict=True):
        ids += [USER, *ids_of(question), ASSISTANT]
        assert len(ids_of(answer)) == 4
        for token in ids_of(answer):
            assert shortfalls(logits_after(reference, ids)[-1:], [token]) < NEAR_TIE
            ids.append(token)


def test_a_download_shows_progress_and_stops_and_a_stopped_answer_keeps_the_model(view, host_faults):
    release, requests = threading.Event(), []

    def trickle(request):
        with request.send_head() as file, suppress(ConnectionError):
            request.wfile.write(file.read(200_000))
            while not release.wait(0.1):
                request.wfile.write(file.read(1))

    host_faults["/onnx/weights"] = trickle
    enter(view, "URL", "llama/onnx")
    expect(status(view, ".chooser")).to_have_text("Loading 0.2 of 0.4 MB…")
    assert 0 < view.get_by_role("progressbar").evaluate("bar => bar.position") < 1
    view.get_by_role("button", name="Stop").press("Enter")
    expect(status(view, ".chooser")).to_have_text("Stopped")
    host_faults.clear()
    release.set()
    view.get_by_role("button", name="Load").press("Enter")
    expect(status(view, ".chooser")).to_have_text("model.onnx is ready")

    host_faults["/llama/"] = lambda request: (requests.append(request.path), SimpleHTTPRequestHandler.do_GET(request))
    view.get_by_role("button", name="New chat").press("Enter")
    type_into(view.get_by_label("Your message"), MARKUP)
    run_code(view, f"{GREEDY}    await __import__('asyncio').sleep(600)")
    expect(view.locator(".answer")).to_have_text(re.compile(r"^w\d+$"))
    expect(view.locator(".question")).to_have_text(MARKUP)
    view.get_by_role("button", name="Stop").press("Enter")
    expect(status(view, ".chat")).to_have_text("Stopped")
    run_code(view, GREEDY)
    expect(view.locator(".turn .note")).to_contain_text("4 tokens")
    assert not requests

    enter(view, "Your message", "w1 " * onnx_llama.POSITIONS)
    expect(view.get_by_role("alert")).to_contain_text("the model's context holds 32")
    expect(view.get_by_label("Your message")).to_have_value(re.compile("^w1 w1"))
    expect(view.locator(".turn")).to_have_count(1)


@pytest.mark.parametrize(
    "url, files, message",
    [
        ("nowhere/model.onnx", {}, "There is no tokenizer.json beside"),
        ("page", {"tokenizer.json": "<!doctype html>"}, "tokenizer.json is not JSON"),
        ("base", {"tokenizer.json": None, "tokenizer_config.json": "{}"}, "This model has no chat template"),
        ("javascript:alert(1)", {}, "give the URL of an .onnx file"),
    ],
)
def test_a_model_that_cannot_chat_gets_the_cause(regular, view, folder, url, files, message):
    for name, text in files.items():
        (folder.parent / url).mkdir(exist_ok=True)
        (folder.parent / url / name).write_text(text or (folder / name).read_text())
    enter(view, "URL", url)
    expect(view.locator(".chooser").get_by_role("alert")).to_contain_text(message)
    regular.forget_faults()  # The console tells of each file that is missing.
