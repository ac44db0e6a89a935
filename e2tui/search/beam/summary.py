"""Arithmetic on the summaries of passes."""

import math

import numpy as np

from e2tui.search.beam.state import BeamSummary

NO_PRESSURE = -1e9
"""The logarithm of a pressure of zero, as a number that JSON can hold."""
SOFT_SCORE_SHARPNESS = 3.5


def merge_summary(total: BeamSummary, addition: BeamSummary) -> None:
    total.width += addition.width
    if addition.log_pressures:
        previous = total.log_pressures or NO_PRESSURE
        total.log_pressures = np.logaddexp(previous, addition.log_pressures).tolist()
    total.deferred = total.deferred + addition.deferred


def add_counts(total: dict[int, int], addition: dict[int, int]) -> None:
    for score, count in addition.items():
        total[score] = total.get(score, 0) + count


def compute_soft_score(final_counts: dict[int, int]) -> float | None:
    """Return ln(Σ exp(3.5 · score)) / 3.5 over the complete boards, or None without any."""
    if not final_counts:
        return None
    best_score = max(final_counts)
    total = sum(
        count * math.exp(SOFT_SCORE_SHARPNESS * (score - best_score))
        for score, count in final_counts.items()
    )
    return best_score + math.log(total) / SOFT_SCORE_SHARPNESS
