"""The weighted histogram analysis method (WHAM), which for discrete energies equals MBAR."""

import numpy as np

from e2tui.analysis.samples import Floats

MAX_ITERATIONS, TOLERANCE = 200, 1e-8
MAX_STEP = 1.0
"""The largest change of a free energy in one Newton step."""


def compute_log_sum(logarithms: Floats) -> Floats:
    """Return the logarithm of the sum of exp(`logarithms`) over the last axis."""
    log_sum: Floats = np.logaddexp.reduce(logarithms, axis=-1)
    return log_sum


def estimate_log_density(
    histograms: Floats, betas: Floats, energies: Floats, free_energies: Floats | None = None
) -> tuple[Floats, Floats]:
    """Return ln g(E) up to a constant, and the free energy −ln Z at each of `betas`.

    `histograms` has a row for each of the sorted `betas`. `free_energies` is an initial guess.
    The log-likelihood is concave in the free energies, so damped Newton steps maximise it.
    """
    sample_counts, energy_counts = histograms.sum(1), histograms.sum(0)
    if free_energies is None:  # Integrate d(−ln Z)/dβ = ⟨E⟩.
        means = histograms @ energies / sample_counts
        free_energies = np.cumulative_sum(
            np.diff(betas) * (means[1:] + means[:-1]) / 2, include_initial=True
        )
    log_factors = np.log(sample_counts) - np.outer(energies, betas)
    for _ in range(MAX_ITERATIONS):
        log_denominators = compute_log_sum(log_factors + free_energies)
        weights = np.exp(log_factors + free_energies - log_denominators[:, None])
        expected_counts = energy_counts @ weights
        if np.abs(expected_counts / sample_counts - 1).max() < TOLERANCE:
            break
        hessian = np.diag(expected_counts) - (weights.T * energy_counts) @ weights
        step = np.linalg.lstsq(hessian, sample_counts - expected_counts, rcond=1e-12)[0]
        free_energies = free_energies + step / max(np.abs(np.diff(step)).max() / MAX_STEP, 1)
    with np.errstate(divide="ignore"):
        return np.log(energy_counts) - log_denominators, free_energies


def compute_thermodynamics(
    log_density: Floats, energies: Floats, temperatures: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the mean energy, the heat capacity and the entropy at each of `temperatures`."""
    log_weights = log_density - energies / temperatures[:, None]
    log_partition = compute_log_sum(log_weights)
    probabilities = np.exp(log_weights - log_partition[:, None])
    means = probabilities @ energies
    variances = (probabilities * (energies - means[:, None]) ** 2).sum(1)
    return means, variances / temperatures**2, log_partition + means / temperatures
