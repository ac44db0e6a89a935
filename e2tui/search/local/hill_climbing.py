"""Hill climbing, once or from many random boards."""

from collections import deque
from dataclasses import dataclass

from msgspec.structs import replace

from e2tui.search.context import RandomStream, SearchContext, Strategy, TimeSlice
from e2tui.search.local.replica import Replica
from e2tui.search.random_fill import fill_randomly
from e2tui.search.state import ClimbState
from e2tui.search.status import ChainStatus, ClimbStatus, SearchStatus, StopReason

CELL_PAIRS_PER_CALL = 20_000_000
"""A step's cost grows with the square of the cells. This keeps a kernel call to milliseconds."""
CLIMBS_PER_THREAD = 4


class _BaseHillClimbing(Strategy):
    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._state = context.get_state("climb", ClimbState, lambda: ClimbState({}))
        self._current = Replica(context.slot_layout, self._state.board or context.best.board, 0)
        self._current.run_ascent_steps(0)  # compiles

    def update_status(self, status: SearchStatus) -> SearchStatus:
        optima, replica = self._state.optima, self._current
        return replace(
            status,
            moves=self._state.moves,
            chains=(ChainStatus(0.0, replica.energy, float(not self.stop_reason), replica.board),),
            climb=ClimbStatus(sum(optima.values()), tuple(sorted(optima.items()))),
            counters={"climbs": sum(optima.values())},
        )

    def _count_optimum(self, replica: Replica) -> None:
        score = self._context.puzzle.max_score - replica.energy
        self._state.optima[score] = self._state.optima.get(score, 0) + 1


class HillClimbing(_BaseHillClimbing):
    """Steepest ascent from one board. A round is one step."""

    def step(self, time_slice: TimeSlice) -> bool:
        if self._current.run_ascent_steps(1):
            self._state.moves += 1
            self._state.board = self._current.board
            self._context.submit_board(self._state.board, "climb")
        else:
            self._state.optima.clear()
            self._count_optimum(self._current)
            self._context.report_pass(width=1, score=max(self._state.optima))
            self.stop_reason = StopReason.LOCAL_OPTIMUM
        return True


@dataclass
class _PendingClimb:
    replica: Replica
    steps: int = 0
    is_at_optimum: bool = False


class RandomRestarts(_BaseHillClimbing):
    """Steepest ascent from random boards. A round is one climb; threads compute later ones too."""

    def __init__(self, context: SearchContext) -> None:
        super().__init__(context)
        self._queue: deque[_PendingClimb] = deque()
        self._steps_per_call = max(CELL_PAIRS_PER_CALL // context.puzzle.cell_count**2, 1)

    def step(self, time_slice: TimeSlice) -> bool:
        context, queue = self._context, self._queue
        climb_index = context.rounds
        if not (queue and queue[0].is_at_optimum):
            fits_one_call = self._steps_per_call >= context.puzzle.cell_count
            while len(queue) < context.threads * (CLIMBS_PER_THREAD if fits_one_call else 1):
                queue.append(self._create_climb(climb_index + len(queue)))
                if time_slice.is_expired:
                    break
            unfinished = (climb for climb in queue if not climb.is_at_optimum)
            context.run_parallel(self._advance_climb, unfinished)
        first = queue[0]
        self._current = first.replica
        may_submit = first.is_at_optimum or time_slice.end_round is None
        if may_submit and first.replica.energy < context.best_energy:
            context.submit_board(first.replica.board, f"climb {climb_index + 1}")
        elif first.is_at_optimum and first.replica.energy <= context.keep_energy:
            context.report_board(first.replica.board, first.replica.energy)
        if first.is_at_optimum:
            self._state.moves += queue.popleft().steps
            self._count_optimum(first.replica)
        return first.is_at_optimum

    def _create_climb(self, climb_index: int) -> _PendingClimb:
        context, rng = self._context, self._context.create_rng(RandomStream.CLIMB, climb_index)
        partial = context.puzzle.pinned_board if climb_index else context.best.board
        board = fill_randomly(context.puzzle, partial, rng)
        return _PendingClimb(Replica(context.slot_layout, board, 0))

    def _advance_climb(self, climb: _PendingClimb) -> None:
        step_count = climb.replica.run_ascent_steps(self._steps_per_call)
        climb.steps += step_count
        climb.is_at_optimum = step_count < self._steps_per_call
