"""The subcommands. Each is a module with a one-line docstring, `add_arguments(parser)` and `execute(options)`."""

from types import ModuleType

from wgkernels.cli.commands import run

COMMANDS: dict[str, ModuleType] = {"run": run}
