"""Groups runs by puzzle and arm, and computes the statistics that compare them."""

import math
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import starmap
from statistics import fmean, median_high, median_low, variance

import msgspec
lazy import mpmath

from e2tui.batch.jobs import get_non_default_fields
from e2tui.batch.records import RunRecord
from e2tui.rendering import text
from e2tui.rendering.text import format_elapsed, format_percent, sanitise_text
from e2tui.search.local.acceptance_rules import diagnose_ladder
from e2tui.search.status import LadderHealth

RUNG_HEADINGS = ("rung", "temperature", "energy", "moves taken", "swaps with next")


@cache
def compute_t_quantile(degrees_of_freedom: int) -> float:
    """Return the 97.5% quantile of Student's t distribution."""

    # With scipy in place of mpmath, numba would import 88 scipy modules (0.1 s) in every search.
    def compute_coverage_error(t: float) -> object:
        x = t**2 / (degrees_of_freedom + t**2)
        return mpmath.betainc(0.5, degrees_of_freedom / 2, 0, x, regularized=True) - 0.95

    return float(mpmath.findroot(compute_coverage_error, 2))


@dataclass(frozen=True)
class ArmResults:
    """The runs of one arm."""

    label: str
    runs: Sequence[RunRecord]

    @cached_property
    def scores(self) -> list[int]:
        return [run.score for run in self.runs]

    @property
    def mean(self) -> float:
        return fmean(self.scores)

    @property
    def best(self) -> RunRecord:
        return max(self.runs, key=lambda run: run.score)

    @property
    def variance_of_mean(self) -> float:
        return float(variance(self.scores)) / len(self.runs)

    @property
    def margin(self) -> float | None:
        """The half-width of the mean's 95% confidence interval, or None for a single run."""
        if len(self.runs) == 1:
            return None
        return compute_t_quantile(len(self.runs) - 1) * math.sqrt(self.variance_of_mean)

    def count_reached(self, target: int) -> int:
        return sum(score >= target for score in self.scores)

    def compute_median_time(self, target: int) -> float | None:
        """Return the median time to `target`. A run that never reached it counts as infinite."""
        time = median_low(
            next((seconds for seconds, score in run.curve if score >= target), math.inf)
            for run in self.runs
        )
        return None if time == math.inf else time

    def compute_mean_curve(self, times: Sequence[float]) -> list[tuple[float, float]]:
        """Return the mean best score at each of `times`. A finished run keeps its score."""
        return [(time, fmean(_get_score_at(run, time) for run in self.runs)) for time in times]

    @property
    def diagnosis(self) -> str | None:
        """The diagnosis of the best run's final ladder, or None if it has no ladder."""
        final = self.best.statistics
        is_plateau = final.health == LadderHealth.PLATEAU
        return diagnose_ladder(final.swap_rates, is_plateau)[1] if final.health else None

    def describe_ladder(self) -> str:
        round_trips = text.format_count(self.best.statistics.round_trips, "round trip")
        return f"{self.diagnosis}; {round_trips}"

    def format_rung_rows(self) -> list[tuple[str, ...]]:
        """Return the best run's final ladder as rows under `RUNG_HEADINGS`."""
        final = self.best.statistics
        swap_rates = (*final.swap_rates, None)
        rungs = zip(final.temperatures, final.energies, final.acceptance, swap_rates, strict=False)
        rows: list[tuple[str, ...]] = []
        for number, (temperature, energy, acceptance, swap_rate) in enumerate(rungs, 1):
            rates = ("" if r is None else format_percent(r) for r in (acceptance, swap_rate))
            rows.append((str(number), text.format_temperature(temperature), str(energy), *rates))
        return rows


