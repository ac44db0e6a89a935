"""A reading: the meaning of each column of a placement list, and its counting conventions."""

from typing import Any, NamedTuple

from e2tui.errors import UserError

ROLES = ("piece", "row", "column", "cell", "turns", "tile", "skip")
_CONVENTIONS: dict[str, tuple[str, Any]] = {
    "pieces-from-0": ("first_piece", 0),
    "cells-from-1": ("first_cell", 1),
    "by-column": ("by_column", True),
    "bottom-up": ("bottom_up", True),
    "anticlockwise": ("anticlockwise", True),
    **{f"turns+{offset}": ("turn_offset", offset) for offset in (1, 2, 3)},
}
_FIELD_DESCRIPTIONS = {
    "columns": "the column order",
    "first_piece": "the first piece number",
    "first_cell": "the first cell number",
    "by_column": "the cell order",
    "bottom_up": "the row order",
    "anticlockwise": "the direction of turns",
    "turn_offset": "the side that turns start from",
}


class Reading(NamedTuple):
    """The defaults are the conventions of `--pin`."""

    columns: tuple[str, ...]
    """The role of each column. The record's index stands in for a missing piece or position."""
    first_piece: int = 1
    first_cell: int = 0
    """The number of the first row, column or cell."""
    by_column: bool = False
    bottom_up: bool = False
    anticlockwise: bool = False
    turn_offset: int = 0
    """The clockwise quarter turns added to every piece."""

    def __str__(self) -> str:
        words = (
            word for word, (field, value) in _CONVENTIONS.items() if getattr(self, field) == value
        )
        return ",".join((*self.columns, *words))

    @property
    def has_default_conventions(self) -> bool:
        return self == Reading(self.columns)

    @property
    def complexity(self) -> tuple[int, ...]:
        """The sort key that puts the most conventional of several equivalent readings first."""
        convention_count = sum(a != b for a, b in zip(self, Reading(self.columns), strict=True))
        role_order = (ROLES.index(role) for role in self.columns)
        return self.turn_offset > 0, self.columns.count("skip"), convention_count, *role_order


def parse_reading(text: str) -> Reading:
    """Parse the form that `str(reading)` gives, such as `cell,piece,turns,pieces-from-0`."""
    words = text.lower().replace(" ", "").split(",")
    for word in words:
        if word not in ROLES and word not in _CONVENTIONS:
            raise UserError(
                f"{word!r} is not part of a reading: list the columns ({', '.join(ROLES)}), "
                f"then any of {', '.join(_CONVENTIONS)}"
            )
    columns = tuple(word for word in words if word in ROLES)
    roles = sorted(role for role in columns if role != "skip")
    position = [role for role in roles if role in ("cell", "column", "row")]
    content = [role for role in roles if role not in position]
    is_valid_content = content in (["piece"], ["piece", "turns"], ["tile"], ["turns"])
    if position not in ([], ["cell"], ["column", "row"]) or not is_valid_content:
        raise UserError(
            "a reading has piece and turns, or tile; and row and column, or cell; each at most once"
        )
    return Reading(columns, **dict(_CONVENTIONS[word] for word in words if word in _CONVENTIONS))


def describe_differences(readings: list[Reading]) -> str:
    """Return the conventions on which `readings` disagree."""
    return ", ".join(
        description
        for field, description in _FIELD_DESCRIPTIONS.items()
        if len({getattr(reading, field) for reading in readings}) > 1
    )
