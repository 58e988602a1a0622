"""The subcommands. Each is a module with a one-line docstring, `add_arguments(parser)` and `execute(options)`."""

from types import ModuleType

from wgkernels.cli.commands import bench, explain, new, pack, run, serve, site, test

COMMANDS: dict[str, ModuleType] = {
    "run": run,
    "new": new,
    "test": test,
    "bench": bench,
    "explain": explain,
    "pack": pack,
    "serve": serve,
    "site": site,
}
