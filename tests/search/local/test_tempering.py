import math
from itertools import pairwise

import pytest

from e2tui.errors import UserError
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.model import Puzzle
from e2tui.search import commands
from e2tui.search.exact.proofs import OptimalityProver
from e2tui.search.local import acceptance_rules
from e2tui.search.registry import MAX_TEMPERATURE, MIN_TEMPERATURE, Settings
from e2tui.search.status import LadderHealth


def get_temperatures(search):
    return [chain.temperature for chain in search.get_status().chains]


def test_the_swap_rule():
    assert acceptance_rules.compute_swap_probability(0.2, 0.25, 40, 43) == pytest.approx(
        math.exp(-3)
    )
    assert acceptance_rules.compute_swap_probability(0.2, 0.25, 43, 40) == 1


def test_the_default_ladder_is_geometric_and_swaps_in_the_tens_of_percent(official, run_search):
    search = run_search(official, 150, "temper", moves=2000)
    ratios = [hotter / colder for colder, hotter in pairwise(get_temperatures(search))]
    assert ratios == pytest.approx([ratios[0]] * len(ratios))
    assert 0.15 < get_temperatures(search)[0] < get_temperatures(search)[-1] < 0.26
    ladder = search.get_status().ladder
    assert all(0.1 < rate < 0.9 for rate in ladder.swap_rates)
    assert ladder.health == LadderHealth.HEALTHY
    assert all(0 < chain.acceptance < 1 for chain in search.get_status().chains)


def test_the_ladder_is_fitted_to_the_puzzle(official, run_search):
    small, large = (
        get_temperatures(run_search(p, 0, "temper")) for p in (load_puzzle("8x8"), official)
    )
    assert small[-1] / small[0] > large[-1] / large[0]


@pytest.mark.parametrize("method", ["temper", "hybrid"])
@pytest.mark.parametrize(
    ("factor", "health"), [(0.01, LadderHealth.TOO_CLOSE), (30, LadderHealth.DECOUPLED)]
)
def test_extreme_spacing_gives_the_two_failures(official, run_search, method, factor, health):
    search = run_search(official, 1, method, moves=500)
    search.apply_command(commands.ToggleBuilder())
    search.apply_command(commands.ScaleSpacing(factor))
    assert search.get_status().ladder.health == LadderHealth.MEASURING
    assert run_search.advance(search, 120).get_status().ladder.health == health


def test_a_flat_landscape_is_a_plateau(run_search, monkeypatch):
    monkeypatch.setattr(OptimalityProver, "is_proved", False)  # Otherwise the run ends at once.
    unsolvable = Puzzle("flat", 2, 2, ((0, 0, 1, 2),) * 4)
    assert (
        run_search(unsolvable, 400, "temper", moves=5).get_status().ladder.health
        == LadderHealth.PLATEAU
    )


def test_replicas_make_round_trips(official, run_search):
    ladder = (
        run_search(official, 80, "temper", temperatures=(5, 5.001, 5.002), moves=5)
        .get_status()
        .ladder
    )
    assert 30 <= ladder.round_trips <= 40  # with every swap accepted, one in two rounds


def test_tuning_equalises_an_uneven_ladder(official, run_search):
    search = run_search(
        official, 1400, "temper", temperatures=(1, 1.001, 1.5), moves=100, tune=True
    )
    cold, middle, hot = get_temperatures(search)
    assert (cold, hot) == pytest.approx((1, 1.5))
    assert 1.1 < middle < 1.35


@pytest.mark.parametrize(
    "command",
    [
        commands.ScaleTemperatures(100),
        commands.ScaleTemperatures(0.01),
        commands.ScaleSpacing(100),
        commands.ScaleSpacing(0.01),
        commands.ScaleRung(1, 100),
        commands.ScaleRung(0, 0.01),
        commands.AddRung(3),
        commands.RemoveRung(0),
    ],
)
def test_a_repeated_command_keeps_the_ladder_sorted_and_within_limits(
    official, run_search, command
):
    search = run_search(official, 1, "temper", moves=20, ghost=True)
    for _ in range(70):
        search.apply_command(command)
    ladder = get_temperatures(run_search.advance(search, 2))
    assert 2 <= len(ladder) <= 64
    assert search.get_status().ladder.marked_rung < len(ladder)
    assert all(colder < hotter for colder, hotter in pairwise(ladder))
    assert MIN_TEMPERATURE * 0.999 < ladder[0] < ladder[-1] < MAX_TEMPERATURE * 1.001


def test_a_reheat_decays(official, run_search):
    search = run_search(official, 0, "temper", moves=10)
    before = get_temperatures(search)
    search.apply_command(commands.Reheat())
    assert get_temperatures(search)[0] > 1.4 * before[0]
    assert get_temperatures(run_search.advance(search, 100)) == before


def test_the_ghost_is_as_cold_as_the_first_rung_and_changes_nothing(official, run_search):
    without_ghost, with_ghost = (
        run_search(official, 10, "temper", moves=500, ghost=g) for g in (False, True)
    )
    assert with_ghost.get_status().chains == without_ghost.get_status().chains
    assert with_ghost.get_status().ladder.ghost.temperature == get_temperatures(without_ghost)[0]
    assert without_ghost.get_status().ladder.ghost is None


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cold": 0.3, "hot": 0.2}, "--cold must be below --hot"),
        ({"cold": math.nan}, "--cold must be from"),
        ({"temperatures": (0.3, 0.2)}, "must rise"),
        ({"rungs": 65}, "--rungs must be from 2 to 64"),
        ({"alpha": 0.9}, "--alpha needs --method anneal"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(UserError, match=message):
        Settings(method="temper", **settings)


def test_a_rungs_initial_board_can_be_the_best(official, run_search):
    search = run_search(official, 0, "temper", rungs=40, cold=500, hot=1000, moves=1)
    lowest = min(chain.energy for chain in search.get_status().chains)
    assert run_search.advance(search, 1).best.score >= official.max_score - lowest
