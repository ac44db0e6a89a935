"""The schema of a run's statistics, shared by the event log, batch records and reports."""

from contextlib import suppress

import msgspec

from e2tui.search.status import LadderHealth, SearchStatus
from e2tui.storage.event_log import Event, read_events
from e2tui.storage.run_directory import RunDirectory

STATISTICS_BYTES_PER_SECOND = 20
"""This rate keeps the event log under 2 MB a day for any number of rungs."""


class RunStatistics(msgspec.Struct, frozen=True, omit_defaults=True):
    """The numeric part of a `SearchStatus`. Tuples are ordered from the coldest rung."""

    score: int = 0
    seconds: float = 0.0
    """`score` and `seconds` are set only in statistics that were read from an event log."""
    moves: int = 0
    placements: int = 0
    soft_score: float | None = None
    temperatures: tuple[float, ...] = ()
    energies: tuple[int, ...] = ()
    acceptance: tuple[float, ...] = ()
    swap_rates: tuple[float | None, ...] = ()
    round_trips: int = 0
    health: LadderHealth | None = None
    counters: dict[str, int | float] = {}


_RESERVED_KEYS = {"event", "timestamp", "rounds", *RunStatistics.__struct_fields__}


def collect_statistics(status: SearchStatus) -> RunStatistics:
    ladder, soft_score = status.ladder, status.beam.soft_score if status.beam else None
    return RunStatistics(
        moves=status.moves,
        placements=status.placements,
        soft_score=soft_score and round(soft_score, 3),
        temperatures=tuple(_round_significant(chain.temperature) for chain in status.chains),
        energies=tuple(chain.energy for chain in status.chains),
        acceptance=tuple(_round_significant(chain.acceptance) for chain in status.chains),
        swap_rates=tuple(r and _round_significant(r) for r in ladder.swap_rates) if ladder else (),
        round_trips=ladder.round_trips if ladder else 0,
        health=ladder.health if ladder else None,
        counters=dict(status.counters),
    )


def to_event(statistics: RunStatistics) -> Event:
    """Return the flat fields of a `statistics` event. Totals are included even if they are 0."""
    fields: Event = {"moves": 0, "placements": 0} | msgspec.to_builtins(statistics)
    fields.pop("counters", None)
    if statistics.health:
        fields.setdefault("round_trips", 0)
    return fields | statistics.counters


def read_statistics(directory: RunDirectory) -> list[RunStatistics]:
    """Return the valid `statistics` events of a run, oldest first."""
    history = []
    for event in read_events(directory, "statistics"):
        counters = {key: value for key, value in event.items() if key not in _RESERVED_KEYS}
        with suppress(msgspec.ValidationError):
            history.append(msgspec.convert(event | {"counters": counters}, RunStatistics))
    return history


def get_statistics_interval(seconds: float, last_event: Event) -> float:
    """Return the delay until the next event: short at first, then set by the size budget."""
    budget_interval = len(msgspec.json.encode(last_event)) / STATISTICS_BYTES_PER_SECOND
    return min(max(1.0, seconds / 10), budget_interval)


def _round_significant(value: float) -> float:
    return float(f"{value:.4g}")
