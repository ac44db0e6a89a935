"""Computes the tables of `lab --table`: acceptance probabilities and success rates."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from rich import box
from rich.table import Table

from e2tui.lab import peaks, rugged
from e2tui.search.local.acceptance_rules import compute_acceptance

_CLIMB_START, _ANNEAL_START = 9, 13
_PUBLISHED_ANNEALING_RATES = {0.94: 46, 0.85: 24, 0.7: 13}
_LADDER_SEED_STRIDE = 10
"""Tempering costs far more than a search of the peaks, so it runs on one seed in this many."""


class SuccessRate(NamedTuple):
    method: str
    success_count: int
    seed_count: int
    published: int | None = None
    """The published percentage, from 100 seeds on a landscape with the same peaks and valley."""
    theory: float | None = None


def measure_peak_rates(seeds: range) -> Iterator[SuccessRate]:
    def count_successes(find_final_state: Callable[[int], int]) -> tuple[int, int]:
        return sum(find_final_state(seed) == peaks.GLOBAL_MAXIMUM for seed in seeds), len(seeds)

    failing_start_count = sum(
        peaks.run_hill_climb(state)[-1].state != peaks.GLOBAL_MAXIMUM for state in peaks.STATES
    )
    theory = 1 - (failing_start_count / len(peaks.STATES)) ** (peaks.CLIMB_COUNT - 1)
    climb_counts = count_successes(lambda _: peaks.run_hill_climb(_CLIMB_START)[-1].state)
    restart_counts = count_successes(
        lambda seed: peaks.find_best_state(peaks.run_random_restarts(_CLIMB_START, seed))
    )
    yield SuccessRate(f"hill climbing from {_CLIMB_START}", *climb_counts, published=0, theory=0.0)
    yield SuccessRate(
        f"five climbs from {_CLIMB_START}", *restart_counts, published=88, theory=theory
    )
    for alpha, published in _PUBLISHED_ANNEALING_RATES.items():
        anneal_counts = count_successes(partial(_anneal_to_final_state, alpha))
        yield SuccessRate(f"annealing from {_ANNEAL_START}, α = {alpha}", *anneal_counts, published)


def measure_ladder_rates(seeds: range) -> Iterator[SuccessRate]:
    for method, spacing in (
        ("ladder", rugged.HEALTHY_SPACING),
        ("ladder too close", rugged.SPACINGS[0]),
        ("ladder decoupled", rugged.SPACINGS[-1]),
    ):
        final_rounds = [deque(rugged.run_tempering(spacing, seed), maxlen=1)[0] for seed in seeds]
        success_count = sum(rugged.is_in_deepest_well(final.positions[0]) for final in final_rounds)
        yield SuccessRate(f"{method}, spacing ×{spacing:,g}", success_count, len(seeds))
        if spacing == rugged.HEALTHY_SPACING:
            success_count = sum(rugged.is_in_deepest_well(final.ghost) for final in final_rounds)
            yield SuccessRate("ghost", success_count, len(seeds))


def build_tables(first_seed: int, seed_count: int) -> Iterator[Table]:
    seeds, temperatures = range(first_seed, first_seed + seed_count), peaks.SAMPLE_TEMPERATURES
    table = _create_table("Acceptance, P = exp(Δ/T)", "Δ", *(f"T = {t}" for t in temperatures))
    for delta in peaks.SAMPLE_DELTAS:
        table.add_row(str(delta), *(f"{compute_acceptance(delta, t):.2f}" for t in temperatures))
    yield table

    headings = ("method", "seeds", "here", "published", "theory")
    table = _create_table("Three peaks: ends on the global maximum", *headings)
    table.caption = "Published: 100 seeds, on the same peaks with other slopes.\n"
    for rate in measure_peak_rates(seeds):
        theory = "" if rate.theory is None else f"{rate.theory:.0%}"
        table.add_row(*_format_cells(rate), f"{rate.published}%", theory)
    yield table

    title = f"Rugged line: on the global minimum after {rugged.ROUND_COUNT} rounds"
    table = _create_table(title, *headings[:3])
    for rate in measure_ladder_rates(seeds[::_LADDER_SEED_STRIDE]):
        table.add_row(*_format_cells(rate))
    yield table


def _anneal_to_final_state(alpha: float, seed: int) -> int:
    steps = peaks.run_annealing(_ANNEAL_START, peaks.CoolingSchedule(alpha=alpha), seed)
    return steps[-1].next_state


def _format_cells(rate: SuccessRate) -> tuple[str, str, str]:
    return rate.method, f"{rate.seed_count:,}", f"{rate.success_count / rate.seed_count:.0%}"


def _create_table(title: str, first_heading: str, *numeric_headings: str) -> Table:
    table = Table(first_heading, title=title, box=box.SIMPLE_HEAD, title_style="bold")
    table.title_justify = table.caption_justify = "left"
    for heading in numeric_headings:
        table.add_column(heading, justify="right")
    return table
