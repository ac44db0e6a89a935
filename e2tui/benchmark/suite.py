"""The measurements that `e2tui bench` reports."""

import math
import resource
import statistics
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from e2tui.benchmark import trials
from e2tui.rendering.text import format_si
from e2tui.search.registry import takes_setting
from e2tui.storage.statistics import RunStatistics
from e2tui.system.resources import get_cpu_count

STARTUP_REPETITIONS = 3
"""Each start-up time is the median of this many runs."""
MIN_TRIAL_SECONDS = 0.05


class Measurement(NamedTuple):
    name: str
    value: float
    unit: str = ""


class WorkMeasurement(NamedTuple):
    """A row of the table of soft score against work. Its numbers are means over the seeds."""

    name: str
    value: float
    unit: str
    method: str
    device: str | None
    seconds: float
    placements: int
    effective_width: int


def measure_soft_scores(
    puzzle: Sequence[str], method: str, device: str, seconds: float, seeds: range
) -> Iterator[WorkMeasurement]:
    """Yield the soft score on all threads, with time limits that rise tenfold up to `seconds`."""
    decade_count = max(int(math.log10(seconds / MIN_TRIAL_SECONDS)), 0)
    for limit in (seconds / 10**decade for decade in range(decade_count, -1, -1)):
        arguments = [*puzzle, "--method", method, "--device", device, "--seconds", str(limit)]
        results = [trials.run_beam_trial([*arguments, "--seed", str(seed)]) for seed in seeds]
        soft_scores = [trial.soft_score for trial in results if trial.soft_score is not None]
        if len(soft_scores) < len(results):  # The limit is too short for a complete board.
            continue
        placements = round(statistics.mean(trial.placements for trial in results))
        yield WorkMeasurement(
            name=f"{method}, {limit:g} s: soft score",
            value=statistics.mean(soft_scores),
            unit=f"at {format_si(placements):>4} placements on {results[0].device}",
            method=method,
            device=results[0].device,
            seconds=limit,
            placements=placements,
            effective_width=round(statistics.mean(each.effective_width or 0 for each in results)),
        )


def measure_searches(
    puzzle: Sequence[str], methods: Sequence[str], seconds: float, seeds: range
) -> Iterator[Measurement]:
    """Yield score and speed on one thread, then speed on all threads and with the dashboard."""
    for method in methods:
        device = ["--device", "cpu"] if takes_setting(method, "device") else []
        arguments = [*puzzle, "--method", method, *device, "--seconds", str(seconds), "--seed"]
        commands = ([*arguments, str(seed), "--threads", "1"] for seed in seeds)
        runs = [*map(trials.run_headless_trial, commands)]
        speeds = [*map(_compute_speed, runs)]
        name, unit = f"{method}, one thread", "placements" if runs[0].placements else "moves"
        yield Measurement(f"{name}: mean score", statistics.mean(run.score for run in runs))
        yield Measurement(f"{name}: speed", statistics.mean(speeds) / 1e6, f"M {unit}/s")
        yield Measurement(f"{name}: peak memory so far", _get_peak_megabytes(), "MB")
        if not speeds[0]:
            continue
        parallel_speed = _compute_speed(trials.run_headless_trial([*arguments, str(seeds[0])]))
        name = f"{method}, {get_cpu_count()} threads"
        yield Measurement(f"{name}: against one", parallel_speed / speeds[0], "×")
        trial = trials.run_dashboard_trial([*arguments, str(seeds[0])])
        speed_ratio = _compute_speed(trial.statistics) / parallel_speed
        yield Measurement(f"{name}: with the dashboard", 100 * speed_ratio, "%")
        yield Measurement(f"{name}: terminal output", trial.bytes_per_second / 1000, "kB/s")
        yield Measurement(f"{name}: first frame", trial.first_frame_seconds, "s")


def measure_startup(puzzle: Sequence[str]) -> Iterator[Measurement]:
    run_arguments = ["run", *puzzle, "--rounds", "1"]
    for name, arguments in (("--help", ["--help"]), ("first result", run_arguments)):
        times = [trials.time_command(arguments) for _ in range(STARTUP_REPETITIONS)]
        yield Measurement(name, statistics.median(times), "s")
    cold_seconds = trials.time_command(run_arguments, cold=True)
    yield Measurement("first result, compiling", cold_seconds, "s")


def _get_peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def _compute_speed(trial: RunStatistics) -> float:
    """Return placements per second for a method with a beam search, else moves per second."""
    return (trial.placements or trial.moves) / max(trial.seconds, 1e-3)
