"""The default method: a beam search whose best boards seed parallel tempering."""

import math
import time

import numpy as np

from e2tui.puzzle.model import Board
from e2tui.search import commands
from e2tui.search.beam.strategy import BeamSearch
from e2tui.search.context import SearchContext, Strategy, TimeSlice
from e2tui.search.exact.solvers import is_heavily_pinned
from e2tui.search.finalists import FinalistPool
from e2tui.search.local.temperatures import build_geometric_ladder, estimate_freezing_point
from e2tui.search.local.tempering import (
    LadderDefaults,
    ParallelTempering,
    compute_ladder_ends,
)
from e2tui.search.state import HybridPhase, HybridState
from e2tui.search.status import SearchStatus
from e2tui.system.clock import get_active_time

REFINING_SHARE, MAX_FINAL_SECONDS = 0.08, 60.0
"""The ladder's share of one thread. Under a time limit it comes at the end, on the best boards."""
IDLE_LADDER_SHARE = 0.02
"""Its share until then, which keeps its panes live."""
ACTIVE_LADDER_SHARE, ACTIVE_ROUND_COUNT = 0.3, 4
"""Its share for some rounds after it has improved the best board."""
PINNED_LADDER_SHARE = 0.4
"""Among many pins, the beam leaves mismatches that a colder ladder with more time can remove."""
LEADING_LADDER_SHARE, MAX_LEAD, MAX_QUENCH_RATIO = 0.9, 3, 0.75
"""Local search leads if it is this many seams ahead of the beam among many pins, or if the beam
leaves this share of the mismatches of a quench. It then keeps its own boards, and most time."""
FIRST_PASS_QUENCH_RATIO = 0.9
"""The first pass is narrow, so it counts against the beam only from this share on."""
MAX_BEAM_SECONDS = 0.25
"""The longest interval between two rounds of the ladder, so that its panes stay live."""
MELTED_ENERGY_GAP, RESET_INTERVAL_ROUNDS = 10, 10
"""A replica this many seams below the best, on 256 cells, has melted."""
RUNG_COUNT, MOVES_PER_ROUND = 4, 2500
BETA_OFFSETS, PINNED_BETA_OFFSETS = (-0.35, -1.5), (0.7, 0.35)
"""The ends of the ladder, from the freezing point and among many pins from those of `temper`."""


def _fit_refining_ladder(context: SearchContext) -> list[float]:
    """The beam's boards stay intact well above the freezing point, and hardly change below it."""
    beta, step = estimate_freezing_point(context)
    ends = np.add(beta, BETA_OFFSETS)
    if is_heavily_pinned(context.puzzle):
        ends = np.add(compute_ladder_ends(beta, step), PINNED_BETA_OFFSETS)
    cold_beta, hot_beta = ends.tolist()
    return build_geometric_ladder(context.settings, cold_beta, hot_beta, RUNG_COUNT)


class _RefiningLadder(ParallelTempering):
    def reset_temperatures(self) -> None:
        """Return to the initial temperatures, interpolated if the number of rungs has changed."""
        initial = self._context.settings.temperatures or _fit_refining_ladder(self._context)
        positions = np.linspace(0, len(initial) - 1, self.rung_count)
        self._state.reheat_rounds = 0
        self._set_temperatures(np.interp(positions, range(len(initial)), initial).tolist())


