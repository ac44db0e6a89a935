"""The `Strategy` interface of a method, and the `SearchContext` that each strategy receives."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from enum import IntEnum
from functools import cached_property
from pkgutil import resolve_name
from typing import Any, NamedTuple

import msgspec
import numpy as np

from e2tui.errors import UserError
from e2tui.puzzle.board_arrays import pack_board
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.beam.job import WorkerPool
from e2tui.search.commands import SearchCommand
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.limits import NO_LIMITS, Limits
from e2tui.search.local.replica import Replica, SlotLayout
from e2tui.search.local.sample_state import TraceSample
from e2tui.search.memory import compute_memory_budget_mb
from e2tui.search.random_fill import fill_randomly
from e2tui.search.registry import METHODS, Settings
from e2tui.search.state import NO_STATE
from e2tui.search.status import Incumbent, PassReport, SearchStatus
from e2tui.system.resources import conserve_address_space
from e2tui.validation import decode_json
lazy from e2tui.search.exact.backtracker import Backtracker

QUENCH_TEMPERATURES = (0.2, 0.16, 0.1)
QUENCH_MOVES_PER_CELL = 12
SHARED_STATE = {"proof": "e2tui.search.exact.state:ProofState"}
"""The checkpoint sections of every method."""


class RandomStream(IntEnum):
    """The purpose of a random stream, which separates the streams of one seed."""

    START, FIT, REPLICA, SWAP, CLIMB, BUILD, COMPOSE, BACKTRACK, INFER = range(9)


class TimeSlice(NamedTuple):
    """The deadline of one slice, and the limits of the run. Times are from `perf_counter`."""

    deadline: float
    end_time: float | None
    end_round: int | None

    @property
    def is_expired(self) -> bool:
        return time.perf_counter() >= self.deadline


class SearchContext:
    """The puzzle, settings, best board, random streams, thread pool and state of one search."""

    def __init__(
        self,
        puzzle: Puzzle,
        settings: Settings,
        seed: int,
        threads: int,
        start: Board | None = None,
        state: msgspec.Raw = NO_STATE,
        limits: Limits = NO_LIMITS,
        beam_pool: WorkerPool | None = None,
    ) -> None:
        self.limits = limits
        """What is left of the run's limits at the start, by which a method may choose a device."""
        self.beam_pool = beam_pool
        """Workers for the beam search in place of this machine's, such as a cluster's."""
        self.puzzle, self.settings, self.seed, self.threads = puzzle, settings, seed, threads
        self.start = start if state == NO_STATE else None
        self.new_incumbents: list[Incumbent] = []
        self.keep_rule: KeepRule | None = None
        self.found_boards: list[FoundBoard] = []
        """Boards for `keep_rule` that the run has not yet taken."""
        self.new_samples: list[TraceSample] = []
        self.pass_report: PassReport | None = None
        self.notices: list[str] = []
        """Messages for the user that the run has not yet taken."""
        conserve_address_space()
        self.memory_mb = compute_memory_budget_mb(settings.memory, threads)
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "search")
        declared_state = {**METHODS[settings.method].state, **SHARED_STATE}
        self._section_types = {key: resolve_name(name) for key, name in declared_state.items()}
        self._sections: dict[str, Any] = dict.fromkeys(declared_state)
        if state != NO_STATE:
            self._sections = self._decode_state(state)
        self.rounds: int = self._sections.pop("rounds", 0)
        self.best: Incumbent = self._sections.pop("best", None) or self._create_first_incumbent()
        puzzle.check_board(self.best.board)

    def _create_first_incumbent(self) -> Incumbent:
        if self.start is not None:
            self.puzzle.check_board(self.start, partial=True)
        board = self.create_start_board(self.create_rng(RandomStream.START))
        source = "random start" if self.start is None else "start board"
        return Incumbent(self.puzzle.compute_score(board), board, source)

    @cached_property
    def slot_layout(self) -> SlotLayout:
        return SlotLayout(self.puzzle)

    @cached_property
    def backtracker(self) -> Backtracker:
        return Backtracker(self)

    @cached_property
    def quench_energy(self) -> int:
        """The energy after a short, cold chain from a random board: this puzzle's energy scale."""
        puzzle, rng = self.puzzle, self.create_rng(RandomStream.FIT)
        board = fill_randomly(puzzle, puzzle.pinned_board, rng)
        replica = Replica(self.slot_layout, board, int(rng.integers(2**63)))
        for temperature in QUENCH_TEMPERATURES:
            replica.run_metropolis_steps(temperature, QUENCH_MOVES_PER_CELL * puzzle.cell_count)
        return replica.energy

    @property
    def best_energy(self) -> int:
        return self.puzzle.max_score - self.best.score

    @property
    def keep_energy(self) -> int:
        """The highest energy of a board that `keep_rule` accepts, or -1 if there is no rule."""
        if self.keep_rule is None:
            return -1
        return self.puzzle.max_score - self.keep_rule.get_min_score(self.best.score)

    def get_state[T: msgspec.Struct](
        self, key: str, state_type: type[T], create: Callable[[], T]
    ) -> T:
        """Return the mutable checkpoint section `key`: the restored one, or else `create()`."""
        assert self._section_types.get(key) is state_type, f"MethodSpec.state must declare {key}"
        if self._sections[key] is None:
            self._sections[key] = create()
        section: T = self._sections[key]
        return section

    def encode_state(self) -> msgspec.Raw:
        state = {"best": self.best, "rounds": self.rounds, **self._sections}
        return msgspec.Raw(msgspec.json.encode(state))

    def _decode_state(self, state: msgspec.Raw) -> dict[str, Any]:
        sections = [(key, each | None, None) for key, each in self._section_types.items()]
        schema = msgspec.defstruct(
            "SearchState", [("best", Incumbent), ("rounds", int, 0), *sections]
        )
        try:
            return msgspec.structs.asdict(decode_json(state, schema))
        except UserError as error:
            raise UserError(f"the checkpoint's search cannot be read: {error}") from error

    def create_rng(self, purpose: RandomStream, *counters: int) -> np.random.Generator:
        """Return a generator derived from the seed and `counters`, so it needs no stored state."""
        return np.random.default_rng([purpose, *counters, self.seed])

    def create_start_board(self, rng: np.random.Generator) -> Board:
        return fill_randomly(self.puzzle, self.start or self.puzzle.pinned_board, rng)

    def submit_board(self, board: Board, source: str) -> bool:
        """Rescore `board` and keep it if it is the best so far. Return whether it is."""
        score = self.puzzle.compute_score(board)
        self.report_board(board, self.puzzle.max_score - score)
        if score <= self.best.score:
            return False
        self.puzzle.check_board(board)
        self.best = Incumbent(score, board, source)
        self.new_incumbents.append(self.best)
        return True

    def report_board(self, board: Board, energy: int) -> None:
        """Offer a complete board to the run's collection, which rescores it."""
        if energy <= self.keep_energy:
            self.found_boards.append(FoundBoard(self.puzzle.max_score - energy, pack_board(board)))

    def report_pass(
        self, *, width: int, score: int | None, placements: int = 0, count: int = 1
    ) -> None:
        """Report that a pass or its equivalent has ended. The reports of one slice are merged."""
        report = PassReport(count, width, placements, score)
        self.pass_report = self.pass_report.merge(report) if self.pass_report else report

    def run_parallel[Job](self, work: Callable[[Job], object], jobs: Iterable[Job]) -> None:
        """Call `work` on each job, using the pool's threads and the calling one."""
        job_list = list(jobs)
        queue = iter(job_list)

        def run_queued_jobs() -> None:
            for job in queue:
                work(job)

        futures = [
            self._pool.submit(run_queued_jobs) for _ in range(min(self.threads, len(job_list)) - 1)
        ]
        run_queued_jobs()
        for future in futures:
            future.result()

    def close(self) -> None:
        self._pool.shutdown()


class Strategy(ABC):
    """A search method. Its persistent state comes from `context.get_state`."""

    stop_reason: str | None = None

    @abstractmethod
    def step(self, time_slice: TimeSlice) -> bool:
        """Work on the current round until about the deadline. Return whether it is complete."""

    def update_status(self, status: SearchStatus) -> SearchStatus:
        """Return `status` with this strategy's fields and counters filled in."""
        return status

    def apply_command(self, command: SearchCommand) -> bool:
        """Apply `command` if this strategy supports it, and return whether it did."""
        return False

    def adopt_board(self, board: Board) -> None:  # noqa: B027
        """Continue from a board that another search found, if this strategy can."""

    def save_state(self) -> None:  # noqa: B027
        """Copy state held elsewhere, such as in arrays, to the `context.get_state` sections."""

    def close(self) -> None:  # noqa: B027
        """Stop any background work."""
