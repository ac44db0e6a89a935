import numpy as np
import pytest

import e2tui
from e2tui.runtime.forecast import MAX_WAIT_SECONDS, GrowthModel, compute_forecast
from e2tui.runtime.forecast_text import list_forecast_lines

GROWTH = [(10**7, 460.4), (5 * 10**7, 461.2), (10**8, 461.6)]


def test_scores_rise_with_time_and_only_checked_figures_are_unmarked():
    forecast = compute_forecast(GROWTH, 461, 480, 5e6, is_official=True)
    minute, hour, day = forecast.scores
    assert 461 < minute.expected < hour.expected < day.expected < 470
    assert all(461 <= score.low <= score.expected <= score.high for score in forecast.scores)
    assert [score.is_extrapolated for score in forecast.scores] == [False, True, True]
    assert ["~" in line for line in list_forecast_lines(forecast)] == [False, True, True, False]
    other = compute_forecast(GROWTH, 461, 480, 1e7, is_official=False)
    assert other.scores[0].is_extrapolated and other.next_seam.is_extrapolated


def test_the_wait_is_inversely_proportional_to_the_speed_and_limited():
    slow, fast = (compute_forecast(GROWTH, 462, 480, s, is_official=True) for s in (1e5, 1e6))
    assert slow.next_seam.seconds == pytest.approx(10 * fast.next_seam.seconds, abs=10)
    beyond_reach = compute_forecast(GROWTH, 478, 480, 1e7, is_official=True)
    assert beyond_reach.next_seam.seconds == MAX_WAIT_SECONDS
    assert beyond_reach.scores[-1].high == 478


def test_a_run_that_has_stalled_is_promised_less():
    stalled, rising = ([(10**7, first), (10**11, 464.5)] for first in (464.4, 458))
    scores = [GrowthModel(each, 480).predict_score(464, 1e13)[0] for each in (stalled, rising)]
    assert scores[0] + 1 < scores[1]


def test_forecasts_lie_between_the_best_and_the_perfect_score():
    rng = np.random.default_rng(1)
    for max_score in rng.integers(20, 8000, 100).tolist():
        soft_scores = np.sort(rng.uniform(max_score / 2, max_score - 2, 5))
        growth = list(zip(np.sort(10 ** rng.uniform(7, 14, 5)), soft_scores, strict=True))
        best_score = int(soft_scores[-1])
        for score in compute_forecast(growth, best_score, max_score, 1e9, is_official=False).scores:
            assert best_score <= score.low <= score.high <= max_score
            assert best_score <= score.expected <= max_score


@pytest.mark.parametrize(
    "options",
    [
        {"method": "anneal", "rounds": 2},
        {"method": "build", "rounds": 1},
        {"puzzle": "4x4", "rounds": 100},
    ],
)
def test_a_run_without_a_basis_has_no_forecast(options):
    assert e2tui.solve(**options, seed=1, save=False).forecast is None
