"""Every estimator agrees with exact enumeration of a 4×3 puzzle, within its own error bars."""

import math
from collections import defaultdict

import numpy as np
import pytest
from enumeration import (
    CORNERS,
    EDGES,
    PUZZLE,
    compute_exact_values,
    compute_probabilities,
    count_boards_by_energy,
    enumerate_boards,
    find_freezing_point,
)

import e2tui
from e2tui.analysis import bridge
from e2tui.analysis.board_count import count_equivalent_boards, count_legal_boards
from e2tui.analysis.diagnostics import compute_diagnostics
from e2tui.puzzle.model import Puzzle
from e2tui.search.local.sample_state import MAX_BATCHES, RoundTripState, SampleState

TEMPERATURES = (0.3, 0.5, 1.0)
# Two pairs of duplicates, one of them split by the pin, and inner pieces with 4 and 2 symmetries.
DEGENERATE = Puzzle(
    "degenerate",
    4,
    3,
    (CORNERS[0], *CORNERS[:3], EDGES[0], *EDGES[:5], (4, 4, 4, 4), (5, 6, 5, 6)),
    pins=((1, 4 * 4),),
)


def compute_estimates(puzzle, temperatures, seed, rounds):
    sampler = e2tui.Sampler(puzzle, temperatures, seed=seed, threads=1, moves=8, burn_in=50)
    sampler.step(50 + rounds)
    return sampler.compute_diagnostics(landscape=True)


def generate_z_scores(puzzle, diagnostics):
    """Yield each estimator's name with its deviation from the truth, in standard errors."""
    landscape = diagnostics.landscape
    for prefix, points in {"": diagnostics.rungs, "curve ": landscape.curve[::33]}.items():
        for point in points:
            for name, exact in compute_exact_values(puzzle, point.temperature).items():
                if hasattr(point, name):
                    error = getattr(point, f"{name}_error")
                    yield prefix + name, (getattr(point, name) - exact) / error
    counts = count_boards_by_energy(puzzle)
    for each in landscape.scores:
        exact = math.log10(counts[puzzle.max_score - each.score])
        yield "boards", (each.log10_boards - exact) / each.log10_boards_error


def test_95_percent_intervals_cover_the_truth_about_95_percent_of_the_time():
    z_scores, freezing_point = defaultdict(list), find_freezing_point(PUZZLE)
    for seed in range(40):
        diagnostics = compute_estimates(PUZZLE, TEMPERATURES, seed, rounds=700)
        for name, z_score in generate_z_scores(PUZZLE, diagnostics):
            z_scores[name].append(z_score)
        landscape = diagnostics.landscape
        deviation = landscape.freezing_point - freezing_point
        z_scores["freezing point"].append(deviation / landscape.freezing_point_error)
        assert diagnostics.ladder.is_reliable
    assert len(z_scores) == 7
    for name, values in z_scores.items():
        # Three binomial standard deviations, if each seed gives two independent values.
        assert np.mean(np.abs(values) < 1.96) > 0.875, name
        assert 0.75 < np.std(values) < 1.3, name
        assert abs(np.mean(values)) < 0.45, name


@pytest.mark.parametrize(
    ("puzzle", "temperatures"),
    [(DEGENERATE, TEMPERATURES), (PUZZLE, [0.4]), (PUZZLE, [0.25, 1000])],
    ids=["pins, duplicates and symmetry", "one temperature", "a gap in the ladder"],
)
def test_the_density_of_states_is_anchored(puzzle, temperatures):
    diagnostics = compute_estimates(puzzle, temperatures, seed=1, rounds=4000)
    assert max(abs(z_score) for _, z_score in generate_z_scores(puzzle, diagnostics)) < 4
    scores = diagnostics.landscape.scores
    assert scores[0].score == puzzle.max_score - np.flatnonzero(count_boards_by_energy(puzzle))[0]
    assert scores[0].log10_boards_error < 0.1
    total = sum(10**each.log10_boards for each in scores)
    assert total == pytest.approx(len(enumerate_boards(puzzle)))


