"""Conversion of untrusted values to msgspec types, with errors in the user's terms.

msgspec reports "Expected `int | null`, got `str` - at `$.limits.rounds`". This module reports
"limits.rounds must be an integer, not 'ten'".
"""

import math
import re
import reprlib
from collections.abc import Callable, Mapping, Sequence
lazy import difflib

import msgspec
lazy import msgspec.inspect as types

from e2tui.errors import UserError

type FieldPath = tuple[str | int, ...]


def format_path(path: FieldPath) -> str:
    """Return a name such as `puzzle.pieces[3]`."""
    name = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return name.removeprefix(".") or "the content"


def convert_value[T](
    value: object,
    target: type[T],
    *,
    strict: bool = True,
    format_name: Callable[[FieldPath], str] = format_path,
) -> T:
    """Convert `value`, made of dicts, lists and scalars, to `target`.

    `strict=False` also accepts numbers written as strings. `format_name` gives the name by which
    the user knows a field, such as a command-line option. Raises `UserError` naming the field,
    the value given and the expected type.
    """
    try:
        return msgspec.convert(value, target, strict=strict)
    except msgspec.ValidationError as error:
        raise UserError(_explain_error(error, value, target, format_name)) from None


def decode_json[T](data: bytes | msgspec.Raw, target: type[T]) -> T:
    """Decode well-formed JSON as `target`, with the errors of `convert_value`."""
    try:
        return msgspec.json.decode(data, type=target)
    except msgspec.ValidationError as error:
        value = msgspec.json.decode(data)
        raise UserError(_explain_error(error, value, target, format_path)) from None


def _explain_error(
    error: msgspec.ValidationError,
    value: object,
    target: object,
    format_name: Callable[[FieldPath], str],
) -> str:
    if error.__cause__ is not None:  # Raised by the target's own __post_init__.
        return str(error.__cause__)
    # msgspec exposes the location of an error only in its message.
    problem, _, location = str(error).partition(" - at `")
    path: FieldPath = ()
    expected = types.type_info(target)
    for field, index in re.findall(r"\.(\w+)|\[(\d+)\]", location.partition("[...]")[0]):
        key = field or int(index)
        child = _find_child(expected, value, key)
        if child is None:
            break
        path, (expected, value) = (*path, key), child
    if match := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"{format_name((*path, match[1]))} is missing"
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        known = list(_get_fields(expected))
        if matches := difflib.get_close_matches(match[1], known, n=1):
            hint = f"did you mean {format_name((*path, matches[0]))}?"
        else:
            hint = f"the known names are {', '.join(known)}"
        return f"{format_name((*path, match[1]))} is unknown: {hint}"
    return f"{format_name(path)} must be {_describe_type(expected)}, not {reprlib.repr(value)}"


def _get_alternatives(info: types.Type) -> Sequence[types.Type]:
    """Return the members of a union other than None, or the type itself."""
    members = info.types if isinstance(info, types.UnionType) else (info,)
    return [member for member in members if not isinstance(member, types.NoneType)]


def _get_fields(info: types.Type) -> dict[str, types.Type]:
    return {
        field.encode_name: field.type
        for member in _get_alternatives(info)
        if isinstance(member, types.StructType | types.TypedDictType | types.DataclassType)
        for field in member.fields
    }


def _find_child(
    info: types.Type, value: object, key: str | int
) -> tuple[types.Type, object] | None:
    """Return the expected type and the given value of `value[key]`."""
    if isinstance(key, str):
        fields = _get_fields(info)
        if isinstance(value, Mapping) and key in value and key in fields:
            return fields[key], value[key]
    elif isinstance(value, Sequence):
        for member in _get_alternatives(info):
            match member:
                case types.CollectionType():
                    return member.item_type, value[key]
                case types.TupleType():
                    return member.item_types[key], value[key]
                case types.NamedTupleType():
                    return member.fields[key].type, value[key]
    return None


def _describe_type(info: types.Type) -> str:
    match info:
        case types.UnionType():
            return " or ".join(dict.fromkeys(map(_describe_type, _get_alternatives(info))))
        case types.BoolType():
            return "true or false"
        case types.IntType() | types.FloatType():
            noun = "an integer" if isinstance(info, types.IntType) else "a number"
            bounds = {"above": info.gt, "from": info.ge, "below": info.lt, "up to": info.le}
            return noun + "".join(f" {word} {n}" for word, n in bounds.items() if n is not None)
        case types.StrType():
            return "a string"
        case types.EnumType():
            return f"one of {', '.join(str(member.value) for member in info.cls)}"
        case types.LiteralType():
            return f"one of {', '.join(map(str, info.values))}"
        case types.TupleType():
            return f"a list of {len(info.item_types)} items"
        case types.NamedTupleType():
            return f"a list of {len(info.fields)} items"
        case types.CollectionType():
            return f"a list, each item {_describe_type(info.item_type)}"
        case types.DateTimeType():
            return "a date and time"
        case types.DictType():
            return f"a mapping, each value {_describe_type(info.value_type)}"
    return "a mapping of names to values" if _get_fields(info) else "a value of another type"


def check_range(name: str, value: float | None, low: float, high: float) -> None:
    if value is not None and not low <= value <= high:
        limits = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
        raise UserError(f"{name} must be {limits}, not {value}")