class HybridSearch(Strategy):
    """A round is some beam search, then one round of the ladder on the beam's finalists.

    Under a limit on rounds the beam's part is a fixed amount of work, so that runs repeat.
    Otherwise it is timed. The beam's other threads, GPUs or workers continue during the ladder's.
    """

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._state = context.get_state("hybrid", HybridState, HybridState)
        defaults = LadderDefaults(_fit_refining_ladder, MOVES_PER_ROUND)
        self._ladder, self._beam = _RefiningLadder(context, defaults), BeamSearch(context)
        self._finalists = FinalistPool(context.puzzle, self._state)
        if self._state.quench_energy is None:
            self._state.quench_energy = context.quench_energy
        self._quench_energy = self._state.quench_energy
        self._beam_credit_seconds = 0.0
        self._final_seconds: float | None = None
        self._is_round_start_saved = False
        """Whether the saved replicas are those from the start of the unfinished round."""

    @property
    def _is_ladder_leading(self) -> bool:
        context, built = self._context, self._beam.state.best
        if built is None:
            return False
        energy, is_first_pass = context.puzzle.max_score - built.score, self._beam.state.passes == 1
        if is_first_pass and energy < FIRST_PASS_QUENCH_RATIO * self._quench_energy:
            return False
        if is_heavily_pinned(context.puzzle) and context.best.score > built.score + MAX_LEAD:
            return True
        # A beam that keeps part of a start board may be poor for that reason alone.
        is_free = self._beam.state.start is None
        return is_free and energy >= MAX_QUENCH_RATIO * self._quench_energy

    def _get_ladder_share(self, time_slice: TimeSlice) -> float:
        solvers = self._beam.solvers
        if self._is_ladder_leading and not (solvers.is_inferring or solvers.current):
            return LEADING_LADDER_SHARE
        if is_heavily_pinned(self._context.puzzle) and not solvers.is_inferring:
            return PINNED_LADDER_SHARE
        return REFINING_SHARE if time_slice.end_time is None else IDLE_LADDER_SHARE

    def step(self, time_slice: TimeSlice) -> bool:
        state, is_enabled = self._state, self._beam.state.enabled
        if state.phase == HybridPhase.BEAM and is_enabled:
            best_score = self._context.best.score
            if not self._run_beam(time_slice):
                state.phase = HybridPhase.LOAD
            finalists = self._beam.take_finalists()
            if self._is_ladder_leading:
                state.is_refining |= self._context.best.score > best_score
            elif finalists:
                self._finalists.add_boards(finalists, self._context.best.score)
                state.turn_rounds = 0
        elif state.phase == HybridPhase.LOAD and is_enabled:
            if self._is_ladder_leading or self._finalists.best_score is None:
                self._return_to_best_board()
            elif self._load_next_finalist(self._finalists.best_score):
                return False
            state.phase, state.loaded_count = HybridPhase.LADDER, 0
        else:
            return self._run_ladder(time_slice)
        return False

    def apply_command(self, command: commands.SearchCommand) -> bool:
        if isinstance(command, commands.ToggleBuilder):
            self._beam.state.enabled = not self._beam.state.enabled
            return True
        # Let the ladder show the change at once.
        self._beam_credit_seconds, self._is_round_start_saved = 0, False
        self._beam.apply_command(command)
        if isinstance(command, commands.ResetTemperatures):
            self._ladder.reset_temperatures()
            return True
        return self._ladder.apply_command(command)

    def adopt_board(self, board: Board) -> None:
        """Load `board` on every rung, since worse replicas would never swap with it."""
        self._ladder.load_boards(board)

    def update_status(self, status: SearchStatus) -> SearchStatus:
        return self._beam.update_status(self._ladder.update_status(status))

    def save_state(self) -> None:
        self._beam.save_state()
        if not self._is_round_start_saved:
            self._ladder.save_state()

    def close(self) -> None:
        self._beam.close()

    def _run_beam(self, time_slice: TimeSlice) -> bool:
        """Return whether the beam search has more to do in this round."""
        beam, now, start_time = self._beam, time.perf_counter(), get_active_time()
        if time_slice.end_time is not None:
            if self._final_seconds is None:
                # The threads beyond its rungs have no work in that time.
                share = REFINING_SHARE * min(self._ladder.rung_count / self._context.threads, 1)
                self._final_seconds = min(share * (time_slice.end_time - now), MAX_FINAL_SECONDS)
            time_slice = time_slice._replace(end_time=time_slice.end_time - self._final_seconds)
        if time_slice.end_round is not None:
            return not beam.work_on_round(time_slice)
        has_board = beam.state.passes > 0
        if has_board and time_slice.end_time is not None and now > time_slice.end_time:
            self._beam_credit_seconds = float(beam.is_busy)
        if has_board and self._beam_credit_seconds <= 0:
            return False
        beam.work(time_slice, math.inf, 1 - self._get_ladder_share(time_slice))
        self._beam_credit_seconds -= (get_active_time() - start_time) * has_board
        return True

    def _return_to_best_board(self) -> None:
        """End the finalists' turns, so that the ladder works on its own boards."""
        self._finalists.clear()
        if self._state.is_refining:
            self.adopt_board(self._context.best.board)
        self._state.is_refining = False

    def _load_next_finalist(self, best_finalist_score: int) -> bool:
        """Give the next rung a finalist if a turn begins. Return whether there may be more."""
        state, best, finalists = self._state, self._context.best, self._finalists
        if best.score > best_finalist_score:
            finalists.add_boards([best.board], best.score)
            state.loaded_count = state.turn_rounds = 0
            return True
        if state.turn_rounds and not 0 < state.loaded_count < self._ladder.rung_count:
            return False
        index, round_count = finalists.choose_turn()
        state.turn_rounds, state.is_refining = state.turn_rounds or round_count, True
        rung = state.loaded_count % self._ladder.rung_count
        self._ladder.ensemble[rung].load(finalists.take_board(index, state.turn_rounds))
        state.loaded_count = rung + 1
        return True

    def _run_ladder(self, time_slice: TimeSlice) -> bool:
        state, start_time = self._state, get_active_time()
        # A repeatable run that stops within the round resumes from its start.
        if time_slice.end_round is not None and not self._is_round_start_saved:
            self._ladder.save_state()
            self._is_round_start_saved = True
        is_done = self._ladder.step(time_slice)
        is_active = self._ladder.improved_within(ACTIVE_ROUND_COUNT)
        share = max(ACTIVE_LADDER_SHARE * is_active, self._get_ladder_share(time_slice))
        earned = (get_active_time() - start_time) * (1 / share - 1)
        credit = self._beam_credit_seconds + earned
        self._beam_credit_seconds = min(credit, max(MAX_BEAM_SECONDS, earned))
        if is_done:
            state.phase, self._is_round_start_saved = HybridPhase.BEAM, False
            state.turn_rounds = max(state.turn_rounds - 1, 0)
            if self._beam.state.enabled:
                self._reset_melted_replica()
        return is_done

    def _reset_melted_replica(self) -> None:
        """A melted replica will not find its way back, so it restarts from the best board."""
        context = self._context
        gap = MELTED_ENERGY_GAP * math.sqrt(max(context.puzzle.cell_count / 256, 1))
        is_due = context.rounds % RESET_INTERVAL_ROUNDS == 0
        if is_due and self._ladder.highest_energy > context.best_energy + gap:
            self._ladder.adopt_board(context.best.board)
