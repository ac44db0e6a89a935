"""The three-peaks landscape, 30 states in a row, and its search methods. Higher is better."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

from e2tui.search.local.acceptance_rules import compute_acceptance, compute_temperature
from e2tui.search.registry import ScheduleType

# fmt: off
HEIGHTS = (
    18, 27, 37, 46, 54, 60, 53, 44, 36, 38, 46, 57, 69, 78, 70,
    62, 56, 52, 57, 66, 79, 92, 100, 91, 79, 65, 51, 38, 27, 18,
)
# fmt: on
STATES = range(len(HEIGHTS))
GLOBAL_MAXIMUM = HEIGHTS.index(max(HEIGHTS))
MAX_MOVE_DISTANCE, STEP_COUNT, CLIMB_COUNT = 3, 60, 5
FREEZE_DELTA, FREEZE_PROBABILITY = -10, 0.05
"""A chain counts as frozen once it accepts this delta with less than this probability."""
SAMPLE_DELTAS, SAMPLE_TEMPERATURES = (-5, -10, -20, -40), (40, 10, 3, 1)


class CoolingSchedule(NamedTuple):
    start: float = 40.0
    alpha: float = 0.94
    schedule: ScheduleType = ScheduleType.GEOMETRIC

    def compute_temperatures(self) -> list[float]:
        return [
            compute_temperature(self.schedule, self.start, self.alpha, step, STEP_COUNT)
            for step in range(STEP_COUNT)
        ]

    def find_freeze_step(self) -> int | None:
        for step, temperature in enumerate(self.compute_temperatures()):
            if compute_acceptance(FREEZE_DELTA, temperature) < FREEZE_PROBABILITY:
                return step
        return None


class PeakStep(NamedTuple):
    state: int
    candidate: int
    accepted: bool
    temperature: float = 0.0
    draw: float | None = None
    """The uniform random number that decided the step. Hill climbing has none."""
    restart: bool = False

    @property
    def delta(self) -> int:
        return HEIGHTS[self.candidate] - HEIGHTS[self.state]

    @property
    def probability(self) -> float:
        if not self.temperature:
            return float(self.accepted)
        return compute_acceptance(self.delta, self.temperature)

    @property
    def next_state(self) -> int:
        return self.candidate if self.accepted else self.state


def get_neighbours(state: int) -> list[int]:
    return [other for other in STATES if 0 < abs(other - state) <= MAX_MOVE_DISTANCE]


def find_highest(states: list[int]) -> int:
    return max(states, key=HEIGHTS.__getitem__)


def run_hill_climb(state: int) -> list[PeakStep]:
    """Run steepest ascent from `state`. The last step rejects the best neighbour."""
    candidate = find_highest(get_neighbours(state))
    if HEIGHTS[candidate] <= HEIGHTS[state]:
        return [PeakStep(state, candidate, accepted=False)]
    return [PeakStep(state, candidate, accepted=True), *run_hill_climb(candidate)]


def run_random_restarts(state: int, seed: int) -> list[PeakStep]:
    """Run one climb from `state`, and the others from random states."""
    random, steps = Random(seed).random, run_hill_climb(state)
    for _ in range(CLIMB_COUNT - 1):
        start = _choose_state(list(STATES), random)
        steps.append(PeakStep(steps[-1].state, start, accepted=True, restart=True))
        steps += run_hill_climb(start)
    return steps


def run_annealing(state: int, cooling: CoolingSchedule, seed: int) -> list[PeakStep]:
    random, steps = Random(seed).random, []
    for temperature in cooling.compute_temperatures():
        step = PeakStep(state, _choose_state(get_neighbours(state), random), False, temperature)
        draw = random()
        steps.append(step._replace(accepted=draw < step.probability, draw=draw))
        state = steps[-1].next_state
    return steps


def find_best_state(steps: list[PeakStep]) -> int:
    return find_highest([steps[0].state, *(step.next_state for step in steps)])


def _choose_state(states: list[int], random: Callable[[], float]) -> int:
    """Choose a state with `random()`, the only method that is stable across Python versions."""
    return states[int(random() * len(states))]
