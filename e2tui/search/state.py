"""The checkpoint sections of the methods. This is a stored format: only add fields to it."""

from enum import StrEnum

import msgspec

from e2tui.puzzle.model import Board
from e2tui.search.beam.state import StreamingBeam
from e2tui.search.status import Incumbent

NO_STATE = msgspec.Raw(b"null")


class ReplicaState(msgspec.Struct):
    board: Board
    stream: int


class ChainsState(msgspec.Struct):
    replicas: list[ReplicaState]
    acceptance: list[float]
    moves: int
    remaining_moves: list[int] = []
    """The moves that each chain has yet to make in the current round."""


class RungPairState(msgspec.Struct):
    """The running means over the recent swap attempts of two neighbouring rungs."""

    attempts: int = 0
    swap_rate: float = 0.0
    tie_rate: float = 0.0


class LadderState(msgspec.Struct):
    temperatures: list[float]
    pairs: list[RungPairState]
    headings: list[int]
    """For the replica on each rung: 1 if it last left the cold end, -1 the hot end, else 0."""
    tuning: bool
    marked_rung: int = 0
    round_trips: int = 0
    reheat_rounds: int = 0
    """The number of rounds until a reheat has decayed."""
    last_gain_round: int | None = None


class CoolingState(msgspec.Struct):
    hot: float
    cold: float
    progress: float = 0.0
    cycles: int = 0
    reheats: int = 0
    lowest: int | None = None
    """The lowest energy since the last reheat. `lowest_at` is the progress when it was reached."""
    lowest_at: float = 0.0


class ClimbState(msgspec.Struct):
    optima: dict[int, int]
    moves: int = 0
    board: Board | None = None
    """The current board of `--method climb`."""


class BeamState(msgspec.Struct):
    enabled: bool = True
    passes: int = 0
    placements: int = 0
    width: int = 0
    """The nominal width of the widest pass so far."""
    best: Incumbent | None = None
    start: Board | None = None
    backtracked: bool = False
    """Whether the backtracker has visited every partial board without a mismatch."""
    inferred: bool = False
    """Whether belief propagation, and the pass that completes its tiles, have run."""
    beam: StreamingBeam | None = None
    final_counts: dict[int, int] = {}
    """The number of complete boards with each score, from which the soft score follows."""
    unspent_placements: int = 0
    """The placements of finished passes less those counted as rounds. It may be negative."""
    parked_beam: StreamingBeam | None = None
    """The tuned beam, while `beam` is a heated or cooled one."""
    growth: list[tuple[int, float]] = []
    """The placements and the soft score, each time that the placements have doubled."""


class HybridPhase(StrEnum):
    BEAM = "beam"
    LOAD = "load"
    LADDER = "ladder"


class HybridState(msgspec.Struct):
    phase: HybridPhase = HybridPhase.BEAM
    finalists: list[Board] = []
    """The built boards that take turns on the ladder."""
    loaded_count: int = 0
    """The number of rungs that have received a finalist for the coming turn."""
    is_refining: bool = False
    """Whether the ladder is to return to the best board once it has no finalists."""
    finalist_rounds: list[int] = []
    """The rounds that each of `finalists` has had."""
    turn_rounds: int = 0
    """The rounds that are left of the current turn."""
    quench_energy: int | None = None
    """Stored, since the quench takes a second on a large puzzle."""
