"""JSON and TOML parsing, with syntax errors that give the line, the column and the text."""

import json
import tomllib
from typing import Any

from e2tui.errors import MalformedInputError

_EXCERPT_LENGTH = 20


def decode_json(text: str) -> object:
    """Parse JSON with the standard library, because msgspec reports no line or column."""
    try:
        return json.loads(text)
    except ValueError as error:
        raise _create_syntax_error(error, "JSON", "comma") from None


def decode_toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise _create_syntax_error(error, "TOML", "value, or a repeated key") from None


def _create_syntax_error(error: ValueError, language: str, last_cause: str) -> MalformedInputError:
    if not isinstance(error, json.JSONDecodeError | tomllib.TOMLDecodeError):
        return MalformedInputError(f"broken {language}: an integer has too many digits")
    if not error.doc[error.pos :].strip():
        location = f"at line {error.lineno}, the end of the text"
    else:
        line = error.doc.split("\n")[error.lineno - 1]
        excerpt = line[max(error.colno - _EXCERPT_LENGTH, 0) : error.colno + _EXCERPT_LENGTH]
        location = f"at line {error.lineno}, column {error.colno}, in {excerpt.strip()!r}"
    hint = f"check for a missing or extra quote, bracket or {last_cause}"
    return MalformedInputError(f"broken {language}: {location}; {hint}", error.lineno)
