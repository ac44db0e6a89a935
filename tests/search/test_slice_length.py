"""Commands wait for the current call into the search, so no call may process every rung's board."""

import json

import pytest

from e2tui.puzzle.generator import generate_puzzle, get_default_colour_counts
from e2tui.search import engine
from e2tui.search.beam.strategy import BeamSearch
from e2tui.search.local.replica import Replica, SlotLayout


@pytest.fixture
def count_calls(monkeypatch):
    def spy_on(owner, name):
        calls, original = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args: calls.append(name) or original(*args))
        return calls

    return spy_on


def test_an_expired_slice_loads_at_most_two_boards(run_search, monkeypatch, count_calls):
    puzzle, solution = generate_puzzle(16, 16, *get_default_colour_counts(16, 16), seed=1)
    take_finalists = BeamSearch.take_finalists
    monkeypatch.setattr(BeamSearch, "take_finalists", lambda beam: 70 * take_finalists(beam))
    monkeypatch.setattr(engine, "SLICE_SECONDS", 0)
    search = run_search(puzzle, 0, "hybrid", rungs=64, moves=1)
    loads, load_counts = count_calls(Replica, "load"), []
    while search.rounds < 5:
        search.advance(None, 5 - search.rounds)
        load_counts.append(len(loads))
        loads.clear()
    assert sum(load_counts) > 70
    assert max(load_counts) <= 2
    search.offer_board(solution, "test")
    assert {chain.board for chain in search.get_status().chains} == {solution}
    assert len(loads) == 1


def test_status_and_state_convert_only_changed_boards(official, run_search, count_calls):
    search = run_search(official, 1, "temper", rungs=64, moves=10)
    boards = [chain.board for chain in search.get_status().chains]
    conversions = count_calls(SlotLayout, "to_board")
    assert [chain.board for chain in search.get_status().chains] == boards
    replicas = json.loads(bytes(search.get_state()))["chains"]["replicas"]
    assert [tuple(replica["board"]) for replica in replicas] == boards
    assert not conversions
