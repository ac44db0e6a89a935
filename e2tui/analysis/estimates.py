"""The estimates that a result reports.

Energies and temperatures are in seams, with Boltzmann's constant 1. Each `_error` field is one
standard error. A value is None if the samples do not determine it.
"""

import msgspec


class RungEstimate(msgspec.Struct, frozen=True):
    temperature: float
    mean_energy: float | None = None
    mean_energy_error: float | None = None
    heat_capacity: float | None = None
    """Var(E) / T² of the whole board."""
    heat_capacity_error: float | None = None
    autocorrelation_time: float | None = None
    """The integrated autocorrelation time of the energy, 1 + 2Σρ, in rounds."""
    effective_samples: float | None = None


class LadderEstimate(msgspec.Struct, frozen=True, kw_only=True):
    samples: int
    """The number of samples of each rung that the estimates use."""
    burn_in: int | None
    """The number of rounds before those samples, or None during the burn-in."""
    thin: int
    round_trips: int
    round_trip_time: float | None
    """The mean duration in rounds of a trip from the coldest rung to the hottest and back."""
    min_round_trip_time: int | None
    max_round_trip_time: int | None
    rejection_rates: tuple[float, ...]
    """The probability that each pair of neighbouring rungs rejects a swap."""
    communication_barrier: float | None
    """Λ of Syed and others: the sum of `rejection_rates`."""
    suggested_rungs: int | None
    is_reliable: bool
    warnings: tuple[str, ...]


class CurvePoint(msgspec.Struct, frozen=True):
    temperature: float
    mean_energy: float
    mean_energy_error: float
    heat_capacity: float
    heat_capacity_error: float
    entropy: float | None
    """ln Z + E / T, in nats."""
    entropy_error: float | None


class ScoreCount(msgspec.Struct, frozen=True):
    """The number of legal boards with one score. It can exceed the range of a float."""

    score: int
    log10_boards: float
    log10_boards_error: float


class LandscapeEstimate(msgspec.Struct, frozen=True, kw_only=True):
    freezing_point: float | None
    """The temperature of the heat capacity's maximum, if that is inside the ladder."""
    freezing_point_error: float | None
    log10_legal_boards: float
    log10_multiplicity: float
    """The number of legal boards that look alike, because of duplicate and symmetric pieces."""
    curve: tuple[CurvePoint, ...]
    scores: tuple[ScoreCount, ...]
    """The density of states, from the highest score that was sampled."""
    warnings: tuple[str, ...]


class Diagnostics(msgspec.Struct, frozen=True):
    rungs: tuple[RungEstimate, ...]
    ladder: LadderEstimate
    landscape: LandscapeEstimate | None = None
