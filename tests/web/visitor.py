"""A browser tab on the site, which notes console errors and requests that leave the site."""

import re
from mimetypes import guess_type

from playwright.sync_api import expect

PATIENCE_MS = 90_000
MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=PATIENCE_MS)


class Visitor:
    def __init__(self, browser, site_url):
        self._site_url = site_url
        self._faults = []
        self._context = browser.new_context(viewport={"width": 1280, "height": 860})
        self._context.set_default_timeout(PATIENCE_MS)
        self._context.on("console", self._on_console)
        self._context.on("weberror", lambda event: self._faults.append(str(event.error)))
        self._context.on("request", self._on_request)
        self.page = self._context.new_page()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._context.close()
        self.assert_no_faults()

    def assert_no_faults(self):
        faults, self._faults = self._faults, []
        assert not faults, faults

    def forget_faults(self):
        self._faults = []

    def go(self, path):
        self.page.goto(self._site_url + path)
        return self.page

    def open_view(self, tab):
        """Follows the demo's link of this name, and gives the view."""
        if self.page.url == "about:blank":
            self.go(f"#{tab.lower()}")
        link = self.page.get_by_role("navigation").get_by_role("link", name=tab, exact=True)
        link.press("Enter")
        expect(link).to_have_attribute("aria-current", "page")
        return self.page.locator(".view:visible")

    def _on_console(self, message):
        # Chromium reports WebGPU's validation errors as warnings.
        if message.type in ("error", "warning"):
            self._faults.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((self._site_url, "blob:", "data:")):
            self._faults.append(f"A request left the site: {request.url}")


def outcome(view):
    """Waits for the view's work to end, and gives its status and its errors."""
    status = view.get_by_role("status")
    expect(status).to_have_text(re.compile("Done|Failed|Stopped"))
    return status.inner_text(), *view.locator(".output .error").all_inner_texts()


def facts(view):
    assert outcome(view) == ("Done",)
    return dict(zip(view.locator("dt").all_inner_texts(), view.locator("dd").all_inner_texts(), strict=True))


def choose_files(view, files):
    """`files` maps names to bytes."""
    with view.page.expect_file_chooser() as chooser:
        view.get_by_role("button", name="Choose a").press("Enter")
    chooser.value.set_files(
        [{"name": name, "mimeType": guess_type(name)[0] or "", "buffer": data} for name, data in files.items()]
    )


def type_into(field, text):
    """Replaces a field's text, key by key."""
    field.press("ControlOrMeta+a")
    field.press("Backspace")
    field.press_sequentially(text)


def run_code(view, code):
    """Replaces the editor's text and runs it, by keyboard."""
    editor, keyboard = view.get_by_label("Python code"), view.page.keyboard
    editor.press("ControlOrMeta+a")
    keyboard.insert_text(code)
    expect(view.locator(".CodeMirror-code")).to_contain_text(code.splitlines()[-1].strip())
    keyboard.press("Control+Enter")
