"""What an expression or a template can raise."""


class JinjaError(Exception):
    """An expression or template is malformed, or could not be evaluated."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position  # An offset into the parsed text, which a template turns into a file and line.

    def place(self, position: int) -> None:
        """Say where the fault lies, unless something nearer to it already has."""
        if self.position is None:
            self.position = position


class LimitError(JinjaError):
    """An expression or template passed a limit on size, depth or work."""


class RaisedError(JinjaError):
    """A template called `raise_exception`."""
