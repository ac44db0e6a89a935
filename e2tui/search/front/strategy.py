"""`--method front`: sweeps of population annealing, one after another."""

import math
import time

import numpy as np
from msgspec.structs import replace

from e2tui.puzzle.model import EMPTY
from e2tui.search import commands
from e2tui.search.beam.fill_order import ORIENTATION_COUNT, choose_fill_order
from e2tui.search.context import RandomStream, SearchContext, Strategy, TimeSlice
from e2tui.search.front import schedule
from e2tui.search.front.gradient import Gradient
from e2tui.search.front.reporting import build_front_status
from e2tui.search.front.state import FrontState, SweepState
from e2tui.search.front.sweep import Sweep, encode_boards
from e2tui.search.local.temperatures import estimate_match_probability, scale_ladder
from e2tui.search.random_fill import fill_randomly
from e2tui.search.status import FrontStatus, SearchStatus
from e2tui.system.clock import get_active_time

MIN_FRONT_BETA = 2.8
FINAL_ROUND_COUNT = 2
"""A timed sweep aims to end this many rounds early, and goes on at its end position."""
COMPLETE_PROGRESS = 1 - 1e-9


class FrontAnnealing(Strategy):
    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._state = state = context.get_state(
            "front", FrontState, lambda: FrontState(self._fit_temperature(), context.start)
        )
        if state.start is not None:
            context.puzzle.check_board(state.start, partial=True)
        self._moves = schedule.get_moves_per_round(context)
        sweep_state = state.sweep or self._plan_sweep(context.limits.seconds)
        self._sweep = self._open_sweep(sweep_state)
        self._sweep.load_kernels()
        self._round_seconds = 0.0
        """The time spent on the current round, or on the last one if that is complete."""
        self._pending_rows = 0.0
        """The distance by which commands move the front before the next round."""
        self._status: FrontStatus | None = None

    def step(self, time_slice: TimeSlice) -> bool:
        state, start_time = self._state, get_active_time()
        if not self._sweep.state.unmoved_count:
            self._begin_round(time_slice)
        state.moves += self._sweep.move_replicas(state.temperature, time_slice)
        self._round_seconds += get_active_time() - start_time
        if self._sweep.state.unmoved_count:
            return False
        self._submit_boards()
        self._status = None
        return True

    def apply_command(self, command: commands.SearchCommand) -> bool:
        state = self._state
        match command:
            case commands.ScaleTemperatures(factor):
                (state.temperature,) = scale_ladder([state.temperature], factor)
            case commands.ResetTemperatures():
                state.temperature = self._fit_temperature()
            case commands.ToggleHold():
                state.is_held = not state.is_held
            case commands.MoveFront(rows):
                self._pending_rows += rows
            case _:
                return False
        self._status = None
        return True

    def update_status(self, status: SearchStatus) -> SearchStatus:
        front = self._status = self._status or build_front_status(self._state, self._sweep)
        counters = {
            "sweep": front.sweep,
            "front_row": round(front.position, 2),
            "replicas": front.replica_count,
            "diversity": round(front.diversity, 3),
        }
        return replace(status, moves=self._state.moves, front=front, counters=counters)

    def save_state(self) -> None:
        self._sweep.save_state()

    def _fit_temperature(self) -> float:
        """Return the temperature at which a lone seam matches half of the time."""
        odds = 1 / estimate_match_probability(self._context.puzzle) - 1
        return self._context.settings.hot or 1 / max(math.log(odds), MIN_FRONT_BETA)

    def _begin_round(self, time_slice: TimeSlice) -> None:
        state, end_time = self._state, time_slice.end_time
        seconds_left = None if end_time is None else end_time - time.perf_counter()
        rounds_left = math.inf
        if seconds_left is not None and self._round_seconds:
            rounds_left = seconds_left / self._round_seconds - FINAL_ROUND_COUNT
        progress, gradient = self._sweep.state.progress, self._sweep.gradient
        if self._pending_rows:
            progress = gradient.to_progress(self._sweep.position + self._pending_rows)
        elif not state.is_held:
            if progress > COMPLETE_PROGRESS and rounds_left > gradient.row_count:
                state.sweep_index += 1
                self._sweep = self._open_sweep(self._plan_sweep(seconds_left))
                progress, rounds_left = self._sweep.state.progress, math.inf
            progress += max(self._sweep.state.min_step, (1 - progress) / max(rounds_left, 1))
        self._sweep.begin_round(min(progress, 1), state.temperature)
        self._round_seconds = self._pending_rows = 0.0

    def _open_sweep(self, sweep_state: SweepState) -> Sweep:
        self._state.sweep = sweep_state
        return Sweep(self._context, sweep_state, self._state.sweep_index, self._moves)

    def _plan_sweep(self, seconds_left: float | None) -> SweepState:
        context, puzzle, index = self._context, self._context.puzzle, self._state.sweep_index
        rng = context.create_rng(RandomStream.START, index, 1)
        if (start := self._state.start) is None:
            start, progress = puzzle.pinned_board, 0.0
            is_pinned = np.array(start) != EMPTY
            orientation = choose_fill_order(puzzle, is_pinned.astype(np.int64), rng).orientation
        else:
            start = start if EMPTY in start else context.best.board
            gradients = [Gradient(puzzle, each) for each in range(ORIENTATION_COUNT)]
            # Each sweep is larger than the last, and melts one more row.
            progresses = [g.to_progress(g.find_start_position(start) - index) for g in gradients]
            progress = max(progresses)
            orientation = int(rng.choice(np.flatnonzero(np.equal(progresses, progress))))
        count, max_rounds = schedule.choose_sweep_size(context, index, seconds_left)
        boards = np.tile(np.array(fill_randomly(puzzle, start, rng), np.int16), (count, 1))
        min_step = (1 - progress) / max_rounds
        return SweepState(
            orientation, min_step, progress, encode_boards(boards), [0.0] * count, progress
        )

    def _submit_boards(self) -> None:
        context, sweep = self._context, self._sweep
        energies = sweep.mismatches.sum(1, np.int32)
        if energies.min() < context.best_energy:
            source = f"sweep {self._state.sweep_index + 1}"
            context.submit_board(sweep.get_board(int(energies.argmin())), source)
        if sweep.state.previous_progress <= COMPLETE_PROGRESS < sweep.state.progress:
            score = context.puzzle.max_score - int(energies.min())
            context.report_pass(width=len(energies), score=score)
        kept = np.flatnonzero(energies <= context.keep_energy).tolist()
        for index in {sweep.boards[index].tobytes(): index for index in kept}.values():
            context.report_board(sweep.get_board(index), int(energies[index]))
