"""Runs a script as `python SCRIPT` would, but with top-level `await`. Sent to Pyodide as text."""

import ast
import asyncio
import atexit
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType, TracebackType


async def run_script(argv: list[str]) -> int:
    """Run `argv[0]` as `__main__` and give its exit status."""
    path = os.path.abspath(argv[0])
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = path
    sys.argv = argv
    sys.path.insert(0, os.path.dirname(path))
    script = asyncio.current_task()
    assert script is not None
    task_exits = _cancel_when_a_task_exits(script)
    try:
        code = compile(Path(path).read_bytes(), path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        running = eval(code, vars(main))
        if inspect.iscoroutine(running):
            await running
    except SystemExit as request:
        return _exit_status(request.code)
    except BaseException as error:
        if task_exits:
            return _exit_status(task_exits[0])
        sys.excepthook(type(error), error, _without_this_frame(error))
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    finally:
        script.uncancel()
        atexit._run_exitfuncs()
    return _exit_status(task_exits[0] if task_exits else 0)


def _cancel_when_a_task_exits(script: asyncio.Task[object]) -> list[object]:
    """Make `sys.exit` in any task end the script, as it does under `asyncio.run`. Gives a list of the exit codes."""
    codes: list[object] = []

    def on_exit(code: object) -> None:
        codes.append(code)
        script.cancel()

    vars(asyncio.get_running_loop())["_system_exit_handler"] = on_exit  # Pyodide's loop would carry on.
    return codes


def _exit_status(code: object) -> int:
    if code is None or isinstance(code, int):
        return int(code or 0)
    print(code, file=sys.stderr)
    return 1


def _without_this_frame(error: BaseException) -> TracebackType | None:
    error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    return error.__traceback__
