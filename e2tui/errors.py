"""Errors that the user can correct. Their messages are printed without a traceback."""

from collections.abc import Iterable


class UserError(Exception):
    """A bad option or file. The message is one line that names the cause."""


class UnknownFormatError(UserError):
    """No file format matches the input's content or the output's extension."""


class WrongContentError(UserError):
    """The input holds a board where a puzzle is expected, or the reverse."""

    def __init__(self, message: str, found: str = "", expected: str = "") -> None:
        super().__init__(message)
        self.found, self.expected = found, expected


class AmbiguousInputError(UserError):
    """The input has several valid interpretations, `candidates`, and `option` selects one."""

    def __init__(self, message: str, option: str = "", candidates: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.option, self.candidates = option, tuple(candidates)


class MalformedInputError(UserError):
    """The input violates the syntax of its format, at the 1-based `line` if that is known."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    @classmethod
    def at_line(cls, line: int, cause: str) -> "MalformedInputError":
        return cls(f"line {line}: {cause}", line)


class IllegalBoardError(UserError):
    """A board violates the rules of its puzzle."""


class PinViolationError(IllegalBoardError):
    """A board lacks a pinned piece in its cell and rotation."""


class DeviceError(UserError):
    """A GPU failed during a search. The search's state on the host is still consistent."""


def summarise_error(error: BaseException) -> str:
    """Return the first line of a library's message, or the error's type if it has none."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
