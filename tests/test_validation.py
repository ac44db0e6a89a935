from typing import Literal

import msgspec
import pytest

from e2tui.errors import UserError
from e2tui.validation import convert_value, decode_json

type Piece = tuple[int, int, int, int]


class Options(msgspec.Struct, forbid_unknown_fields=True):
    rungs: int | None = None
    method: Literal["anneal", "temper"] = "temper"


class Plan(msgspec.Struct):
    name: str
    pieces: list[Piece] = []
    options: Options | None = None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"name": 3}, "name must be a string, not 3"),
        ({"pieces": [[0, 0, 1, "x"]]}, "pieces[0][3] must be an integer, not 'x'"),
        ({"pieces": [[0, 0]]}, "pieces[0] must be a list of 4 items, not [0, 0]"),
        ({"options": {"rungs": 2.5}}, "options.rungs must be an integer, not 2.5"),
        ({"options": {"method": "x"}}, "options.method must be one of anneal, temper, not 'x'"),
        ({"options": {"rung": 2}}, "options.rung is unknown: did you mean options.rungs?"),
        ({"options": {"x": 2}}, "options.x is unknown: the known names are rungs, method"),
        ({"options": 7}, "options must be a mapping of names to values, not 7"),
    ],
)
def test_error_names_field_value_and_expected_type(fields, expected):
    with pytest.raises(UserError) as raised:
        convert_value({"name": "a"} | fields, Plan)
    assert str(raised.value) == expected


def test_missing_field_is_named_by_the_caller():
    with pytest.raises(UserError, match=r"^--name is missing$"):
        convert_value({}, Plan, format_name=lambda path: f"--{path[-1]}")


def test_json_error_names_the_field():
    assert decode_json(b'{"1": 2}', dict[int, int]) == {1: 2}
    with pytest.raises(UserError, match=r"^rungs must be an integer, not 'x'$"):
        decode_json(b'{"rungs": "x"}', Options)


def test_lax_conversion_accepts_numeric_strings():
    assert convert_value({"rungs": "4"}, Options, strict=False) == Options(rungs=4)
