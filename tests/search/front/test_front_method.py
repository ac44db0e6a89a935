import base64
import json
import time

import msgspec
import numpy as np
import pytest

from e2tui.errors import UserError
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import EMPTY
from e2tui.search import commands, engine
from e2tui.search.context import SearchContext
from e2tui.search.front import schedule, strategy
from e2tui.search.front.gradient import Gradient
from e2tui.search.front.sampler import GradientSampler
from e2tui.search.local.replica import SlotLayout
from e2tui.search.registry import Settings

FIRST_SWEEP_ROUNDS = 16
QUICK = {"moves": 1500}


def get_front(search):
    return search.get_status().front


def test_sweeps_repeat_and_double_and_beat_plain_annealing(official, run_search):
    search = run_search(official, FIRST_SWEEP_ROUNDS, "front")
    front = get_front(search)
    assert (front.sweep, front.position, front.replica_count) == (1, 16, 8)
    report = search.take_pass_report()
    assert (report.count, report.width, report.score) == (1, 8, 480 - min(front.energies))
    assert report.score <= search.best.score
    front = get_front(run_search.advance(search, 2 * FIRST_SWEEP_ROUNDS))
    assert (front.sweep, front.position, front.replica_count) == (2, 16, 16)
    moves = search.get_status().moves
    annealed = run_search(official, moves // 50_000, "anneal")  # Its moves take ten times as long.
    assert search.best.score >= annealed.best.score + 5


def test_a_search_resumes_exactly_within_a_round(official, run_search, monkeypatch):
    expected = run_search(official, 30, "front", threads=3, **QUICK)
    monkeypatch.setattr(engine, "SLICE_SECONDS", 0)
    interrupted = run_search(official, 22, "front", **QUICK)
    interrupted.advance(None, 8)
    state = interrupted.get_state()
    assert json.loads(bytes(state))["front"]["sweep"]["unmoved_count"] > 0
    resumed = run_search(official, 8, "front", threads=2, state=state, **QUICK)
    assert resumed.get_state() == expected.get_state()


def test_the_last_sweep_is_paced_to_end_with_the_time_limit(official, run_search, monkeypatch):
    """The clock follows the moves, at half the nominal speed."""
    search = run_search(official, FIRST_SWEEP_ROUNDS, "front", **QUICK)
    first_moves = search.get_status().moves

    def get_time():
        return (search._strategy._state.moves - first_moves) / 10e6

    monkeypatch.setattr(time, "perf_counter", get_time)
    monkeypatch.setattr(strategy, "get_active_time", get_time)
    positions = {}
    while get_time() < 0.4:
        search.advance(0.4 - get_time(), None)
        positions[get_time()] = get_front(search).position
    assert (get_front(search).sweep, get_front(search).position) == (2, 16)
    assert max(position for seconds, position in positions.items() if seconds < 0.2) < 15


def test_the_status_shows_a_gradient_and_the_melt(official, run_search):
    front = get_front(run_search(official, 6, "front", replicas=40, hot=0.4, **QUICK))
    temperatures = [row.temperature for row in front.rows]
    assert temperatures == sorted(temperatures)
    assert temperatures[0] < 0.1 < 0.3 < temperatures[-1] <= front.temperature < 0.46
    assert [tile == EMPTY for tile in front.board] == [not t for t in front.cell_temperatures]
    assert 256 - front.board.count(EMPTY) == pytest.approx(16 * front.position, abs=2)
    assert sum(row.energy for row in front.rows) == pytest.approx(np.mean(front.energies))
    assert front.rows[0].diversity < front.rows[-1].diversity
    assert len(front.energies) == front.replica_count == 40


def test_a_held_stretch_melts_and_freezes_again(official, run_search):
    search = run_search(official, 5, "front")
    search.apply_command(commands.ToggleHold())
    held = get_front(run_search.advance(search, 3))
    search.apply_command(commands.ScaleTemperatures(3))
    heated = get_front(run_search.advance(search, 2))
    assert (heated.is_held, heated.position) == (True, held.position)
    assert heated.temperature == pytest.approx(3 * held.temperature)
    assert min(heated.energies) > max(held.energies) + 20
    search.apply_command(commands.ResetTemperatures())
    search.apply_command(commands.MoveFront(-5))
    pulled = get_front(run_search.advance(search, 1))
    assert pulled.position == pytest.approx(held.position - 5)
    assert pulled.board.count(EMPTY) - held.board.count(EMPTY) in (79, 80)
    for _ in range(5):
        search.apply_command(commands.MoveFront(1))
        refrozen = get_front(run_search.advance(search, 2))
    assert refrozen.position == pytest.approx(held.position)
    assert refrozen.temperature == pytest.approx(held.temperature, rel=0.05)
    assert max(refrozen.energies) < min(heated.energies) - 15
    search.apply_command(commands.ToggleHold())
    assert get_front(run_search.advance(search, 1)).position > held.position


@pytest.mark.parametrize(("rows", "expected_position"), [(-100, 0), (100, 16)])
def test_the_front_stays_on_the_board(official, run_search, rows, expected_position):
    search = run_search(official, 3, "front", **QUICK)
    search.apply_command(commands.MoveFront(rows))
    assert get_front(run_search.advance(search, 1)).position == expected_position
    official.check_board(run_search.advance(search, 2).best.board)


@pytest.mark.parametrize("turns", range(4))
def test_a_partial_start_is_continued_from_its_own_side(run_search, turns):
    puzzle, solution = generate_puzzle(12, 12, 4, 12, seed=1)
    is_kept = np.rot90(np.arange(144).reshape(12, 12) < 108, turns).ravel()
    start = tuple(np.where(is_kept, solution, EMPTY).tolist())
    search = run_search(puzzle, 0, "front", start=start)
    assert get_front(search).position == pytest.approx(9)
    board = run_search.advance(search, 12).best.board
    assert np.equal(board, solution).sum() >= 96
    assert search.best.score >= puzzle.max_score - 14


@pytest.mark.parametrize(
    "changes",
    [
        {"boards": ""},
        {"estimates": []},
        {"unmoved_count": 9},
        {"unmoved_count": 1, "penalties": ""},
        {"orientation": 8},
        {"boards": base64.b64encode(b"\x7f" * 2 * 64 * 8).decode()},
    ],
)
def test_an_inconsistent_population_is_a_user_error(run_search, changes):
    puzzle = load_puzzle("8x8")
    state = json.loads(bytes(run_search(puzzle, 1, "front", **QUICK).get_state()))
    state["front"]["sweep"] |= changes
    with pytest.raises(UserError, match=r"inconsistent|does not have"):
        run_search(puzzle, 0, "front", state=msgspec.Raw(json.dumps(state)), **QUICK)


def test_a_population_too_large_for_the_board_is_refused(run_search):
    puzzle, _ = generate_puzzle(32, 32, 5, 30, seed=1)
    with pytest.raises(UserError, match=r"--replicas.*1,?024"):
        run_search(puzzle, 0, "front", replicas=1025)


@pytest.mark.parametrize("name", ["4x4", "5x5"])
def test_small_puzzles_are_solved(run_search, name):
    assert run_search(load_puzzle(name), 200, "front").stop_reason == "solved"


def test_a_timed_sweep_of_a_large_board_has_rounds_for_every_row():
    puzzle, _ = generate_puzzle(64, 64, 14, 70, seed=1)
    context = SearchContext(puzzle, Settings(method="front"), 1, 1)
    size = schedule.choose_sweep_size(context, 0, seconds_left=3)
    assert size.replica_count == 2
    assert size.max_rounds >= 2 * 64
    assert schedule.choose_sweep_size(context, 0, seconds_left=None) == (1, 64)


def test_swaps_keep_a_board_of_many_active_blocks_legal():
    puzzle, solution = generate_puzzle(20, 20, 5, 20, seed=1)
    seams = Gradient(puzzle, 0).seams
    penalties = np.zeros(puzzle.cell_count, np.uint8)
    sampler = GradientSampler(SlotLayout(puzzle), seams, np.zeros(len(seams)), penalties, 4000)
    boards = np.array([solution], np.int16)
    sampler.move_replicas(boards, np.ones(1, np.uint64))
    puzzle.check_board(tuple(boards[0].tolist()))
    assert set(boards[0, 21:39] // 4) & {tile // 4 for tile in solution[300:]}
