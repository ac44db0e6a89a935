"""Predicts a beam search's best score from the growth of its soft score: see docs/forecast.md.

If W placements typically reach L mismatches, then a board with at most m mismatches arrives at
random, once in W · (L / m)^(1 / exponent) placements.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

HORIZON_SECONDS = 60, 3600, 86400
RANGE_QUANTILES = 0.05, 0.95
MAX_WAIT_SECONDS = 365 * 86400
MIN_PLACEMENTS = 5_000_000
"""Below this, the score rises much faster than it does later."""
PRIOR_EXPONENT, PRIOR_LOG_SPAN = 0.03, 6.0
"""The run's own exponent has half the weight once ln(placements) has grown by the span."""
EXPONENT_FACTORS = 0.7, 1.0, 1.3
"""The forecast is an equal mixture over these multiples of the exponent, which is uncertain."""
SOFT_SCORE_OFFSET = 0.25
"""L less the soft score's distance from a perfect score."""
CHECKED_PLACEMENTS = 6e8
"""Forecasts were compared with runs of up to about this many, on the official puzzle."""


class ScoreForecast(msgspec.Struct, frozen=True):
    seconds: int
    """The additional search time."""
    expected: float
    low: int
    high: int
    is_extrapolated: bool = msgspec.field(name="extrapolated")


class WaitForecast(msgspec.Struct, frozen=True):
    score: int
    seconds: int
    """The median wait for a board with at least `score`."""
    is_extrapolated: bool = msgspec.field(name="extrapolated")


class Forecast(msgspec.Struct, frozen=True):
    scores: tuple[ScoreForecast, ...]
    next_seam: WaitForecast


class GrowthModel:
    """`growth` has (placements, soft score) pairs, of which the last has `MIN_PLACEMENTS`."""

    def __init__(self, growth: Sequence[tuple[int, float]], max_score: int) -> None:
        placements, soft_scores = np.array([p for p in growth if p[0] >= MIN_PLACEMENTS]).T
        log_ratios = np.log(placements[-1] / placements)
        log_levels = np.log(max_score - soft_scores + SOFT_SCORE_OFFSET)
        span, decrease = log_ratios[0], log_levels[0] - log_levels[-1]
        weighted_sum = span * decrease + PRIOR_LOG_SPAN**2 * PRIOR_EXPONENT
        exponent = weighted_sum / (span**2 + PRIOR_LOG_SPAN**2)
        # One lucky board raises the latest soft score, so the earlier ones have half the weight.
        log_level = (np.mean(log_levels - exponent * log_ratios) + log_levels[-1]) / 2
        self._level, self._exponents = np.exp(log_level), exponent * np.array(EXPONENT_FACTORS)
        self._max_score, self.placements = max_score, int(placements[-1])

    def predict_score(self, best_score: int, added_placements: float) -> tuple[float, int, int]:
        """Return the mean and the `RANGE_QUANTILES` of the best score after more placements."""
        rates = self._compute_rates(np.arange(best_score + 1, self._max_score + 1))
        probabilities = -np.expm1(-added_placements * rates).mean(0)
        low, high = (best_score + int((probabilities > 1 - q).sum()) for q in RANGE_QUANTILES)
        return best_score + float(probabilities.sum()), low, high

    def predict_placements(self, score: int) -> float:
        """Return the median number of placements until a board has at least `score`."""
        return math.log(2) / float(np.median(self._compute_rates(np.array([score]))))

    def _compute_rates(self, scores: np.ndarray) -> np.ndarray:
        """Return the arrivals per placement, with a row for each exponent."""
        ratios = (self._max_score - scores) / self._level
        rates: np.ndarray = ratios ** (1 / self._exponents[:, None]) / self.placements
        return rates


def compute_forecast(
    growth: Sequence[tuple[int, float]],
    best_score: int,
    max_score: int,
    placements_per_second: float,
    *,
    is_official: bool,
) -> Forecast | None:
    """Return None without enough `growth`, or if only a perfect board would beat `best_score`."""
    if not growth or growth[-1][0] < MIN_PLACEMENTS or placements_per_second <= 0:
        return None
    if max(best_score + 1, growth[-1][1]) >= max_score:
        return None
    model = GrowthModel(growth, max_score)

    def is_extrapolated(added_placements: float) -> bool:
        return not is_official or model.placements + added_placements > CHECKED_PLACEMENTS

    scores = []
    for seconds in HORIZON_SECONDS:
        added = seconds * placements_per_second
        expected, low, high = model.predict_score(best_score, added)
        scores.append(ScoreForecast(seconds, round(expected, 1), low, high, is_extrapolated(added)))
    added = model.predict_placements(best_score + 1)
    seconds = math.ceil(min(added / placements_per_second, MAX_WAIT_SECONDS))
    return Forecast(tuple(scores), WaitForecast(best_score + 1, seconds, is_extrapolated(added)))
