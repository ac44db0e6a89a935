"""All that a streaming beam needs to continue. This is a stored format: only add to it."""

from enum import StrEnum

import msgspec

HEURISTIC_VERSION = 4
"""Raise it when values or stage boundaries change. Stored beams of other versions start again."""


class BeamDefinition(msgspec.Struct, frozen=True):
    """What makes the values of different passes comparable: all passes of a beam share it."""

    orientation: int
    grid_indices: tuple[int, ...]
    """The fill order: see `FillOrder`."""
    fixed_tiles: tuple[tuple[int, int], ...] = ()
    """The (cell, tile) pairs that are kept from a start board, besides the puzzle's pins."""
    penalty_scale: float = 1.0
    """The factor on the tuned cost of a mismatch, which the temperature keys set."""
    group: tuple[int, ...] = ()
    """The pieces to save for last."""


class DeferredStates(msgspec.Struct, frozen=True):
    """Some of the best states of a pass that outgrew its width, for a later pass to continue."""

    depth: int
    """The number of tiles in each path. A stage starts at this depth."""
    width: float
    """The nominal width to which their descendants are expected to grow."""
    paths: bytes
    """The tiles of each state in fill order, as little-endian int16, compressed with zlib."""


class BeamSummary(msgspec.Struct):
    """The sum of some passes. Summaries merge in any order, so machines can share one beam."""

    width: int = 0
    """The sum of the passes' root widths, which is the beam's effective width."""
    log_pressures: list[float] = []
    """For each layer, the logarithm of the pressure (`row.DENSITY_SLOPE`); empty at first."""
    deferred: list[DeferredStates] = []
    """A stack, which is emptied before any new root pass."""


class BeamKind(StrEnum):
    FULL = "full"
    """The usual fill order, from the pins alone."""
    NARROW = "narrow"
    """The fill order of the smallest search tree, for puzzles that a wide beam may solve."""
    REGROW = "regrow"
    """Keeps part of the user's start board."""
    HINT = "hint"
    """Keeps the tiles that belief propagation inferred."""


class StreamingBeam(msgspec.Struct):
    kind: BeamKind
    definition: BeamDefinition
    target_width: int | None
    """The width at which a new beam takes over. With None, this one widens without end."""
    heuristic_version: int = HEURISTIC_VERSION
    summary: BeamSummary = msgspec.field(default_factory=BeamSummary)
