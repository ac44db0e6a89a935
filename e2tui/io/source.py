"""Reads text from a file or standard input, and sanitises names for display."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from e2tui.errors import UserError

MAX_MEGABYTES = 4
MAX_NAME_LENGTH = 60
BEST_BOARD_FILENAME = "best.json"


def sanitise_name(text: str, limit: int = MAX_NAME_LENGTH) -> str:
    """Return `text` as one line of at most `limit` printable characters."""
    line = "".join(char if char.isprintable() else " " for char in text[: limit + 1]).strip()
    return line if len(text) <= limit else line[: limit - 1] + "…"


def describe_source(source: str) -> str:
    return "standard input" if source == "-" else sanitise_name(source, 200)


@contextmanager
def prefix_errors(location: str) -> Iterator[None]:
    """Prefix input errors with `location`. A `UserError` keeps its type and attributes."""
    try:
        yield
    except UserError as error:
        error.args = (f"{location}: {sanitise_name(str(error), 600)}",)
        raise error from None
    except OSError as error:
        raise UserError(f"{location}: {error.strerror}") from None
    except UnicodeEncodeError:
        raise UserError(f"{location}: a \\u escape gives only half of a character") from None
    except RecursionError:
        raise UserError(f"{location}: its brackets are nested too deeply") from None


@lru_cache(maxsize=1)
def _read_once(stream: BinaryIO, size: int) -> bytes:
    """Read `stream` and cache the result, since detection and parsing each read standard input."""
    return stream.read(size)


def read_source(source: str) -> str:
    """Return the text of a file, of `-`, or of a run directory's best board."""
    limit = MAX_MEGABYTES * 10**6
    if "\0" in source:
        raise UserError("a file's name cannot hold a null character")
    if source == "-":
        if sys.stdin is None:
            raise UserError("it is closed")
        data = _read_once(sys.stdin.buffer, limit + 1)
    else:
        path = Path(source)
        if path.is_dir() and not (path := path / BEST_BOARD_FILENAME).exists():
            raise UserError(f"this is not a run directory: it has no {BEST_BOARD_FILENAME}")
        with path.open("rb") as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise UserError(f"the limit for a file is {MAX_MEGABYTES} MB")
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), "replace").read()
    if "\0" in text:
        raise UserError("this is not a text file; save a spreadsheet as CSV")
    return text
