"""Commands that adjust a running search. Rung indices start at 0, the coldest."""

from typing import Annotated

import msgspec

type Factor = Annotated[float, msgspec.Meta(ge=0.01, le=100)]


class _BaseSearchCommand(msgspec.Struct, frozen=True, tag=True, tag_field="command"):
    pass


class ScaleTemperatures(_BaseSearchCommand, frozen=True):
    factor: Factor


class ResetTemperatures(_BaseSearchCommand, frozen=True):
    """Return to the temperatures with which the run began."""


class ScaleRung(_BaseSearchCommand, frozen=True):
    """Scale one rung's temperature, clamped between those of its neighbours."""

    rung: int
    factor: Factor


class ScaleSpacing(_BaseSearchCommand, frozen=True):
    """Scale the logarithmic gaps between rungs, keeping the coldest temperature."""

    factor: Factor


class AddRung(_BaseSearchCommand, frozen=True):
    """Insert a rung above the one at index `rung`."""

    rung: int


class RemoveRung(_BaseSearchCommand, frozen=True):
    rung: int


class ToggleTuning(_BaseSearchCommand, frozen=True):
    pass


class Reheat(_BaseSearchCommand, frozen=True):
    pass


class ToggleBuilder(_BaseSearchCommand, frozen=True):
    pass


class ToggleHold(_BaseSearchCommand, frozen=True):
    """Stop the front, or let it advance again."""


class MoveFront(_BaseSearchCommand, frozen=True):
    """Advance the front by `rows`, or pull it back if that is negative."""

    rows: Annotated[float, msgspec.Meta(ge=-100, le=100)]


type SearchCommand = (
    ScaleTemperatures
    | ResetTemperatures
    | ScaleRung
    | ScaleSpacing
    | AddRung
    | RemoveRung
    | ToggleTuning
    | Reheat
    | ToggleBuilder
    | ToggleHold
    | MoveFront
)
