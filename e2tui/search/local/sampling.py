"""Parallel tempering that records its samples: the methods `temper` and `sample`."""

import time

from msgspec.structs import asdict

from e2tui.puzzle.model import Board
from e2tui.search import commands
from e2tui.search.context import SearchContext, TimeSlice
from e2tui.search.local.sample_state import RoundTripState, SampleState, TraceSample
from e2tui.search.local.temperatures import build_geometric_ladder, estimate_freezing_point
from e2tui.search.local.tempering import (
    TEMPERING_DEFAULTS,
    LadderDefaults,
    ParallelTempering,
    get_default_rung_count,
)

BURN_IN_FRACTION, UNLIMITED_BURN_IN_ROUNDS = 0.2, 1000
"""The default burn-in is this fraction of the run's limit, or this many rounds without one."""
SAMPLING_RUNGS, SAMPLING_STEPS_ABOVE_FREEZING = 8, 9.0


class RecordedTempering(ParallelTempering):
    """It samples every round, and discards its samples whenever the equilibrium changes."""

    def __init__(
        self, context: SearchContext, defaults: LadderDefaults = TEMPERING_DEFAULTS
    ) -> None:
        super().__init__(context, defaults)
        self.samples = context.get_state("samples", SampleState, self._create_samples)

    def discard_samples(self) -> None:
        for name, value in asdict(self._create_samples()).items():
            setattr(self.samples, name, value)

    def adopt_board(self, board: Board) -> None:
        super().adopt_board(board)
        self.discard_samples()

    def _create_samples(self) -> SampleState:
        return SampleState(
            temperatures=list(self._state.temperatures),
            replicas=list(range(self.rung_count)),
            round_trips=RoundTripState([None] * self.rung_count),
            thin=1,
            discards_first_half=True,
            start_round=self._context.rounds,
        )

    def _set_temperatures(self, temperatures: list[float]) -> None:
        super()._set_temperatures(temperatures)
        self.discard_samples()

    def _observe_round(self, swapped_rungs: list[int], is_trip_complete: bool) -> None:
        samples, round_number = self.samples, self._context.rounds + 1
        replicas = samples.replicas = samples.replicas.copy()
        for rung in swapped_rungs:
            replicas[rung], replicas[rung + 1] = replicas[rung + 1], replicas[rung]
        if samples.start_round is None or self._state.reheat_rounds:
            return
        if not samples.paths:  # Tuning and reheating restart the samples within a round.
            samples.start_round = self._context.rounds
        samples.add_path_step()
        samples.round_trips.record_coldest_replica(replicas[0], round_number, is_trip_complete)
        if (round_number - samples.start_round) % samples.thin == 0:
            energies = [chain.replica.energy for chain in self.ensemble.chains[: len(replicas)]]
            self._record_sample(round_number, energies)

    def _record_sample(self, round_number: int, energies: list[int]) -> None:
        self.samples.add_sample(energies)


def _fit_sampling_ladder(context: SearchContext) -> list[float]:
    beta, step = estimate_freezing_point(context)
    hot_beta = beta - SAMPLING_STEPS_ABOVE_FREEZING * step
    rung_count = get_default_rung_count(context, SAMPLING_RUNGS)
    return build_geometric_ladder(context.settings, beta, hot_beta, rung_count)


class EquilibriumSampling(RecordedTempering):
    """After the burn-in, only moves and swaps that satisfy detailed balance change a replica."""

    def __init__(self, context: SearchContext) -> None:
        super().__init__(context, LadderDefaults(_fit_sampling_ladder))
        self._ladder_round = 0
        """The round from which `--burn-in` counts."""

    def step(self, time_slice: TimeSlice) -> bool:
        if self.samples.start_round is None:
            self.samples.burn_in_progress = self._get_burn_in_progress(time_slice)
            if self.samples.burn_in_progress >= 1:
                self._state.tuning = False
                self.samples.start_round = self._context.rounds
        return super().step(time_slice)

    def apply_command(self, command: commands.SearchCommand) -> bool:
        return False

    def adopt_board(self, board: Board) -> None:
        """Ignore `board`: loading a board for its score would bias the samples."""

    def restart_at(self, temperatures: list[float]) -> None:
        """Start a new burn-in from the current boards. A new rung copies the hottest board."""
        chains = self.ensemble.chains
        del chains[len(temperatures) :]
        while len(chains) < len(temperatures):
            self.ensemble.insert(len(chains), chains[-1].replica.board)
        self._state.headings, self._state.marked_rung = [0] * len(temperatures), 0
        self._ladder_round = self._context.rounds
        self._set_temperatures(temperatures)

    def _create_samples(self) -> SampleState:
        samples = super()._create_samples()
        samples.thin = self._context.settings.thin
        samples.discards_first_half, samples.start_round = False, None
        return samples

    def _record_sample(self, round_number: int, energies: list[int]) -> None:
        super()._record_sample(round_number, energies)
        sample = TraceSample(
            round_number, self.samples.temperatures, energies, self.samples.replicas
        )
        self._context.new_samples.append(sample)

    def _get_burn_in_progress(self, time_slice: TimeSlice) -> float:
        """Return the fraction of the burn-in that has passed, under the nearer limit."""
        context, (_, end_time, end_round) = self._context, time_slice
        if context.settings.burn_in is not None:
            return _get_fraction(context.rounds - self._ladder_round, context.settings.burn_in)
        fractions = []
        if end_round is not None:
            fractions.append(_get_fraction(context.rounds, int(BURN_IN_FRACTION * end_round)))
        if end_time is not None and (seconds := context.limits.seconds) is not None:
            spent_seconds = seconds - (end_time - time.perf_counter())
            fractions.append(_get_fraction(spent_seconds, BURN_IN_FRACTION * seconds))
        return max(fractions, default=_get_fraction(context.rounds, UNLIMITED_BURN_IN_ROUNDS))


def _get_fraction(spent: float, total: float) -> float:
    return min(max(spent / total, 0.0), 1.0) if total else 1.0
