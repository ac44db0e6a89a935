"""On a puzzle small enough to enumerate, energies must follow the Boltzmann distribution."""

import numpy as np
import pytest
from enumeration import PUZZLE, compute_probabilities, enumerate_boards

from e2tui.search.context import SearchContext, TimeSlice
from e2tui.search.local import acceptance_rules
from e2tui.search.local.replica import Replica, SlotLayout
from e2tui.search.local.tempering import ParallelTempering
from e2tui.search.registry import Settings

TEMPERATURES = (0.35, 0.6, 1.2)
TOLERANCE = 0.025


def compute_distance(energies, temperature):
    """Return the total variation distance from the Boltzmann distribution."""
    observed = np.bincount(energies, minlength=PUZZLE.max_score + 1)
    return abs(observed / observed.sum() - compute_probabilities(PUZZLE, temperature)).sum() / 2


def sample_ladder_energies(rounds):
    settings = Settings(method="temper", temperatures=TEMPERATURES, moves=8)
    context = SearchContext(PUZZLE, settings, 1, 1)
    ladder, energies = ParallelTempering(context), []
    for _ in range(rounds):
        context.rounds += ladder.step(TimeSlice(np.inf, None, None))
        energies.append([ladder.ensemble[rung].energy for rung in range(ladder.rung_count)])
    context.close()
    return np.array(energies[100:]).T


@pytest.mark.parametrize("temperature", TEMPERATURES)
def test_a_single_replica_samples_the_distribution(temperature):
    replica, energies = (
        Replica(SlotLayout(PUZZLE), tuple(enumerate_boards(PUZZLE)[0].tolist()), 7),
        [],
    )
    for _ in range(15_000):
        replica.run_metropolis_steps(temperature, 60)
        energies.append(replica.energy)
    assert compute_distance(energies, temperature) < TOLERANCE


def test_every_rung_samples_the_distribution_with_swaps():
    for energies, temperature in zip(sample_ladder_energies(25_000), TEMPERATURES, strict=True):
        assert compute_distance(energies, temperature) < TOLERANCE


def test_a_swap_rule_with_the_wrong_sign_is_detected(monkeypatch):
    original = acceptance_rules.compute_swap_probability
    monkeypatch.setattr(
        acceptance_rules,
        "compute_swap_probability",
        lambda t1, t2, e1, e2: original(t1, t2, e2, e1),
    )
    assert compute_distance(sample_ladder_energies(3000)[0], TEMPERATURES[0]) > 4 * TOLERANCE
