"""Immutable descriptions of a search's progress, which any process can draw or log."""

from enum import StrEnum
from typing import Self

import msgspec

from e2tui.puzzle.model import Board

HEALTHY_SWAP_RATES = (0.15, 0.70)


class StopReason(StrEnum):
    """The documented values of `stopped`. A run that fails stores its error message instead."""

    SECONDS = "seconds"
    ROUNDS = "rounds"
    TARGET = "target"
    SOLVED = "solved"
    OPTIMAL = "optimal"
    LOCAL_OPTIMUM = "local optimum"
    ALL_PINNED = "all pinned"
    INTERRUPTED = "interrupted"
    TERMINATED = "terminated"
    HANG_UP = "hang-up"
    QUIT = "quit"
    STOPPED = "stopped"
    OUTPUT_CLOSED = "output closed"
    DIRECTORY_DELETED = "folder deleted"
    OUT_OF_MEMORY = "out of memory"
    DEVICE_FAILED = "device failed"
    CLUSTER_LOST = "cluster lost"
    SOLVER_DIED = "solver died"


class LadderHealth(StrEnum):
    MEASURING = "measuring"
    HEALTHY = "healthy"
    TOO_CLOSE = "too close"
    DECOUPLED = "decoupled"
    PLATEAU = "plateau"


class ChainStatus(msgspec.Struct, frozen=True):
    """A rung of the ladder, an annealing chain, the ghost or a hill climb (at temperature 0)."""

    temperature: float
    energy: int
    acceptance: float
    """The recent fraction of moves that changed the board."""
    board: Board


class LadderStatus(msgspec.Struct, frozen=True):
    swap_rates: tuple[float | None, ...]
    """The rate of each pair of neighbouring rungs, or `None` until it is measured."""
    round_trips: int
    marked_rung: int
    """The index of the rung that holds the marked replica."""
    tuning: bool
    health: LadderHealth
    diagnosis: str
    ghost: ChainStatus | None = None


class CoolingStatus(msgspec.Struct, frozen=True):
    schedule: str
    curve: tuple[float, ...]
    """The temperatures at equal steps through the whole schedule."""
    progress: float
    reheats: int


class ClimbStatus(msgspec.Struct, frozen=True):
    climbs: int
    """The number of climbs that have reached a local optimum."""
    optima: tuple[tuple[int, int], ...]
    """(score, climbs that ended there), by rising score."""


class DeviceStatus(msgspec.Struct, frozen=True):
    """What runs the beam search."""

    name: str = "cpu"
    used_bytes: int | None = None
    total_bytes: int | None = None
    """The memory of the GPUs, if any."""


class SteeringStatus(msgspec.Struct, frozen=True):
    """A heated or cooled beam. The scores are those of its own boards."""

    penalty_scale: float
    best_score: int | None
    soft_score: float | None


class BeamStatus(msgspec.Struct, frozen=True):
    enabled: bool
    passes: int
    """The number of finished passes."""
    width: int
    """The effective width: the sum of the current beam's root passes."""
    progress: float
    board: Board
    """The leading partial board of the current pass."""
    mismatches: int
    best_score: int | None
    exact_solver: str | None = None
    """The exact solver running between passes, if any. `progress` and `board` describe it."""
    soft_score: float | None = None
    device: DeviceStatus = DeviceStatus()
    penalty: float | None = None
    """β, the cost of a mismatch in the middle of the board: an inverse temperature."""
    steering: SteeringStatus | None = None
    growth: tuple[tuple[int, float], ...] = ()
    """The placements and the soft score over the run. It is empty where they predict nothing."""


class FrontRow(msgspec.Struct, frozen=True):
    """The means over the solid cells of one row, and over the replicas."""

    temperature: float
    energy: float
    diversity: float
    """The fraction of cells in which two replicas differ."""


class FrontStatus(msgspec.Struct, frozen=True):
    sweep: int
    position: float
    """The number of rows that the front has passed. A row is parallel to the front."""
    row_count: int
    is_transposed: bool
    """Whether those rows are the board's columns."""
    is_held: bool
    temperature: float
    """The temperature of the hottest solid cell."""
    replica_count: int
    diversity: float
    board: Board
    """A replica of low energy, with its molten cells empty."""
    cell_temperatures: tuple[float, ...]
    """The temperature of each cell, or 0 for a molten one."""
    rows: tuple[FrontRow, ...]
    """The rows that the front has reached."""
    energies: tuple[int, ...]
    """The mismatches among the solid cells, for a sample of the replicas."""
    is_reversed: bool = False
    """Whether the front moves from the board's last row or column to its first."""


class SearchStatus(msgspec.Struct, frozen=True):
    rounds: int
    moves: int
    """The number of moves proposed by all chains."""
    placements: int
    """The number of times that the beam search has extended a partial board by a tile."""
    chains: tuple[ChainStatus, ...] = ()
    """The chains, coldest first. It is empty for a method without chains."""
    ladder: LadderStatus | None = None
    cooling: CoolingStatus | None = None
    climb: ClimbStatus | None = None
    beam: BeamStatus | None = None
    front: FrontStatus | None = None
    counters: dict[str, int | float] = {}
    """The method's own statistics, under the keys that its `MethodSpec` declares."""


class PassReport(msgspec.Struct, frozen=True):
    """One or more finished passes of a beam, cooling cycles, sweeps of a front or climbs."""

    count: int
    width: int
    """The nominal width of a pass, or the number of chains or replicas."""
    placements: int
    score: int | None
    """The score of their best board, or None if they completed none."""

    def merge(self, later: Self) -> Self:
        scores = [score for score in (self.score, later.score) if score is not None]
        count, placements = self.count + later.count, self.placements + later.placements
        return type(self)(count, later.width, placements, max(scores, default=None))


class Incumbent(msgspec.Struct, frozen=True):
    """A full, legal, rescored board and its source, such as "builder" or "rung 3"."""

    score: int
    board: Board
    source: str


class Improvement(msgspec.Struct, frozen=True):
    seconds: float
    score: int
    source: str
    """What found the board, stored as "STAGE" or as "STAGE, DETAILS"."""

    @property
    def stage(self) -> str:
        return self.source.partition(",")[0]
