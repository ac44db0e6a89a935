import math

import pytest

from e2tui.lab import peaks, rugged
from e2tui.lab.success_rates import measure_ladder_rates, measure_peak_rates


def test_peak_heights_and_neighbours():
    assert [peaks.HEIGHTS[x] for x in (5, 13, 17, 22)] == [60, 78, 52, 100]
    assert peaks.HEIGHTS[17] == min(peaks.HEIGHTS[13:23])
    assert (peaks.get_neighbours(1), peaks.get_neighbours(9)) == (
        [0, 2, 3, 4],
        [6, 7, 8, 10, 11, 12],
    )


def test_steepest_ascent_leads_to_the_nearest_peak():
    assert [peaks.run_hill_climb(x)[-1].state for x in range(30)] == [5] * 9 + [13] * 8 + [22] * 13
    assert [step.state for step in peaks.run_hill_climb(9)] == [9, 12, 13]


@pytest.mark.parametrize(("alpha", "step"), [(0.7, 7), (0.85, 16), (0.94, 41), (0.99, None)])
def test_freeze_step_depends_on_alpha(alpha, step):
    assert peaks.CoolingSchedule(40, alpha).find_freeze_step() == step


def test_annealing_follows_metropolis():
    steps = peaks.run_annealing(13, peaks.CoolingSchedule(), seed=3)
    assert len(steps) == 60
    for index, step in enumerate(steps):
        assert step.probability == pytest.approx(min(1, math.exp(step.delta / (40 * 0.94**index))))
        assert step.accepted == (step.draw < step.probability)
        assert step.state == (steps[index - 1].next_state if index else 13)


def test_success_rates_are_near_the_published_ones():
    rates = list(measure_peak_rates(range(500)))
    fractions = [rate.success_count / rate.seed_count for rate in rates]
    assert [rate.published for rate in rates] == [0, 88, 46, 24, 13]
    assert fractions == pytest.approx([0, 0.88, 0.46, 0.24, 0.13], abs=0.08)
    assert fractions[1] > fractions[2] > fractions[3] > fractions[4] > fractions[0] == 0
    assert rates[1].theory == pytest.approx(1 - (17 / 30) ** 4)


def test_the_deepest_well_holds_the_global_minimum():
    lowest = min((x / 10 for x in range(-100, 1100)), key=rugged.compute_energy)
    assert lowest == pytest.approx(rugged.GLOBAL_MINIMUM, abs=0.1)


def test_only_a_healthy_ladder_finds_the_global_minimum():
    healthy, ghost, close, decoupled = (
        rate.success_count for rate in measure_ladder_rates(range(20))
    )
    assert healthy >= 16
    assert ghost == close == 0
    assert decoupled <= 3


def test_a_swap_shows_the_draw_that_decided_it():
    swaps = [pair for state in rugged.run_tempering(3, seed=1) for pair in state.swaps]
    assert len(swaps) == 1.5 * rugged.ROUND_COUNT
    assert all(swap.accepted == (draw < swap.probability) for swap, draw in swaps)
