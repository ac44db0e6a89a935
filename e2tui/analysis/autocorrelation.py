"""The standard error of the mean of a correlated time series."""

import numpy as np
from numpy.typing import NDArray
lazy from emcee import autocorr

from e2tui.analysis.samples import Floats

MIN_SERIES_LENGTH = 8
GROUP_COUNT = 32


def estimate_long_run_variance(series: Floats) -> float:
    """Return n times the variance of the mean of n consecutive values, for large n.

    Sokal's window, from emcee, closes early on a fast decay with a slow tail, which swaps
    produce. The means of `GROUP_COUNT` groups see that tail, so the larger estimate is returned.
    """
    if np.ptp(series) == 0:
        return 0.0
    windowed = series.var(ddof=1) * autocorr.integrated_time(series, tol=0)[0]
    group_size = max(len(series) // GROUP_COUNT, 1)
    group_means = series[len(series) % group_size :].reshape(-1, group_size).mean(1)
    return float(max(windowed, group_size * group_means.var(ddof=1)))


def estimate_effective_samples(series: NDArray[np.int64]) -> float:
    long_run_variance = estimate_long_run_variance(series.astype(float))
    return len(series) * (float(series.var()) / long_run_variance if long_run_variance else 1.0)


def compute_drift(series: Floats) -> float:
    """Return the difference between the means of the two halves, in standard errors.

    The error comes from the second half alone, since a transient would inflate the first's.
    """
    length = len(series) // 2
    first, second = series[:length], series[-length:]
    variance = estimate_long_run_variance(second) or series.var()
    return (
        float(abs(first.mean() - second.mean()) / np.sqrt(2 * variance / length))
        if variance
        else 0.0
    )