@dataclass(frozen=True)
class Comparison:
    """The groups of one puzzle under one set of rules, the highest mean first."""

    groups: Sequence[ArmResults]
    target: int

    @property
    def best(self) -> RunRecord:
        return max((group.best for group in self.groups), key=lambda run: run.score)

    @property
    def title(self) -> str:
        run = self.best
        record = f", record {run.record}" if run.record else ""
        return sanitise_text(f"{run.puzzle}, {run.rules}: perfect {run.max_score}{record}")

    @property
    def max_seconds(self) -> float:
        runs = (run for group in self.groups for run in group.runs)
        return max(0.001, *(max(run.seconds, run.curve[-1][0]) for run in runs))

    @property
    def headings(self) -> tuple[str, ...]:
        return "method", "runs", "mean ± 95%", "best", f"reached {self.target}", "median time"

    def compute_curves(self, times: Sequence[float]) -> list[list[tuple[float, float]]]:
        """Return each group's mean curve, clipping the initial rise, which would fill the axis."""
        floor = min(group.mean for group in self.groups) - max(4, self.best.max_score // 32)
        curves = []
        for group in self.groups:
            curve = group.compute_mean_curve(times)
            clipped_count = sum(score < floor for _, score in curve)
            visible_points = curve[max(clipped_count - 1, 0) :]
            curves.append([(time, max(score, floor)) for time, score in visible_points])
        return curves

    def describe_best_run(self) -> str:
        run = self.best
        label = next(group.label for group in self.groups if run in group.runs)
        return f"{run.score} by {label}, seed {run.seed}, after {format_elapsed(run.curve[-1][0])}"

    def format_row(self, group: ArmResults) -> tuple[str, ...]:
        time, runs = group.compute_median_time(self.target), len(group.runs)
        return (
            group.label,
            str(runs),
            f"{group.mean:.1f}" + ("" if group.margin is None else f" ± {group.margin:.1f}"),
            str(group.best.score),
            f"{group.count_reached(self.target)}/{runs}",
            "-" if time is None else format_elapsed(time),
        )

    def summarise(self, group: ArmResults) -> dict[str, object]:
        run = group.best
        return {
            "event": "comparison",
            "puzzle": run.puzzle,
            "rules": run.rules,
            "method": run.settings.method,
            "label": group.label,
            "runs": len(group.runs),
            "mean": group.mean,
            "margin": group.margin,
            "best": run.score,
            "target": self.target,
            "reached": group.count_reached(self.target),
            "seconds_to_target": group.compute_median_time(self.target),
        }

    @property
    def conclusion(self) -> str | None:
        """The first group's lead over the best group that it does not beat, else the second.

        Testing against every group keeps a large sweep from declaring a winner by chance.
        """
        first = self.groups[0]
        others = [group for group in self.groups[1:] if len(group.runs) > 1]
        if len(first.runs) < 2 or not others or others[0] is not self.groups[1]:
            return None
        tied_groups = (g for g in others if first.mean - g.mean <= _compute_welch_margin(first, g))
        second = next(tied_groups, others[0])
        lead, margin = first.mean - second.mean, _compute_welch_margin(first, second)
        if lead == 0:
            return f"{first.label} and {second.label} have the same mean."
        summary = f"{first.label} leads {second.label} by {lead:.1f} ± {margin:.1f}"
        caveat = "" if lead > margin else ": too close to call without more seeds"
        return f"{summary}{caveat}."


def _compute_welch_margin(*pair: ArmResults) -> float:
    """Return half the 95% confidence interval of the difference between two groups' means."""
    total_variance = sum(group.variance_of_mean for group in pair)
    denominator = sum(group.variance_of_mean**2 / (len(group.runs) - 1) for group in pair)
    if not total_variance:
        return 0
    degrees_of_freedom = int(total_variance**2 / denominator + 1e-9)
    return compute_t_quantile(degrees_of_freedom) * math.sqrt(total_variance)


def compare_arms(records: Sequence[RunRecord], target: int | None = None) -> list[Comparison]:
    """Compare arms per puzzle. The default `target` is the lowest of their median scores."""
    puzzles: dict[str, dict[str, list[RunRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        puzzles[record.puzzle_id][record.arm].append(record)
    comparisons = []
    for arms in puzzles.values():
        first_runs = [runs[0] for runs in arms.values()]
        groups = [*map(ArmResults, _build_labels(first_runs), arms.values(), strict=False)]
        groups.sort(key=lambda group: (-group.mean, fmean(run.curve[-1][0] for run in group.runs)))
        run_target = min(filter(None, (run.limits.target for run in first_runs)), default=None)
        median_target = min(median_high(group.scores) for group in groups)
        comparisons.append(Comparison(groups, target or run_target or median_target))
    return comparisons


def _build_labels(runs: Sequence[RunRecord]) -> list[str]:
    """Label each run with its method, its non-default settings and the limits that vary."""
    extras = [
        msgspec.structs.asdict(run.limits)
        | {"threads": run.threads, "start": run.start_score}
        | {"free": sanitise_text(" ".join(run.free))}
        for run in runs
    ]
    varying_keys = [key for key in extras[0] if len({extra[key] for extra in extras}) > 1]
    labels = []
    for run, extra in zip(runs, extras, strict=True):
        options = get_non_default_fields(run.settings)
        options |= {key: extra[key] for key in varying_keys if extra[key]}
        options.pop("method", None)
        labels.append(" ".join([run.settings.method, *starmap(_format_option, options.items())]))
    start_names = [run.start_name and f"from {sanitise_text(run.start_name)}" for run in runs]
    labels = _disambiguate_labels(labels, start_names)
    return _disambiguate_labels(labels, [f"arm={sanitise_text(run.arm)}" for run in runs])


def _disambiguate_labels(labels: list[str], suffixes: Sequence[str | None]) -> list[str]:
    """Append its suffix to each label that occurs more than once."""
    counts = Counter(labels)
    return [
        f"{label} {suffix}" if suffix and counts[label] > 1 else label
        for label, suffix in zip(labels, suffixes, strict=True)
    ]


def _format_option(name: str, value: object) -> str:
    if isinstance(value, bool):
        return name if value else f"no-{name}"
    values = value if isinstance(value, tuple) else (value,)
    return f"{name}=" + ",".join(f"{v:g}" if isinstance(v, float) else str(v) for v in values)


def _get_score_at(run: RunRecord, time: float) -> int:
    return run.curve[max(bisect_right(run.curve, (time, math.inf)) - 1, 0)][1]
