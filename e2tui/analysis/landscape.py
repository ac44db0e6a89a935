"""Reweights all rungs into one density of states, with errors from a block jackknife."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from e2tui.analysis import bridge, reweighting
from e2tui.analysis.autocorrelation import estimate_effective_samples
from e2tui.analysis.board_count import count_equivalent_boards, count_legal_boards
from e2tui.analysis.diagnostics import MIN_EFFECTIVE_SAMPLES, compute_diagnostics
from e2tui.analysis.estimates import CurvePoint, Diagnostics, LandscapeEstimate, ScoreCount
from e2tui.analysis.samples import Floats, SampleArrays
from e2tui.puzzle.model import Puzzle
from e2tui.rendering.text import format_temperature
from e2tui.search.local.sample_state import SampleState

CURVE_POINTS = 100
MIN_OVERLAP = 0.01
MIN_GROUPS, MAX_GROUPS, AUTOCORRELATION_TIMES_PER_GROUP = 8, 32, 10
MIN_EFFECTIVE_BRIDGE_SAMPLES = 5


def analyse_samples(puzzle: Puzzle, state: SampleState, seed: int) -> Diagnostics:
    """Return the diagnostics, with the landscape if there are enough samples for one."""
    diagnostics, samples = compute_diagnostics(state), SampleArrays(state)
    if samples.count < MIN_EFFECTIVE_SAMPLES:
        return diagnostics
    series = bridge.sample_bridge(puzzle, samples, seed)
    bridge_sizes = {beta: estimate_effective_samples(values) for beta, values in series.items()}
    rung_sizes = [rung.effective_samples or samples.count for rung in diagnostics.rungs]
    group_count = int(min([*rung_sizes, *bridge_sizes.values()]) / AUTOCORRELATION_TIMES_PER_GROUP)
    group_count = min(max(group_count, MIN_GROUPS), MAX_GROUPS, samples.block_count)
    betas, energies, groups = _pool_histograms(puzzle, samples, series, group_count)
    used = _select_connected(groups.sum(0), np.isin(betas, 1 / samples.temperatures))
    temperatures = samples.temperatures[np.isin(1 / samples.temperatures, betas[used])]
    is_anchored = bridge.is_anchor(puzzle, betas[used][0])
    is_sampled = groups[:, used].any((0, 1))
    groups, energies = groups[:, used][..., is_sampled], energies[is_sampled]
    log_legal_boards = math.log(count_legal_boards(puzzle))
    log_densities = _estimate_log_densities(groups, betas[used], energies) + log_legal_boards
    grid = np.unique(np.geomspace(temperatures[0], temperatures[-1], CURVE_POINTS))
    grid = grid if len(temperatures) > 1 else temperatures
    curves = np.array(
        [reweighting.compute_thermodynamics(each, energies, grid) for each in log_densities]
    )
    freezing_point, freezing_point_error = _estimate_peak(grid, curves[:, 1])
    landscape = LandscapeEstimate(
        freezing_point=freezing_point,
        freezing_point_error=freezing_point_error,
        log10_legal_boards=log_legal_boards / math.log(10),
        log10_multiplicity=math.log10(count_equivalent_boards(puzzle)),
        curve=_build_curve(grid, curves, is_anchored),
        scores=_build_score_counts(puzzle, energies, log_densities) if is_anchored else (),
        warnings=tuple(
            _generate_warnings(temperatures, len(rung_sizes), is_anchored, bridge_sizes)
        ),
    )
    return replace(diagnostics, landscape=landscape)


def _generate_warnings(
    temperatures: Floats, rung_count: int, is_anchored: bool, bridge_sizes: dict[float, float]
) -> Iterator[str]:
    if len(temperatures) < rung_count:
        span = " to ".join(map(format_temperature, np.unique(temperatures[[0, -1]])))
        yield f"The landscape uses only T = {span}: the other rungs' histograms do not overlap it"
    if not is_anchored:
        yield (
            "No overlapping histograms lead to random boards, so the entropy and the numbers of "
            "boards are unknown: add rungs up to T = 1000"
        )
    if slow := [beta for beta, size in bridge_sizes.items() if size < MIN_EFFECTIVE_BRIDGE_SAMPLES]:
        yield (
            "The entropy and the numbers of boards depend on too few auxiliary samples: "
            f"add rungs up to T = {format_temperature(1 / min(slow))}"
        )


def _pool_histograms(
    puzzle: Puzzle, samples: SampleArrays, series: bridge.BridgeSeries, group_count: int
) -> tuple[Floats, Floats, Floats]:
    """Return the rising β of the rungs and the bridge, the energies and the sample counts.

    The counts are indexed by jackknife group, β and energy.
    """
    energies = np.arange(puzzle.max_score + 1)
    bridge_groups = np.zeros((group_count, len(series), len(energies)))
    for index, values in enumerate(series.values()):
        for group, part in enumerate(np.array_split(values, group_count)):
            bridge_groups[group, index] = np.bincount(part, minlength=len(energies))
    betas = np.array([*(1 / samples.temperatures), *series])
    groups = np.concatenate([samples.group_histograms(group_count, energies), bridge_groups], 1)
    order = np.argsort(betas)
    return betas[order], energies.astype(float), groups[:, order]


def _select_connected(histograms: Floats, is_rung: np.ndarray) -> np.ndarray:
    """Return a mask of the consecutive, overlapping `histograms` that include the most rungs."""
    labels = np.cumulative_sum(
        bridge.compute_overlaps(histograms) < MIN_OVERLAP, include_initial=True
    )
    mask: np.ndarray = labels == np.bincount(labels, is_rung).argmax()
    return mask


def _estimate_log_densities(groups: Floats, betas: Floats, energies: Floats) -> Floats:
    """Return ln g(E) with sum 1: from all `groups`, and then without each group in turn."""
    total = groups.sum(0)
    estimate, free_energies = reweighting.estimate_log_density(total, betas, energies)
    replicates = (
        reweighting.estimate_log_density(total - group, betas, energies, free_energies)[0]
        for group in groups
    )
    log_densities = np.array([estimate, *replicates])
    return log_densities - reweighting.compute_log_sum(log_densities)[:, None]


def _scale_deviations(replicates: Floats) -> Floats:
    """Return the jackknife `replicates` less their mean, scaled to the estimate's own error.

    With n groups the usual factor is √(n − 1). The rest is the standard deviation of Student's t,
    so that ±1.96 errors cover 95% even with few groups.
    """
    group_count = len(replicates)
    deviations: Floats = replicates - replicates.mean(0)
    return deviations * (group_count - 1) / math.sqrt(group_count - 3)


def _compute_jackknife_error(values: Floats) -> Floats:
    """Return the standard error of `values[0]`, whose replicates are the other rows."""
    error: Floats = _scale_deviations(values[1:]).std(0)
    return error


def _estimate_peak(temperatures: Floats, curves: Floats) -> tuple[float | None, float | None]:
    """Return the position and error of the maximum of `curves[0]`, unless it is at an end.

    The position jumps between local maxima, which the jackknife's small perturbations misjudge.
    So the replicates' deviations are first scaled to the size of the curve's own error.
    """
    peak = _locate_peak(temperatures, curves[0])
    if not temperatures[0] < peak < temperatures[-1]:
        return None, None
    deviations = _scale_deviations(curves[1:])
    perturbed = curves[0] + np.concatenate([deviations, -deviations])
    offsets = np.array([_locate_peak(temperatures, curve) for curve in perturbed]) - peak
    return peak, math.sqrt(np.mean(offsets**2))


def _locate_peak(temperatures: Floats, heat_capacities: Floats) -> float:
    """Return the vertex of the parabola in log T through the maximum and its neighbours."""
    index = int(heat_capacities.argmax())
    if index in (0, len(temperatures) - 1):
        return float(temperatures[index])
    below, peak, above = heat_capacities[index - 1 : index + 2]
    offset = (below - above) / (2 * (below - 2 * peak + above))
    return float(temperatures[index] * (temperatures[1] / temperatures[0]) ** offset)


def _build_curve(grid: Floats, curves: Floats, is_anchored: bool) -> tuple[CurvePoint, ...]:
    values, errors = curves[0].tolist(), _compute_jackknife_error(curves).tolist()
    entropies = (values[2], errors[2]) if is_anchored else ([None] * len(grid),) * 2
    return tuple(
        map(
            CurvePoint,
            grid.tolist(),
            values[0],
            errors[0],
            values[1],
            errors[1],
            *entropies,
            strict=True,
        )
    )


def _build_score_counts(
    puzzle: Puzzle, energies: Floats, log_densities: Floats
) -> tuple[ScoreCount, ...]:
    # The jackknife is of ratios, since an energy that only one group sampled has no logarithm.
    errors = _compute_jackknife_error(np.exp(log_densities - log_densities[0])) / math.log(10)
    scores = (puzzle.max_score - energies).astype(int)
    log10_boards = log_densities[0] / math.log(10)
    return tuple(
        map(ScoreCount, scores.tolist(), log10_boards.tolist(), errors.tolist(), strict=True)
    )
