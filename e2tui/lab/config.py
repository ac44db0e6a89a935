"""The parameters of a demo that a user can change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from e2tui.lab.peaks import STATES, CoolingSchedule
from e2tui.lab.rugged import HEALTHY_SPACING, SPACINGS
from e2tui.search.registry import ScheduleType

DEFAULT_SEED = 6
"""With this seed every demo has its intended outcome. `--table` gives rates over other seeds."""
MAX_SEED = 999_999


@dataclass(frozen=True)
class DemoConfig:
    seed: int = DEFAULT_SEED
    speed: float = 1
    start: int = 13
    initial_temperature: float = CoolingSchedule().start
    alpha: float = CoolingSchedule().alpha
    schedule: ScheduleType = ScheduleType.GEOMETRIC
    spacing: float = HEALTHY_SPACING

    @property
    def cooling(self) -> CoolingSchedule:
        return CoolingSchedule(self.initial_temperature, self.alpha, self.schedule)


class DemoParameter(NamedTuple):
    field: str
    label: str
    values: Sequence[Any]
    value_format: str = "{}"

    def format_value(self, config: DemoConfig) -> str:
        return self.value_format.format(getattr(config, self.field))

    def adjust(self, config: DemoConfig, step_count: int) -> DemoConfig:
        index = self.values.index(getattr(config, self.field)) + step_count
        clamped_index = min(max(index, 0), len(self.values) - 1)
        return replace(config, **{self.field: self.values[clamped_index]})


SEED = DemoParameter("seed", "seed", range(MAX_SEED + 1))
SPEED = DemoParameter("speed", "speed", (0.25, 0.5, 1, 2, 4, 8), "×{}")
START = DemoParameter("start", "start", STATES)
INITIAL_TEMPERATURE = DemoParameter(
    "initial_temperature", "T₀", (1, 2, 3, 5, 10, 20, 30, 40, 60, 80, 100), "{:g}"
)
ALPHA = DemoParameter("alpha", "α", (0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.92, 0.94, 0.96, 0.98, 0.99))
SCHEDULE = DemoParameter("schedule", "schedule", tuple(ScheduleType))
SPACING = DemoParameter("spacing", "spacing", SPACINGS, "×{:,g}")
