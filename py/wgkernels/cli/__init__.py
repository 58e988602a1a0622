"""The `wgkernels` command, on desktop Python."""

import argparse
import sys
from collections.abc import Sequence

from wgkernels.cli.commands import COMMANDS
from wgkernels.errors import KernelError

# What a shell reports for a program that Ctrl-C, or a reader that left its pipe, has stopped.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and give its exit status."""
    options = parse(sys.argv[1:] if argv is None else argv)
    try:
        status: int = options.execute(options)
    except (KernelError, TimeoutError) as error:
        print(f"wgkernels: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        sys.stdout = None  # Or Python would complain as it flushes the stream on its way out.
        return _PIPE_CLOSED
    return status


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="wgkernels", description="GPU kernels for Python in the browser.")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(execute=command.execute)
        command.add_arguments(subparser)

    # How argparse treats "--" depends on Python's version, so a script's arguments are set aside here.
    split = argv.index("--") if "--" in argv and argv[0] == "run" else len(argv)
    options = parser.parse_args(argv[:split])
    options.passed_on = list(argv[split + 1 :])
    return options