@pytest.mark.parametrize("puzzle", [PUZZLE, DEGENERATE], ids=lambda puzzle: puzzle.name)
def test_the_board_counts_equal_the_enumeration(puzzle):
    boards = enumerate_boards(puzzle)
    assert count_legal_boards(puzzle) == len(boards)
    edges = puzzle.tile_colours[boards]
    assert count_equivalent_boards(puzzle) == (edges == edges[0]).all((1, 2)).sum()


def test_the_barrier_and_the_round_trip_time_follow_from_the_exact_rejection_rates():
    sampler = e2tui.Sampler(PUZZLE, TEMPERATURES, seed=1, threads=1, moves=100)
    sampler.step(4000)
    ladder, rates = sampler.compute_diagnostics().ladder, []
    gaps = np.subtract.outer(*[np.arange(PUZZLE.max_score + 1)] * 2)
    for cold, hot in (TEMPERATURES[:2], TEMPERATURES[1:]):
        acceptance = np.minimum(1, np.exp((1 / cold - 1 / hot) * gaps))
        cold_weights, hot_weights = (compute_probabilities(PUZZLE, t) for t in (cold, hot))
        rates.append(1 - cold_weights @ acceptance @ hot_weights)
    assert ladder.rejection_rates == pytest.approx(rates, abs=0.02)
    assert ladder.communication_barrier == pytest.approx(sum(rates), abs=0.03)
    assert ladder.suggested_rungs == round(2 * sum(rates)) + 1
    # Syed and others derive this for replicas that forget their energies within a round.
    expected_time = 2 * len(TEMPERATURES) * (1 + sum(rate / (1 - rate) for rate in rates))
    assert ladder.round_trip_time == pytest.approx(expected_time, rel=0.15)
    assert ladder.min_round_trip_time < ladder.round_trip_time < ladder.max_round_trip_time


def test_without_overlap_to_random_boards_no_count_is_reported(monkeypatch):
    monkeypatch.setattr(bridge, "MAX_MOVES", 0)
    landscape = compute_estimates(PUZZLE, TEMPERATURES, seed=1, rounds=200).landscape
    assert (landscape.scores, landscape.curve[0].entropy) == ((), None)
    assert landscape.curve[0].heat_capacity > 0
    assert "add rungs up to T = 1000" in landscape.warnings[0]


def record_series(energies, thin=1, discards_first_half=False):
    state = SampleState([1.0], [0], RoundTripState([None]), thin, discards_first_half, 0)
    for energy in energies:
        state.add_sample([int(energy)])
    return state


def create_telegraph_series(length, flip_probability):
    """Return a two-state chain, whose autocorrelation time is 1 / `flip_probability` − 1."""
    return 10 * (np.cumsum(np.random.default_rng(1).random(length) < flip_probability) % 2)


def test_the_autocorrelation_time_is_in_rounds_and_the_state_is_bounded():
    series = create_telegraph_series(100_001, 0.05)
    state = record_series(series, thin=3)
    (rung,) = compute_diagnostics(state).rungs
    assert rung.mean_energy == pytest.approx(series.mean())
    assert rung.autocorrelation_time == pytest.approx(3 * 19, rel=0.3)
    assert rung.effective_samples == pytest.approx(3 * len(series) / rung.autocorrelation_time)
    assert len(state.energy_sums) <= MAX_BATCHES
    assert len(state.histograms) <= 64


@pytest.mark.parametrize(
    ("series", "warning"),
    [
        ([], "0 samples"),
        ([3, 4], "2 samples"),
        (create_telegraph_series(2000, 0.01), "under 100 effective samples on rung 1"),
        ([5] * 500, "almost constant on rung 1"),
        (create_telegraph_series(4000, 0.5) + 20 * (np.arange(4000) < 200), "drifts on rung 1"),
    ],
)
def test_an_unreliable_series_is_reported(series, warning):
    ladder = compute_diagnostics(record_series(series)).ladder
    assert not ladder.is_reliable
    assert warning in " ".join(ladder.warnings)


def test_tempering_discards_the_first_half():
    diagnostics = compute_diagnostics(record_series([90] * 512 + [3, 5] * 256, 1, True))
    assert (diagnostics.rungs[0].mean_energy, diagnostics.ladder.burn_in) == (4, 512)
