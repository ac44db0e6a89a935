"""The six demos. Each is computed in full from its config, so playback can seek to any step."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple, Protocol

from e2tui.lab import config as parameters
from e2tui.lab import peaks, rugged
from e2tui.lab.config import DemoConfig, DemoParameter
from e2tui.lab.panes.acceptance import draw_curves, draw_table, draw_trials
from e2tui.lab.panes.ladder import draw_landscape, draw_rungs, draw_trajectories
from e2tui.lab.panes.peaks import draw_climbs, draw_cooling, draw_peaks, draw_steps
from e2tui.lab.peaks import GLOBAL_MAXIMUM, HEIGHTS
from e2tui.rendering.canvas import Canvas, stack_canvases
from e2tui.rendering.swap_rates import draw_swap_rates
from e2tui.search.local.acceptance_rules import compute_acceptance, diagnose_ladder
from e2tui.search.status import LadderHealth

_MIN_STEPS_PANE_WIDTH = 40


class Playback(Protocol):
    """A demo computed for one config. `step_index` runs from 0 to `length`."""

    length: int

    def get_caption(self, step_index: int) -> str: ...

    def draw(self, step_index: int, width: int, height: int) -> Canvas: ...


class _PeakPlayback:
    def __init__(self, config: DemoConfig, steps: list[peaks.PeakStep]) -> None:
        self.config, self.steps, self.length = config, steps, len(steps)

    def draw(self, step_index: int, width: int, height: int) -> Canvas:
        steps, lower_height = self.steps[:step_index], max(height * 2 // 5, 8)
        left_width = max(_MIN_STEPS_PANE_WIDTH, width // 3)
        landscape = draw_peaks(self.config.start, steps, width, height - lower_height)
        side_pane = self.draw_side_pane(step_index, width - left_width, lower_height)
        return stack_canvases([landscape], [draw_steps(steps, left_width, lower_height), side_pane])

    def draw_side_pane(self, step_index: int, width: int, height: int) -> Canvas:
        return draw_climbs(self.config.start, self.steps[:step_index], self.length, width, height)


class ClimbPlayback(_PeakPlayback):
    def __init__(self, config: DemoConfig) -> None:
        super().__init__(config, peaks.run_hill_climb(config.start))

    def get_caption(self, step_index: int) -> str:
        start, end = self.config.start, self.steps[-1].state
        if step_index < self.length:
            return "Hill climbing moves to the best state within three steps, and never goes down."
        if end == GLOBAL_MAXIMUM:
            return f"It reached the top, but only because x = {start} lies on its slopes."
        return f"Stuck at f({end}) = {HEIGHTS[end]}: every neighbour is lower, yet the top is 100."


class RestartPlayback(_PeakPlayback):
    def __init__(self, config: DemoConfig) -> None:
        super().__init__(config, peaks.run_random_restarts(config.start, config.seed))

    def get_caption(self, step_index: int) -> str:
        if step_index < self.length:
            return "When a climb is stuck, start again anywhere, and keep the best of five climbs."
        count = sum(step.state == GLOBAL_MAXIMUM for step in self.steps if not step.accepted)
        if count:
            return f"{count} of 5 climbs found the top: 13 of the 30 states lie on its slopes."
        return "Bad luck: no climb began on the slopes of the top, as 13 of the 30 states do."


class AnnealingPlayback(_PeakPlayback):
    def __init__(self, config: DemoConfig) -> None:
        super().__init__(config, peaks.run_annealing(config.start, config.cooling, config.seed))

    def draw_side_pane(self, step_index: int, width: int, height: int) -> Canvas:
        return draw_cooling(self.config.cooling, step_index, width, height)

    def get_caption(self, step_index: int) -> str:
        freeze_step, end = self.config.cooling.find_freeze_step(), self.steps[-1].next_state
        position = f"f({end}) = {HEIGHTS[end]}"
        is_hot = freeze_step is None or step_index <= freeze_step
        if step_index < self.length and is_hot:
            return "While it is hot, annealing often takes a worse move, so it can cross a valley."
        if step_index < self.length:
            return "Now it is too cold to go far down: it can only climb the peak that it is on."
        if end == GLOBAL_MAXIMUM:
            has_escaped = peaks.run_hill_climb(self.config.start)[-1].state != GLOBAL_MAXIMUM
            escape = "escaped across the valley, and " if has_escaped else ""
            return f"It {escape}ended on the top, {position}."
        if freeze_step is None:
            return f"It never cooled enough to settle, and stopped at {position}."
        if peaks.run_hill_climb(end)[-1].state == GLOBAL_MAXIMUM:
            return f"It found the highest peak, but stopped short of the top, at {position}."
        return f"It froze at step {freeze_step} on a lesser peak, and ended at {position}."


class AcceptancePlayback:
    def __init__(self, config: DemoConfig) -> None:
        random = Random(config.seed).random
        self.cooling, self.length = config.cooling, peaks.STEP_COUNT
        self.draws = [[random() for _ in peaks.SAMPLE_DELTAS] for _ in range(self.length)]

    def get_caption(self, step_index: int) -> str:
        temperature = self._get_temperature(step_index)
        small = compute_acceptance(peaks.SAMPLE_DELTAS[0], temperature)
        large = compute_acceptance(peaks.SAMPLE_DELTAS[-1], temperature)
        return (
            f"At T = {temperature:.3g} a move 5 worse passes {small:.0%} of the time, "
            f"and one 40 worse {large:.0%}."
        )

    def draw(self, step_index: int, width: int, height: int) -> Canvas:
        left_width, upper_height = max(width - 31, width // 2), height - 7
        draws = self.draws[step_index - 1] if step_index else []
        curves = draw_curves(self.cooling, step_index, width // 2, upper_height)
        cooling = draw_cooling(self.cooling, step_index, width - width // 2, upper_height)
        trials = draw_trials(self._get_temperature(step_index), draws, left_width, 7)
        return stack_canvases([curves, cooling], [trials, draw_table(width - left_width, 7)])

    def _get_temperature(self, step_index: int) -> float:
        return self.cooling.compute_temperatures()[max(step_index - 1, 0)]


class TemperingPlayback:
    def __init__(self, config: DemoConfig) -> None:
        self.ladder, self.length = rugged.compute_temperatures(config.spacing), rugged.ROUND_COUNT
        self.rounds = list(rugged.run_tempering(config.spacing, config.seed))

    def get_caption(self, step_index: int) -> str:
        current = self.rounds[step_index]
        if rugged.is_in_deepest_well(current.positions[0]):
            has_converged = rugged.is_in_deepest_well(current.ghost)
            ghost = "found it too" if has_converged else "is stuck in its well"
            return f"Swaps carried the far basin down to rung 1. The ghost {ghost}."
        health, _ = diagnose_ladder(current.swap_rates)
        if health == LadderHealth.TOO_CLOSE:
            return "Swaps pass too easily: the rungs are nearly one temperature."
        if health == LadderHealth.DECOUPLED:
            return "Swaps fail: what hot rungs find never reaches the cold one."
        return "Hot rungs explore and swaps move good states down. The ghost never swaps."

    def draw(self, step_index: int, width: int, height: int) -> Canvas:
        rounds, lower_height = self.rounds[: step_index + 1], max(height * 2 // 5, 10)
        upper_height, rates = height - lower_height, rounds[-1].swap_rates
        landscape = draw_landscape(rounds[-1], width * 7 // 10, upper_height)
        trajectories = draw_trajectories(rounds, width - landscape.width, upper_height)
        rungs = draw_rungs(self.ladder, rounds[-1], max(38, width // 3), lower_height)
        diagnosis = diagnose_ladder(rates)
        swaps = draw_swap_rates(rates, diagnosis, None, width - rungs.width, lower_height)
        return stack_canvases([landscape, trajectories], [rungs, swaps])


class Demo(NamedTuple):
    name: str
    create_playback: Callable[[DemoConfig], Playback]
    config: DemoConfig
    parameters: tuple[DemoParameter, ...]
    steps_per_second: float
    """The playback rate at speed 1."""


_COOLING = (parameters.ALPHA, parameters.INITIAL_TEMPERATURE, parameters.SCHEDULE)
_SEED_AND_SPEED = (parameters.SEED, parameters.SPEED)
_ANNEALING = (*_COOLING, parameters.START, *_SEED_AND_SPEED)
DEMOS = (
    Demo("climb", ClimbPlayback, DemoConfig(start=9), (parameters.START, parameters.SPEED), 1),
    Demo("restart", RestartPlayback, DemoConfig(start=9), (parameters.START, *_SEED_AND_SPEED), 2),
    Demo("anneal", AnnealingPlayback, DemoConfig(), _ANNEALING, 3),
    Demo("too fast", AnnealingPlayback, DemoConfig(alpha=0.7), _ANNEALING, 3),
    Demo("accept", AcceptancePlayback, DemoConfig(), (*_COOLING, *_SEED_AND_SPEED), 3),
    Demo("ladder", TemperingPlayback, DemoConfig(), (parameters.SPACING, *_SEED_AND_SPEED), 5),
)
