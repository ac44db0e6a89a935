"""The checkpoint section of `--method front`. This is a stored format: only add fields to it."""

import msgspec

from e2tui.puzzle.model import Board


class SweepState(msgspec.Struct):
    orientation: int
    min_step: float
    """The least progress of one round. A time limit may require more."""
    progress: float
    """The elapsed fraction of the schedule, from which the front's position follows."""
    boards: bytes
    """The tiles of all replicas, as little-endian 16-bit integers."""
    estimates: list[float]
    """The leftover estimate of each replica at its last resampling."""
    previous_progress: float
    penalties: bytes = b""
    """The penalty of each piece in this round."""
    unmoved_count: int = 0
    """The number of replicas, at the end of the population, that still await this round's moves."""


class FrontState(msgspec.Struct):
    temperature: float
    start: Board | None
    sweep: SweepState | None = None
    sweep_index: int = 0
    is_held: bool = False
    moves: int = 0
