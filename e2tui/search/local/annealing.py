"""Simulated annealing: one chain for each thread, all under one schedule."""

import math
import time

from msgspec.structs import replace

from e2tui.puzzle.model import Board
from e2tui.search import commands
from e2tui.search.context import SearchContext, Strategy, TimeSlice
from e2tui.search.local import temperatures
from e2tui.search.local.acceptance_rules import compute_temperature
from e2tui.search.local.chains import ChainEnsemble
from e2tui.search.registry import MIN_TEMPERATURE, ScheduleType
from e2tui.search.state import CoolingState
from e2tui.search.status import CoolingStatus, SearchStatus
from e2tui.system.clock import get_active_time

STEPS_BELOW_FREEZING, STEPS_ABOVE_FREEZING = 1.6, 3.6
FIRST_CYCLE_ROUNDS = 1000
"""Without a budget, cooling is repeated, and each cycle is twice as long as the last."""
STALL_FRACTION = 0.25
"""The fraction of the schedule without a new lowest energy that counts as a stall."""
COMPLETE_PROGRESS = 0.99
CURVE_POINTS = 64


class SimulatedAnnealing(Strategy):
    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self._state = context.get_state("cooling", CoolingState, self._create_state)
        self._curve_maximum = max(context.settings.curve or [1.0])
        self._ensemble = ChainEnsemble(context, context.threads)
        while len(self._ensemble.chains) < context.threads:  # resumed on more threads
            self._ensemble.insert(0, self._ensemble[0].board)
        if self._is_schedule_complete:  # resumed after it had finished
            self._restart_schedule()

    def _create_state(self) -> CoolingState:
        if curve := self._context.settings.curve:
            return CoolingState(max(curve), min(curve))
        beta, step = temperatures.estimate_freezing_point(self._context)
        cold_beta, hot_beta = beta + STEPS_BELOW_FREEZING * step, beta - STEPS_ABOVE_FREEZING * step
        cold, hot = temperatures.fit_range(self._context.settings, cold_beta, hot_beta)
        return CoolingState(hot, cold)

    @property
    def _is_schedule_complete(self) -> bool:
        """Whether the schedule has ended. With `--alpha` it never does."""
        return self._context.settings.alpha is None and self._state.progress > COMPLETE_PROGRESS

    def step(self, time_slice: TimeSlice) -> bool:
        state, settings, ensemble = self._state, self._context.settings, self._ensemble
        start_time, active_start = time.perf_counter(), get_active_time()
        is_unlimited = time_slice.end_time is None and time_slice.end_round is None
        if self._is_schedule_complete and is_unlimited:
            state.cycles += 1
            self._restart_schedule()
        is_round_complete = ensemble.run_round(self._get_temperatures(), time_slice)
        if is_round_complete or time_slice.end_round is None:
            ensemble.submit_best(len(ensemble.chains), lambda index: f"chain {index + 1}")
        was_complete = self._is_schedule_complete
        state.progress += self._compute_progress_increment(
            time_slice, start_time, get_active_time() - active_start, is_round_complete
        )
        energy = min(chain.replica.energy for chain in ensemble.chains)
        if state.lowest is None or energy < state.lowest:
            state.lowest, state.lowest_at = energy, state.progress
        elif settings.reheat and state.progress - state.lowest_at > STALL_FRACTION:
            self.apply_command(commands.Reheat())
        if self._is_schedule_complete and not was_complete:
            self._report_cycle()
        return is_round_complete

    def apply_command(self, command: commands.SearchCommand) -> bool:
        state = self._state
        match command:
            case commands.ScaleTemperatures(factor) | commands.ScaleRung(_, factor):
                state.cold, state.hot = temperatures.scale_ladder([state.cold, state.hot], factor)
            case commands.Reheat():
                state.reheats += 1
                if not self._is_schedule_complete:
                    self._report_cycle()
                self._restart_schedule()
            case _:
                return False
        return True

    def adopt_board(self, board: Board) -> None:
        self._ensemble.replace_worst(len(self._ensemble.chains), board)

    def update_status(self, status: SearchStatus) -> SearchStatus:
        state, settings = self._state, self._context.settings
        schedule = "custom" if settings.curve else settings.schedule.value
        fractions = (point / (CURVE_POINTS - 1) for point in range(CURVE_POINTS))
        curve = tuple(map(self._get_temperature_at, fractions))
        return replace(
            status,
            moves=self._ensemble.moves,
            chains=self._ensemble.get_statuses(self._get_temperatures()),
            cooling=CoolingStatus(schedule, curve, min(state.progress, 1), state.reheats),
        )

    def save_state(self) -> None:
        self._ensemble.save_state()

    def _report_cycle(self) -> None:
        if (energy := self._state.lowest) is not None:
            score = self._context.puzzle.max_score - energy
            self._context.report_pass(width=len(self._ensemble.chains), score=score)

    def _restart_schedule(self) -> None:
        self._state.progress, self._state.lowest = 0.0, None

    def _get_temperatures(self) -> list[float]:
        return [self._get_temperature_at(self._state.progress)] * len(self._ensemble.chains)

    def _get_temperature_at(self, progress: float) -> float:
        """Return the temperature between `hot`, at progress 0, and `cold`, at progress 1."""
        hot, cold, schedule = self._state.hot, self._state.cold, self._context.settings.schedule
        if curve := self._context.settings.curve:
            position = min(progress, 1) * (len(curve) - 1)
            index = min(int(position), len(curve) - 2)
            temperature = curve[index] + (position - index) * (curve[index + 1] - curve[index])
            return temperature * (hot / self._curve_maximum)  # Commands scale `hot`.
        if schedule == ScheduleType.LOGARITHMIC:
            steps = 2 ** min(hot / cold, 1000) - 2
            return compute_temperature(schedule, hot, 1.0, progress * steps, steps)
        minimum = min(MIN_TEMPERATURE, max(cold, temperatures.MIN_FITTED_TEMPERATURE))
        return max(compute_temperature(schedule, hot, cold / hot, progress, 1.0), minimum)

    def _compute_progress_increment(
        self, time_slice: TimeSlice, start_time: float, elapsed: float, is_round_complete: bool
    ) -> float:
        """Return the progress of one step, spreading the remaining schedule over the limits."""
        state, alpha = self._state, self._context.settings.alpha
        if alpha is not None:
            return is_round_complete * math.log(alpha) / math.log(state.cold / state.hot)
        fractions = []
        if time_slice.end_round is not None:
            fractions.append(is_round_complete / (time_slice.end_round - self._context.rounds))
        if time_slice.end_time is not None:
            fractions.append(min(elapsed / max(time_slice.end_time - start_time, 1e-9), 1))
        if fractions:
            return (1 - state.progress) * max(fractions)
        return is_round_complete / (FIRST_CYCLE_ROUNDS << state.cycles)
