"""Serve the demo and the examples to this machine's browsers."""

import argparse
import time
from contextlib import closing

from wgkernels.cli.errors import CommandError
from wgkernels.cli.server import LoopbackServer
from wgkernels.cli.site import site_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="the port to listen on (default: a free one)")


def execute(options: argparse.Namespace) -> int:
    routes = {f"/{path}": data for path, data in site_files().items()}
    try:
        server = LoopbackServer({}, routes, options.port)
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on port {options.port}: {error}") from error
    with closing(server):
        print(f"The demo is at {server.url}/ (Ctrl-C stops it)", flush=True)
        while True:
            time.sleep(60)  # On Windows, Ctrl-C interrupts a sleep, but not a wait on a lock.
