"""The examples, and the samples of docs/embedding.md."""

import base64
import re
import zlib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web import models
from wgkernels import resources

GUIDE = (Path(__file__).parents[2] / "docs" / "embedding.md").read_text(encoding="utf-8")

# A block that follows a file's name and a colon is that file.
BLOCKS = list(re.finditer(r"(?:`(?P<file>[^`\s]+)`:\n\n)?```(?:html|js)\n(?P<text>.*?)```", GUIDE, re.DOTALL))

WATCH_READBACKS = """
  const { mapAsync } = GPUBuffer.prototype;
  GPUBuffer.prototype.mapAsync = function (mode, offset, size = this.size) {
    globalThis.mostBytesRead = Math.max(globalThis.mostBytesRead, size);
    return mapAsync.call(this, mode, offset, size);
  };
"""
COUNT_COLOURS = """async (png) => {
  const image = await createImageBitmap(await (await fetch(`data:image/png;base64,${png}`)).blob());
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  return new Set(new Uint32Array(context.getImageData(0, 0, image.width, image.height).data.buffer)).size;
}"""


def result_of(page):
    expect(page.locator("#result")).not_to_have_text("Loading…")
    return page.locator("#result").inner_text()


def test_the_page_is_short_and_multiplies(visitor):
    assert len((resources.WEB / "examples/page.html").read_text(encoding="utf-8").splitlines()) < 25
    assert result_of(visitor.go("examples/page.html")) == "[[ 7.  0.]\n [ 0. 22.]]"


def test_the_worker_pools(visitor):
    assert result_of(visitor.go("examples/worker.html")) == "float32[1,1,2,2]: 5 7 13 15"


@pytest.mark.parametrize("example", ["page", "canvas"])
def test_without_webgpu_an_example_says_so_in_a_line(visitor, example):
    visitor.page.add_init_script("delete Navigator.prototype.gpu")
    [line] = result_of(visitor.go(f"examples/{example}.html")).splitlines()
    assert "no WebGPU" in line


def test_every_example_suits_a_phone():
    pages = [page.read_text(encoding="utf-8") for page in resources.WEB.glob("examples/*.html")]
    assert pages and all('name="viewport"' in page for page in pages)


@pytest.mark.parametrize("example, most_bytes", [("array", 4), ("canvas", 0)])
def test_the_canvas_is_drawn_with_no_readback(canvas_visitor, example, most_bytes):
    """`device.synchronize` waits by mapping one word."""
    canvas_visitor.page.add_init_script(WATCH_READBACKS)
    page = canvas_visitor.go(f"examples/{example}.html")
    assert result_of(page).startswith("Frames drawn")
    page.evaluate("globalThis.mostBytesRead = 0")
    first, second = (page.locator("canvas").screenshot() for _ in range(2))
    assert first != second
    assert page.evaluate(COUNT_COLOURS, base64.b64encode(second).decode()) > 100
    assert page.evaluate("mostBytesRead") <= most_bytes


def test_the_guide_quotes_the_examples_as_they_are():
    quoted = {block["file"]: block["text"] for block in BLOCKS if block["file"]}
    assert list(quoted) == ["examples/page.html", "examples/worker.js", "examples/array.html"]
    assert quoted == {file: (resources.WEB / file).read_text(encoding="utf-8") for file in quoted}


@pytest.mark.parametrize("code", [block["text"] for block in BLOCKS if not block["file"]], ids=lambda code: code[9:20])
def test_a_sample_logs_what_its_comment_says(visitor, site_folder, code):
    name = f"examples/sample-{zlib.crc32(code.encode())}.html"
    html = f'<link rel="icon" href="data:,"><script type="module">{code}</script>'
    (site_folder / name).write_text(html, encoding="utf-8")
    (site_folder / "examples/model.onnx").write_bytes(models.lookup())
    [want] = re.findall(r"console\.log.*; // (.*)", code)
    with visitor.page.expect_console_message(lambda message: message.text == want):
        visitor.go(name)
