"""A page that is not a secure context, in a browser of its own."""

import pytest

from wgkernels.cli import chromium
from wgkernels.cli.errors import CodeError
from wgkernels.cli.page import PyodidePage
from wgkernels.cli.server import LoopbackServer


def test_a_page_on_plain_http_is_told_to_use_https(monkeypatch):
    class ServerByName(LoopbackServer):
        """Browsers trust the loopback address, but not a name that leads to it."""

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.url = self.url.replace("127.0.0.1", "plain.test")

    flags = ("--no-proxy-server", "--host-resolver-rules=MAP plain.test 127.0.0.1")
    monkeypatch.setattr(chromium, "_FLAGS", (*chromium._FLAGS, *flags))
    monkeypatch.setattr(chromium, "_NATIVE_DRIVER_FLAGS", {})  # With no GPU, these make the second try slow.
    monkeypatch.setattr("wgkernels.cli.page.LoopbackServer", ServerByName)
    with PyodidePage() as page, pytest.raises(CodeError, match=r"DeviceError: .*only to secure pages.*over HTTPS"):
        page.run("import wgkernels; await wgkernels.get_device()", timeout=60)
