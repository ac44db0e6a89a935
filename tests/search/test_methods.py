import json

import msgspec
import pytest

from e2tui.errors import UserError
from e2tui.io.loading import load_puzzle
from e2tui.search import commands, engine
from e2tui.search.limits import Limits
from e2tui.search.registry import METHODS, ScheduleType, takes_setting


@pytest.mark.parametrize(
    ("method", "rounds", "settings"),
    [
        ("temper", 8, {"moves": 1000}),
        ("build", 1, {"width": 9000}),
        ("hybrid", 3, {}),
        ("restart", 6, {}),
    ],
)
def test_any_thread_count_gives_the_same_search(official, run_search, method, rounds, settings):
    settings = settings | {"limits": Limits(rounds=rounds)}
    one, three = (run_search(official, rounds, method, threads=n, **settings) for n in (1, 3))
    assert one.get_state() == three.get_state()
    assert one.best.board != run_search(official, rounds, method, seed=2, **settings).best.board


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("temper", {"moves": 50, "tune": True, "ghost": True}),
        ("anneal", {"moves": 50}),
        ("anneal", {"moves": 50, "alpha": 0.9, "reheat": True}),
        ("climb", {}),
        ("restart", {}),
    ],
)
def test_a_resumed_search_equals_an_uninterrupted_one(run_search, monkeypatch, method, settings):
    monkeypatch.setattr(engine, "SLICE_SECONDS", 0)  # One step per call of `advance`.
    puzzle, total_rounds, stop_round = load_puzzle("12x12"), 40, 17
    interrupted = run_search(puzzle, 0, method, **settings)
    while interrupted.rounds < stop_round:
        interrupted.advance(None, total_rounds - interrupted.rounds)
    state, threads = interrupted.get_state(), 1 if method == "anneal" else 2
    resumed = run_search(
        puzzle, total_rounds - stop_round, method, threads=threads, state=state, **settings
    )
    expected = run_search(puzzle, total_rounds, method, **settings)
    assert (resumed.rounds, resumed.best) == (total_rounds, expected.best)
    assert resumed.get_state() == expected.get_state()


def test_unreadable_state_is_a_user_error(official, run_search):
    state = json.loads(bytes(run_search(official, 0, "temper").get_state()))
    state["ladder"]["tuning"] = "yes"
    with pytest.raises(UserError, match=r"cannot be read: ladder\.tuning must be true or false"):
        run_search(official, 0, "temper", state=msgspec.Raw(json.dumps(state)))


@pytest.mark.parametrize("method", METHODS)
def test_a_method_reports_exactly_the_counters_that_it_declares(run_search, method):
    settings = {"ghost": True} if takes_setting(method, "ghost") else {}
    status = run_search(load_puzzle("8x8"), 0, method, **settings).get_status()
    assert status.counters.keys() == METHODS[method].statistics.keys()


@pytest.mark.parametrize("name", ["4x4", "5x5", "6x6", "7x7"])
def test_small_puzzles_are_solved(name, run_search):
    assert run_search(load_puzzle(name), 1000, "hybrid").stop_reason == "solved"


def test_beam_boards_enter_the_ladder_and_the_beam_can_be_disabled(official, run_search):
    search = run_search(official, 2, "hybrid")
    assert search.get_status().chains[0].energy < 30
    search.apply_command(commands.ToggleBuilder())
    before, after = search.get_status(), run_search.advance(search, 3).get_status()
    assert (after.placements, after.beam.enabled) == (before.placements, False)
    assert after.moves > before.moves
    search.apply_command(commands.ToggleBuilder())
    assert run_search.advance(search, 1).get_status().placements > before.placements


def test_tempering_has_no_beam_search(official, run_search):
    search = run_search(official, 1, "temper")
    assert search.get_status().beam is None
    assert "does not apply" in search.apply_command(commands.ToggleBuilder())


@pytest.mark.parametrize("schedule", ScheduleType)
def test_cooling_is_spread_over_the_budget(official, run_search, schedule):
    search = run_search(official, 40, "anneal", threads=2, schedule=schedule, hot=0.4, cold=0.15)
    status = search.get_status()
    assert [chain.temperature for chain in status.chains] == pytest.approx([0.15, 0.15])
    assert status.cooling.curve[0] == pytest.approx(0.4)
    assert list(status.cooling.curve) == sorted(status.cooling.curve, reverse=True)
    assert search.best.score >= 480 - min(chain.energy for chain in status.chains)


def test_alpha_multiplies_the_temperature_each_round(official, run_search):
    chain = run_search(official, 10, "anneal", hot=1, alpha=0.9, moves=10).get_status().chains[0]
    assert chain.temperature == pytest.approx(0.9**10)


def test_annealing_returns_the_best_board_seen_not_the_last(official, run_search):
    search = run_search(official, 10, "anneal")
    best = search.best.score
    search.apply_command(commands.ScaleTemperatures(100))
    assert run_search.advance(search, 2).get_status().chains[0].energy > 300
    assert search.best.score == best > 400


def test_a_stall_reheats_and_a_finished_schedule_restarts(official, run_search):
    frozen = {"hot": 0.02, "cold": 0.01, "moves": 2000}
    assert run_search(official, 100, "anneal", reheat=True, **frozen).get_status().cooling.reheats
    finished = run_search(official, 100, "anneal", **frozen)
    assert not finished.get_status().cooling.reheats
    resumed = run_search(official, 0, "anneal", state=finished.get_state(), **frozen)
    assert resumed.get_status().cooling.progress == 0


def test_a_climb_stops_at_a_local_optimum_and_restarts_keep_the_best(official, run_search):
    climb, restarts = run_search(official, 10_000, "climb"), run_search(official, 12, "restart")
    assert climb.stop_reason == "local optimum"
    optima = dict(restarts.get_status().climb.optima)
    assert sum(optima.values()) == 12
    assert climb.best.score in optima
    assert restarts.best.score == max(optima)
