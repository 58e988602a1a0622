"""A Hub on loopback, which answers as the real one does, or as badly as a test asks."""

import re
import threading
import time
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

_RESOLVE = re.compile(r"/kernels/(?P<repo>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/build/webgpu/(?P<file>.+)")


class MockHub(ThreadingHTTPServer):
    """Its port makes it another origin than the page's, so the browser applies CORS to it."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.files = {}
        """By URL path: contents, or a function that answers."""
        self.branches = {}
        self.faults = defaultdict(deque)
        """By file name: functions that each answer one request, in the server's place."""
        self.log = []
        """The path and the Authorization header of each GET."""
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()

    def host(self, folder, files):
        self.files |= {f"{folder}/build/webgpu/{name}": content for name, content in files.items()}

    def publish(self, repo, commit, files, branch="v1"):
        self.host(f"/api/resolve-cache/kernels/{repo}/{commit}", files)
        self.branches[repo, branch] = commit

    def requests_for(self, file):
        return [path for path, _ in self.log if path.endswith(f"/{file}") and "/resolve-cache/" not in path]

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """The browser hangs up on responses that it has no use for."""


class _Handler(BaseHTTPRequestHandler):
    def do_OPTIONS(self):
        self.respond(204, headers={"Access-Control-Allow-Headers": "authorization"})

    def do_GET(self):
        hub = self.server
        hub.log.append((self.path, self.headers["Authorization"]))
        if faults := hub.faults[self.path.rpartition("/")[2]]:
            faults.popleft()(self)
        else:
            self.answer()

    def answer(self):
        hub = self.server
        if match := _RESOLVE.fullmatch(self.path):
            commit = hub.branches.get((match["repo"], unquote(match["revision"])), match["revision"])
            target = f"/api/resolve-cache/kernels/{match['repo']}/{commit}/build/webgpu/{match['file']}"
            self.respond(307, headers={"Location": target, "X-Repo-Commit": commit})
        elif callable(hub.files.get(self.path)):
            hub.files[self.path](self)
        elif self.path in hub.files:
            commit = re.search("[0-9a-f]{40}", self.path)
            self.respond(200, hub.files[self.path], {"X-Repo-Commit": commit[0]} if commit else {})
        else:
            self.respond(404)

    def respond(self, status, body=b"", headers=None):
        self.send_response(status)
        usual = {
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Expose-Headers": "X-Repo-Commit,RateLimit,RateLimit-Policy",
            "RateLimit": '"resolvers";r=2999;t=240',
            "RateLimit-Policy": '"fixed window";"resolvers";q=3000;w=300',
            "Content-Length": len(body),
        }
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def reply(status, body=b"", **headers):
    return lambda request: request.respond(status, body, {k.replace("_", "-"): v for k, v in headers.items()})


def rate_limited(seconds):
    """As the Hub answers. It does not let a page read Retry-After."""
    return reply(429, RateLimit=f'"resolvers";r=0;t={seconds}', Retry_After=seconds)


def retry_after(when):
    """As a mirror may answer."""
    return reply(429, Retry_After=when, Access_Control_Expose_Headers="Retry-After")


def cut_off(request):
    request.respond(200, b"{", {"Content-Length": 100})


def stall_before_headers(request):
    request.server.closing.wait()


def stall_in_body(request):
    cut_off(request)
    request.server.closing.wait()


def drip(request):
    request.respond(200, headers={"Content-Length": 1 << 20})
    while not request.server.closing.is_set():
        request.wfile.write(b" ")
        time.sleep(0.05)
