"""Estimates each rung's mean energy and heat capacity, and how well the ladder mixes."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from e2tui.analysis import autocorrelation
from e2tui.analysis.estimates import Diagnostics, LadderEstimate, RungEstimate
from e2tui.analysis.samples import SampleArrays
from e2tui.rendering.text import format_count
from e2tui.search.local.sample_state import SampleState
from e2tui.search.registry import MIN_RUNGS

MIN_EFFECTIVE_SAMPLES = 100
MIN_FLUCTUATIONS = 30
"""The least number of samples that must differ from a rung's most frequent energy."""
MAX_DRIFT = 5.0
SATURATED_REJECTION_RATE = 0.9


def compute_diagnostics(state: SampleState) -> Diagnostics:
    samples = SampleArrays(state)
    rungs = tuple(_estimate_rung(samples, rung) for rung in range(len(state.temperatures)))
    rates = [
        _compute_rejection_rate(samples, rung) for rung in range(len(rungs) - 1) if samples.count
    ]
    warnings, trips = tuple(_generate_warnings(samples, rungs, rates)), state.round_trips
    ladder = LadderEstimate(
        samples=samples.count,
        burn_in=state.start_round
        if state.start_round is None
        else state.start_round + samples.discarded_count * state.thin,
        thin=state.thin,
        round_trips=trips.count,
        round_trip_time=trips.total_rounds / trips.count if trips.count else None,
        min_round_trip_time=trips.min_rounds,
        max_round_trip_time=trips.max_rounds,
        rejection_rates=tuple(rates),
        communication_barrier=sum(rates) if rates else None,
        # Round trips per chain peak at 2Λ pairs, each of which then rejects half of its swaps.
        suggested_rungs=max(round(2 * sum(rates)) + 1, MIN_RUNGS) if rates else None,
        is_reliable=not warnings,
        warnings=warnings,
    )
    return Diagnostics(rungs, ladder)


def _estimate_rung(samples: SampleArrays, rung: int) -> RungEstimate:
    state, count, temperature = samples.state, samples.count, samples.state.temperatures[rung]
    if not count:
        return RungEstimate(temperature)
    mean = float(samples.histograms[rung] @ samples.energies) / count
    variance = float(samples.histograms[rung] @ (samples.energies - mean) ** 2) / count
    means = samples.batch_means[:, rung]
    if len(means) < autocorrelation.MIN_SERIES_LENGTH or np.ptp(means) == 0:
        return RungEstimate(temperature, mean, heat_capacity=variance / temperature**2)
    squared_deviations = samples.batch_mean_squares[:, rung] - 2 * mean * means + mean**2
    variance_of_mean, variance_of_variance = (
        autocorrelation.estimate_long_run_variance(series) * state.batch_size / count
        for series in (means, squared_deviations)
    )
    effective_samples = variance / variance_of_mean
    return RungEstimate(
        temperature,
        mean_energy=mean,
        mean_energy_error=math.sqrt(variance_of_mean),
        # Deviations from the sample mean underestimate the variance by that of the mean.
        heat_capacity=(variance + variance_of_mean) / temperature**2,
        heat_capacity_error=math.sqrt(variance_of_variance) / temperature**2,
        autocorrelation_time=state.thin * count / effective_samples,
        effective_samples=effective_samples,
    )


def _compute_rejection_rate(samples: SampleArrays, rung: int) -> float:
    """Average over both histograms, since in equilibrium the rungs are independent."""
    cold, hot = samples.histograms[rung : rung + 2] / samples.count
    cold_indices, hot_indices = np.flatnonzero(cold), np.flatnonzero(hot)
    beta_gap = 1 / samples.temperatures[rung] - 1 / samples.temperatures[rung + 1]
    energy_gaps = np.maximum(hot_indices - cold_indices[:, None], 0)
    return float(cold[cold_indices] @ -np.expm1(-beta_gap * energy_gaps) @ hot[hot_indices])


def _generate_warnings(
    samples: SampleArrays, rungs: Sequence[RungEstimate], rejection_rates: Sequence[float]
) -> Iterator[str]:
    if samples.state.start_round is None:
        percent = math.floor(100 * samples.state.burn_in_progress)
        yield f"Too short to trust: the burn-in has not ended ({percent}% done)"
        return
    if samples.count < MIN_EFFECTIVE_SAMPLES:
        count = format_count(samples.count, "sample")
        yield f"Too short to trust: {count}, and at least {MIN_EFFECTIVE_SAMPLES} are required"
        return
    is_frozen = samples.count - samples.histograms.max(1) < MIN_FLUCTUATIONS
    is_short = [(rung.effective_samples or 0) < MIN_EFFECTIVE_SAMPLES for rung in rungs]
    drifts = np.array([autocorrelation.compute_drift(means) for means in samples.batch_means.T])
    checks = {
        f"Too short to trust: under {MIN_EFFECTIVE_SAMPLES} effective samples": is_short
        & ~is_frozen,
        "Too short to trust: the energy is almost constant": is_frozen,
        "Not in equilibrium: the mean energy drifts": drifts > MAX_DRIFT,
    }
    for message, has_failed in checks.items():
        if has_failed.any():
            yield f"{message} on {_format_rungs(np.flatnonzero(has_failed).tolist())}"
    if rejection_rates and not samples.state.round_trips.count:
        yield "No replica made a round trip, so a cold rung may have sampled only one basin"
    if max(rejection_rates, default=0) > SATURATED_REJECTION_RATE:
        pair = int(np.argmax(rejection_rates)) + 1
        yield f"Rungs {pair} and {pair + 1} rarely swap, so Λ and the suggested rungs are too low"


def _format_rungs(indices: Sequence[int]) -> str:
    """Format rung `indices` like "rungs 1–3, 5"."""
    starts = [index + 1 for index in indices if index - 1 not in indices]
    ends = [index + 1 for index in indices if index + 1 not in indices]
    ranges = (str(a) if a == b else f"{a}–{b}" for a, b in zip(starts, ends, strict=True))
    return f"{'rung' if len(indices) == 1 else 'rungs'} {', '.join(ranges)}"
