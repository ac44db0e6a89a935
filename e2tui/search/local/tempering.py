"""Parallel tempering."""

import math
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from e2tui.puzzle.model import Board
from e2tui.search import commands
from e2tui.search.context import RandomStream, SearchContext, Strategy, TimeSlice
from e2tui.search.local import temperatures as spacing
from e2tui.search.local.acceptance_rules import diagnose_ladder, propose_swaps
from e2tui.search.local.chains import DEFAULT_MOVES, ChainEnsemble
from e2tui.search.registry import MAX_RUNGS, MIN_RUNGS
from e2tui.search.state import LadderState, RungPairState
from e2tui.search.status import LadderStatus, SearchStatus

MIN_ATTEMPTS, AVERAGING_ATTEMPTS = 6, 300
MIN_RESPACING_ATTEMPTS, MAX_RESPACING_ATTEMPTS = 2, 100
REHEAT_FACTOR, REHEAT_ROUNDS = 1.5, 80
PLATEAU_TIE_RATE, PLATEAU_ROUNDS = 0.8, 300
STEPS_BELOW_FREEZING, STEPS_ABOVE_FREEZING = 1.2, 3.3
RUNGS = 4
RUNGS_PER_MOVES = 16
"""A round's serial work grows with the rungs, so its default moves grow with each this many."""
RISING, FALLING = 1, -1


def get_default_rung_count(context: SearchContext, minimum: int) -> int:
    """Return at least `minimum` rungs, and the same number for each thread.

    Under a limit on rounds it is `minimum`, since the board must not depend on the thread count.
    """
    if context.limits.rounds is not None:
        return minimum
    return min(math.ceil(minimum / context.threads) * context.threads, MAX_RUNGS)


def compute_ladder_ends(beta: float, step: float) -> tuple[float, float]:
    """Return the coldest and the hottest β, around the freezing point `beta`."""
    return beta + STEPS_BELOW_FREEZING * step, beta - STEPS_ABOVE_FREEZING * step


def fit_ladder(context: SearchContext) -> list[float]:
    beta, step = spacing.estimate_freezing_point(context)
    rung_count = get_default_rung_count(context, RUNGS)
    # Within a fixed range, many rungs would be too close together.
    step *= 1 if context.settings.rungs else math.sqrt(rung_count / RUNGS)
    cold, hot = compute_ladder_ends(beta, step)
    return spacing.build_geometric_ladder(context.settings, cold, hot, rung_count)


class LadderDefaults(NamedTuple):
    """The ladder and the moves per round to use where the settings give none."""

    fit: Callable[[SearchContext], list[float]] = fit_ladder
    moves: int = DEFAULT_MOVES


TEMPERING_DEFAULTS = LadderDefaults()


