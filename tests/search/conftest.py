import pytest

from e2tui.io.loading import load_puzzle
from e2tui.search.engine import Search
from e2tui.search.limits import NO_LIMITS
from e2tui.search.registry import Settings
from e2tui.search.state import NO_STATE


@pytest.fixture(scope="session")
def official():
    return load_puzzle("official")


@pytest.fixture
def run_search():
    """Return a function that creates a search and advances it by `rounds` rounds."""
    searches = []

    def create_search(
        puzzle,
        rounds,
        method,
        *,
        seed=1,
        threads=1,
        start=None,
        state=NO_STATE,
        limits=NO_LIMITS,
        **settings,
    ):
        settings = Settings(method=method, **settings)
        search = Search(puzzle, settings, seed, threads, start=start, state=state, limits=limits)
        searches.append(search)
        return advance_rounds(searches[-1], rounds)

    def advance_rounds(search, rounds):
        end_round = search.rounds + rounds
        while search.rounds < end_round and not search.stop_reason:
            search.advance(None, end_round - search.rounds)
        return search

    create_search.advance = advance_rounds
    yield create_search
    for each in searches:
        each.close()
