"""Messages for command-line values that cannot be converted to their option's type."""

from enum import Enum

import typer
lazy from pydantic import ValidationError


def format_usage_error(error: typer.TyperException) -> str:
    """Name the option, the expected value and the given one, in place of pydantic's message."""
    if not isinstance(error, typer.BadParameter) or error.param is None:
        return error.format_message()
    if not isinstance(error.__cause__, ValidationError):
        return error.format_message()
    descriptor = error.param.type_descriptor
    if descriptor.choices is not None:
        names = (str(each.value if isinstance(each, Enum) else each) for each in descriptor.choices)
        expected = f"one of {', '.join(names)}"
    else:
        nouns = {int: "an integer", float: "a number", bool: "true or false"}
        expected = nouns.get(descriptor.item_type, "valid")
        expected += _format_range(descriptor.parameter_info.min, descriptor.parameter_info.max)
    name = error.param.get_error_hint().replace("'", "").strip("[]")
    return f"{name} must be {expected}, not {error.__cause__.errors()[0]['input']!r}"


def _format_range(minimum: float | None, maximum: float | None) -> str:
    if maximum is None:
        return "" if minimum is None else f" of at least {minimum:,}"
    return f" of at most {maximum:,}" if minimum is None else f" from {minimum:,} to {maximum:,}"
