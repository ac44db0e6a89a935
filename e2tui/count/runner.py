"""Hands a count's subtrees to a pool of workers, and adds up each reply exactly once."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

import msgspec

from e2tui.batch.pool import BatchPool
from e2tui.count import tasks
from e2tui.count.directory import VERSION, CountCheckpoint, CountDirectory, compute_puzzle_id
from e2tui.errors import UserError
from e2tui.puzzle.model import Puzzle
from e2tui.search.exact.state import Subtree
from e2tui.search.status import StopReason
from e2tui.system.clock import exclude_suspensions, get_active_time
lazy from e2tui.search.exact.counting import plan_count

COMPLETE, LIMIT_REACHED = "complete", "limit"
POLL_INTERVAL_SECONDS, SAVE_INTERVAL_SECONDS = 0.05, 2.0
LOCAL_TASK_SECONDS, CLUSTER_TASK_SECONDS = 0.1, 1.0
MIN_MEASURED_SECONDS = 0.5
TASKS_PER_THREAD = 2
"""A thread's next task is already queued when it ends one."""


class CountRunner:
    """A subtree leaves the checkpoint only together with adding its reply to the totals.

    So a lost worker, a repeated task or a killed process costs time, and never changes the count.
    """

    def __init__(self, puzzle: Puzzle, directory: CountDirectory, limit: int | None) -> None:
        """Resume from the locked `directory`, or plan a count. This compiles the kernels."""
        self._directory, self._limit = directory, limit
        self.state = directory.load() or CountCheckpoint(
            VERSION, compute_puzzle_id(puzzle), *plan_count(puzzle)
        )
        self._problem = tasks.encode_problem(puzzle, self.state.plan)
        self._running: dict[Future[bytes], tuple[str, Subtree]] = {}
        self._stop_request: str | None = None
        self._initial_seconds, self._initial_nodes = self.state.seconds, self.state.node_count

    @property
    def is_complete(self) -> bool:
        return not (self.state.pending or self._running)

    @property
    def fraction(self) -> float:
        return min(self.state.node_count * 10**-self.state.plan.log10_nodes, 0.99)

    def estimate_log10_seconds_left(self) -> float | None:
        """Return None until the speed is known."""
        node_count = self.state.node_count - self._initial_nodes
        seconds = self.state.seconds - self._initial_seconds
        if not node_count or seconds < MIN_MEASURED_SECONDS:
            return None
        log10_nodes_left = self.state.plan.log10_nodes + math.log10(1 - self.fraction)
        return log10_nodes_left - math.log10(node_count / seconds)

    def stop(self, reason: str) -> None:
        """Stop at the next poll. This is safe in a signal handler."""
        self._stop_request = self._stop_request or reason

    def run(
        self,
        pool: BatchPool,
        max_seconds: float | None,
        on_progress: Callable[[], None],
        notify: Callable[[str], None],
    ) -> str:
        """Count until done or stopped, save, and return the reason for stopping."""
        is_local = isinstance(pool, tasks.ThreadWorkerPool)
        if is_local and not self.is_complete:
            tasks.load_counter(self._problem)
        task_seconds = LOCAL_TASK_SECONDS if is_local else CLUSTER_TASK_SECONDS
        with exclude_suspensions():
            start_time = save_time = get_active_time()
            while not (reason := self._get_stop_reason(max_seconds)):
                try:
                    self._submit_tasks(pool, task_seconds)
                except UserError as error:
                    notify(str(error))
                    self.stop(StopReason.CLUSTER_LOST)
                self._collect_replies()
                now = get_active_time()
                self.state.seconds = self._initial_seconds + now - start_time
                if now >= save_time:
                    self._save_checkpoint()
                    save_time = now + SAVE_INTERVAL_SECONDS
                on_progress()
        self._save_checkpoint()
        return reason

    def _get_stop_reason(self, max_seconds: float | None) -> str | None:
        if self.is_complete:
            return COMPLETE
        if self._limit is not None and self.state.solution_count >= self._limit:
            return LIMIT_REACHED
        if max_seconds is not None and self.state.seconds - self._initial_seconds >= max_seconds:
            return StopReason.SECONDS
        return self._stop_request

    def _save_checkpoint(self) -> None:
        pending = self.state.pending + [subtree for _, subtree in self._running.values()]
        self._directory.save(msgspec.structs.replace(self.state, pending=pending))

    def _submit_tasks(self, pool: BatchPool, task_seconds: float) -> None:
        pending, loads = self.state.pending, Counter(name for name, _ in self._running.values())
        slots = sorted(
            (index / threads, worker)
            for worker, threads in pool.get_workers().items()
            for index in range(loads[worker], TASKS_PER_THREAD * threads)
        )
        while len(pending) < len(slots) and (divisible := [s for s in pending if s.can_split]):
            pending.remove(shallowest := min(divisible, key=lambda each: each.fixed_length))
            pending += shallowest.split()
        # While threads lack work, tasks return at once so that their subtrees can be split.
        seconds = task_seconds if len(pending) >= len(slots) else 0.0
        max_solutions = self._limit and self._limit - self.state.solution_count
        for _, worker in slots[: len(pending)]:
            subtree = pending.pop()
            request = tasks.CountRequest(
                self._problem, subtree, seconds, max_solutions, self._directory.free_bytes
            )
            future = pool.submit(worker, tasks.run_count_task, msgspec.msgpack.encode(request))
            self._running[future] = worker, subtree

    def _collect_replies(self) -> None:
        if not self._running:
            time.sleep(POLL_INTERVAL_SECONDS)
        state = self.state
        for future in wait(self._running, POLL_INTERVAL_SECONDS, FIRST_COMPLETED).done:
            _, subtree = self._running.pop(future)
            if isinstance(future.exception(), BrokenExecutor):
                state.pending.append(subtree)
                continue
            reply = msgspec.msgpack.decode(future.result(), type=tasks.CountReply)
            if self._limit and state.solution_count + reply.solution_count > self._limit:
                state.pending.append(subtree)  # It runs again with what is left of the limit.
                continue
            state.solution_count += reply.solution_count
            state.node_count += reply.node_count
            state.pending += [reply.remainder] if reply.remainder else []
            self._directory.add_boards(reply.boards)