class ParallelTempering(Strategy):
    """Chains at increasing temperatures that swap replicas. A ghost, if any, is the last chain."""

    def __init__(
        self, context: SearchContext, defaults: LadderDefaults = TEMPERING_DEFAULTS
    ) -> None:
        self._context, settings = context, context.settings

        def create_state() -> LadderState:
            temperatures = list(settings.temperatures or defaults.fit(context))
            pairs = [RungPairState() for _ in temperatures[1:]]
            return LadderState(temperatures, pairs, [0] * len(temperatures), settings.tune)

        self._state = context.get_state("ladder", LadderState, create_state)
        is_fitted = settings.rungs is None and settings.temperatures is None
        moves = defaults.moves * (math.ceil(self.rung_count / RUNGS_PER_MOVES) if is_fitted else 1)
        self.ensemble = ChainEnsemble(context, self.rung_count + settings.ghost, moves)

    @property
    def rung_count(self) -> int:
        return len(self._state.temperatures)

    @property
    def highest_energy(self) -> int:
        return max(self.ensemble[rung].energy for rung in range(self.rung_count))

    def improved_within(self, rounds: int) -> bool:
        last = self._state.last_gain_round
        return last is not None and self._context.rounds - last < rounds

    def load_boards(self, board: Board) -> None:
        """Load `board` on every rung."""
        self.ensemble[0].load(board)
        for rung in range(1, self.rung_count):
            self.ensemble[rung].copy_board_from(self.ensemble[0])

    def step(self, time_slice: TimeSlice) -> bool:
        state, temperatures = self._state, self._get_temperatures()
        is_round_complete = self.ensemble.run_round(temperatures, time_slice)
        # Where a slice ends depends on the clock, so a reproducible run awaits the round's end.
        may_submit = is_round_complete or time_slice.end_round is None
        if may_submit and self.ensemble.submit_best(
            self.rung_count, lambda rung: f"rung {rung + 1}"
        ):
            state.last_gain_round = self._context.rounds
        if not is_round_complete:
            return False
        if self.rung_count == 1:
            self._observe_round([], False)
            return True
        swapped_rungs = self._attempt_swaps(temperatures[: self.rung_count])
        self._observe_round(swapped_rungs, self._count_round_trips())
        if state.reheat_rounds:
            state.reheat_rounds -= 1
            if not state.reheat_rounds:
                self._set_temperatures(state.temperatures)
        elif state.tuning and self._is_respacing_due():
            swap_rates = [pair.swap_rate for pair in state.pairs]
            self._set_temperatures(spacing.respace_ladder(state.temperatures, swap_rates))
        return True

    def apply_command(self, command: commands.SearchCommand) -> bool:
        state = self._state
        match command:
            case commands.ScaleTemperatures(factor):
                self._set_temperatures(spacing.scale_ladder(state.temperatures, factor))
            case commands.ScaleSpacing(factor):
                self._set_temperatures(spacing.stretch_ladder(state.temperatures, factor))
            case commands.ScaleRung(rung, factor) if 0 <= rung < self.rung_count:
                self._scale_rung(rung, factor)
            case commands.AddRung(rung) if 0 <= rung < self.rung_count < MAX_RUNGS:
                self._add_rung(rung)
            case commands.RemoveRung(rung) if 0 <= rung < self.rung_count > MIN_RUNGS:
                self._remove_rung(rung)
            case commands.ToggleTuning():
                state.tuning = not state.tuning
            case commands.Reheat():
                state.reheat_rounds = REHEAT_ROUNDS
                self._set_temperatures(state.temperatures)
            case _:
                return False
        return True

    def adopt_board(self, board: Board) -> None:
        self.ensemble.replace_worst(self.rung_count, board)

    def update_status(self, status: SearchStatus) -> SearchStatus:
        state, chains = self._state, self.ensemble.get_statuses(self._get_temperatures())
        if self.rung_count == 1:
            return replace(status, moves=self.ensemble.moves, chains=chains)
        rates = tuple(p.swap_rate if p.attempts >= MIN_ATTEMPTS else None for p in state.pairs)
        health, diagnosis = diagnose_ladder(rates, self._is_on_plateau())
        ghost = chains[-1] if len(chains) > self.rung_count else None
        ladder = LadderStatus(
            rates, state.round_trips, state.marked_rung, state.tuning, health, diagnosis, ghost
        )
        return replace(
            status,
            moves=self.ensemble.moves,
            chains=chains[: self.rung_count],
            ladder=ladder,
            counters={"ghost_energy": ghost.energy} if ghost else {},
        )

    def save_state(self) -> None:
        self.ensemble.save_state()

    def _observe_round(self, swapped_rungs: list[int], is_trip_complete: bool) -> None:
        """Let a subclass record the ladder after a round's swaps."""

    def _is_respacing_due(self) -> bool:
        """Return whether enough swaps were attempted. The interval doubles from 4 to 200 rounds."""
        attempts = (self._context.rounds + 1) // 4  # A pair is attempted every other round.
        required = min(max(attempts, MIN_RESPACING_ATTEMPTS), MAX_RESPACING_ATTEMPTS)
        return all(pair.attempts >= required for pair in self._state.pairs)

    def _get_temperatures(self) -> list[float]:
        boost = REHEAT_FACTOR ** (self._state.reheat_rounds / REHEAT_ROUNDS)
        temperatures = [boost * temperature for temperature in self._state.temperatures]
        return temperatures + temperatures[: self._context.settings.ghost]

    def _set_temperatures(self, temperatures: list[float]) -> None:
        self._state.temperatures = temperatures
        self._state.pairs = [RungPairState() for _ in temperatures[1:]]

    def _attempt_swaps(self, temperatures: list[float]) -> list[int]:
        """Return the colder rung of each pair that swapped."""
        state, round_index, swapped_rungs = self._state, self._context.rounds, []
        energies = [self.ensemble[rung].energy for rung in range(self.rung_count)]
        draw = self._context.create_rng(RandomStream.SWAP, round_index).random
        for low, probability, accepted in propose_swaps(temperatures, energies, round_index, draw):
            pair, high = state.pairs[low], low + 1
            pair.attempts += 1
            weight = 1 / min(pair.attempts, AVERAGING_ATTEMPTS)
            pair.swap_rate += weight * (probability - pair.swap_rate)
            pair.tie_rate += weight * ((energies[low] == energies[high]) - pair.tie_rate)
            if accepted:
                self.ensemble.swap_replicas(low, high)
                swapped_rungs.append(low)
                headings = state.headings
                headings[low], headings[high] = headings[high], headings[low]
                if state.marked_rung in (low, high):
                    state.marked_rung = low + high - state.marked_rung
        return swapped_rungs

    def _count_round_trips(self) -> bool:
        """Return whether the replica on the coldest rung has just completed a round trip."""
        headings = self._state.headings
        is_trip_complete = headings[0] == FALLING
        self._state.round_trips += is_trip_complete
        headings[0] = RISING
        if headings[-1] == RISING:
            headings[-1] = FALLING
        return is_trip_complete

    def _is_on_plateau(self) -> bool:
        rounds, pairs = self._context.rounds, self._state.pairs
        stalled = rounds >= PLATEAU_ROUNDS and not self.improved_within(PLATEAU_ROUNDS)
        return stalled and all(pair.tie_rate >= PLATEAU_TIE_RATE for pair in pairs)

    def _scale_rung(self, rung: int, factor: float) -> None:
        temperatures, gap = list(self._state.temperatures), math.exp(spacing.MIN_LOG_GAP)
        below, current, above = [0.0, *temperatures, math.inf][rung : rung + 3]
        temperatures[rung] = min(max(current * factor, below * gap), above / gap)
        self._set_temperatures(spacing.clamp_ladder(temperatures, self._state.temperatures))

    def _add_rung(self, rung: int) -> None:
        state, temperatures = self._state, self._state.temperatures
        if rung + 1 < self.rung_count:
            added = math.sqrt(temperatures[rung] * temperatures[rung + 1])
        else:
            added = temperatures[rung] ** 2 / temperatures[rung - 1]
        self.ensemble.insert(rung + 1, self.ensemble[rung].board)
        state.headings.insert(rung + 1, 0)
        state.marked_rung += state.marked_rung > rung
        self._set_temperatures(spacing.clamp_ladder(sorted([*temperatures, added]), temperatures))

    def _remove_rung(self, rung: int) -> None:
        state = self._state
        del self.ensemble.chains[rung], state.headings[rung], state.temperatures[rung]
        state.marked_rung = min(state.marked_rung - (state.marked_rung > rung), self.rung_count - 1)
        self._set_temperatures(state.temperatures)
