"""What can go wrong on the desktop's side of a run."""

from wgkernels.errors import KernelError


class CommandError(KernelError):
    """A command cannot go on. Its message says why, and is shown without a traceback."""


class PageCrashedError(CommandError):
    """The browser, its page or Pyodide died."""


class CodeError(CommandError):
    """Code that ran in the page raised an exception. The message is its traceback."""
