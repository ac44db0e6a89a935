"""The task that counts part of a subtree, and the pool of threads that runs it on this machine."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache

import msgspec

from e2tui.puzzle.board_arrays import TILE_TYPE
from e2tui.puzzle.model import Puzzle
from e2tui.search.exact.state import SearchPlan, Subtree
from e2tui.system.resources import conserve_address_space
lazy from e2tui.search.exact.counting import SubtreeCounter


class CountRequest(msgspec.Struct, frozen=True):
    problem: bytes
    """The result of `encode_problem`."""
    subtree: Subtree
    seconds: float
    max_solutions: int | None
    max_board_bytes: int


class CountReply(msgspec.Struct):
    """What one task found. It depends on no state, so a repeated task changes nothing."""

    remainder: Subtree | None
    solution_count: int = 0
    node_count: int = 0
    boards: bytes = b""
    """The tiles of the first solutions, up to `max_board_bytes`."""


def encode_problem(puzzle: Puzzle, plan: SearchPlan) -> bytes:
    return msgspec.msgpack.encode((puzzle, plan))


@lru_cache(maxsize=2)
def load_counter(problem: bytes) -> SubtreeCounter:
    return SubtreeCounter(*msgspec.msgpack.decode(problem, type=tuple[Puzzle, SearchPlan]))


def run_count_task(message: bytes, is_cancelled: Callable[[], bool] = lambda: False) -> bytes:
    request = msgspec.msgpack.decode(message, type=CountRequest)
    counter, reply, boards = load_counter(request.problem), CountReply(request.subtree), bytearray()
    deadline, limit = time.monotonic() + request.seconds, request.max_solutions
    while reply.remainder is not None and reply.solution_count != limit:
        result = counter.count(reply.remainder, limit and limit - reply.solution_count)
        reply.remainder = result.remainder
        reply.solution_count += len(result.boards)
        reply.node_count += result.node_count
        if len(boards) < request.max_board_bytes:
            boards += result.boards.astype(TILE_TYPE).tobytes()
        if time.monotonic() >= deadline or is_cancelled():
            break
    reply.boards = bytes(boards[: request.max_board_bytes])
    return msgspec.msgpack.encode(reply)


class ThreadWorkerPool:
    """A `BatchPool` with one worker: the threads of this process."""

    def __init__(self, thread_count: int) -> None:
        conserve_address_space()
        self._thread_count, self._executor = thread_count, ThreadPoolExecutor(thread_count, "count")

    def get_workers(self) -> Mapping[str, int]:
        return {"this machine": self._thread_count}

    def submit(self, worker: str, task: Callable[..., bytes], message: bytes) -> Future[bytes]:
        return self._executor.submit(task, message)

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
