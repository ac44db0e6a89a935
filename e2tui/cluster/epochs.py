"""One epoch of an island on a worker: it takes a search's state and returns the later state."""

import threading
from collections.abc import Callable

import msgspec

from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.commands import SearchCommand
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.registry import Settings
from e2tui.search.status import Incumbent, SearchStatus
from e2tui.system.clock import exclude_suspensions, get_active_time
lazy from e2tui.search.engine import Search

MIN_EPOCH_SECONDS, CACHE_TIMEOUT_SECONDS = 0.1, 30
MIGRANT_SOURCE = "migrant"


class EpochRequest(msgspec.Struct, frozen=True, kw_only=True):
    previous_id: str | None
    """The `epoch_id` of the epoch that returned `state`."""
    epoch_id: str
    puzzle: Puzzle
    settings: Settings
    seed: int
    threads: int
    start: Board | None
    state: msgspec.Raw
    migrant: Board | None
    commands: list[SearchCommand]
    seconds: float
    seconds_left: float | None
    rounds_left: int | None
    keep_rule: KeepRule | None = None


class EpochResult(msgspec.Struct, frozen=True):
    state: msgspec.Raw
    best: Incumbent
    rounds: int
    """The number of rounds completed in this epoch."""
    stop_reason: str | None
    notices: list[str]
    status: SearchStatus
    found_boards: list[FoundBoard] = []


# An unfinished beam pass is too large to send, so a worker caches each search until its next
# epoch. Any other worker can run that epoch from the state alone, and repeats the pass.
_cached_searches: dict[str, tuple[Search, threading.Timer]] = {}


def run_epoch(message: bytes, is_cancelled: Callable[[], bool]) -> bytes:
    with exclude_suspensions():
        return _search_epoch(message, is_cancelled)


def _search_epoch(message: bytes, is_cancelled: Callable[[], bool]) -> bytes:
    epoch = msgspec.json.decode(message, type=EpochRequest)
    start_time = get_active_time()
    search = _restore_search(epoch)
    notices = [notice for command in epoch.commands if (notice := search.apply_command(command))]
    if epoch.migrant is not None:
        search.offer_board(epoch.migrant, MIGRANT_SOURCE)
    if epoch.keep_rule:
        search.set_keep_rule(epoch.keep_rule)
    first_round, initial_score = search.rounds, search.best.score
    while not (search.stop_reason or is_cancelled()):
        elapsed, rounds = get_active_time() - start_time, search.rounds - first_round
        seconds_left = None if epoch.seconds_left is None else epoch.seconds_left - elapsed
        rounds_left = None if epoch.rounds_left is None else epoch.rounds_left - rounds
        # A new best board is returned at once, so that a worker's failure cannot lose it.
        is_improved = search.best.score > initial_score
        duration = min(MIN_EPOCH_SECONDS, epoch.seconds) if is_improved else epoch.seconds
        is_out_of_time = seconds_left is not None and seconds_left <= 0
        if elapsed >= duration or rounds_left == 0 or is_out_of_time:
            break
        search.advance(seconds_left, rounds_left)
    state, status, rounds = search.get_state(), search.get_status(), search.rounds - first_round
    notices += search.take_notices()
    boards = epoch.keep_rule.select_boards(search.take_boards()) if epoch.keep_rule else []
    result = EpochResult(state, search.best, rounds, search.stop_reason, notices, status, boards)
    _cache_search(epoch.epoch_id, search)
    return msgspec.json.encode(result)


def _restore_search(epoch: EpochRequest) -> Search:
    if cached := _cached_searches.pop(epoch.previous_id or "", None):
        cached[1].cancel()
        return cached[0]
    puzzle, settings = epoch.puzzle, epoch.settings
    return Search(puzzle, settings, epoch.seed, epoch.threads, start=epoch.start, state=epoch.state)


def _cache_search(epoch_id: str, search: Search) -> None:
    timer = threading.Timer(CACHE_TIMEOUT_SECONDS, _evict_search, [epoch_id])
    timer.daemon = True
    _cached_searches[epoch_id] = search, timer
    timer.start()


def _evict_search(epoch_id: str) -> None:
    if cached := _cached_searches.pop(epoch_id, None):
        cached[0].close()
