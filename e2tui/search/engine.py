"""`Search`, the common interface to every search method."""

import time
from pkgutil import resolve_name

import msgspec

from e2tui.puzzle.model import EMPTY, Board, Puzzle
from e2tui.search import commands
from e2tui.search.beam.job import WorkerPool
from e2tui.search.context import SearchContext, Strategy, TimeSlice
from e2tui.search.exact.proofs import OptimalityProver
from e2tui.search.keep_rule import FoundBoard, KeepRule
from e2tui.search.limits import NO_LIMITS, Limits
from e2tui.search.local.sample_state import TraceSample
from e2tui.search.registry import MAX_RUNGS, METHODS, MIN_RUNGS, Settings
from e2tui.search.state import NO_STATE
from e2tui.search.status import Incumbent, PassReport, SearchStatus, StopReason

SLICE_SECONDS = 0.02


class Search:
    """A search by any method. The constructor compiles or loads kernels; other calls are short."""

    def __init__(
        self,
        puzzle: Puzzle,
        settings: Settings,
        seed: int,
        threads: int,
        *,
        start: Board | None = None,
        state: msgspec.Raw = NO_STATE,
        limits: Limits = NO_LIMITS,
        beam_pool: WorkerPool | None = None,
    ) -> None:
        self._context = SearchContext(
            puzzle, settings, seed, threads, start, state, limits, beam_pool
        )
        self._method = METHODS[settings.method]
        self._strategy: Strategy = resolve_name(self._method.strategy)(self._context)
        self._prover = OptimalityProver(self._context, self._method.is_optimiser)

    @property
    def best(self) -> Incumbent:
        return self._context.best

    @property
    def rounds(self) -> int:
        return self._context.rounds

    @property
    def stop_reason(self) -> str | None:
        """The reason why the search cannot continue, or `None`."""
        if self._context.best_energy == 0 and self._method.is_optimiser:
            return StopReason.SOLVED
        if EMPTY not in self._context.puzzle.pinned_board:
            return StopReason.ALL_PINNED
        if self._prover.is_proved:
            return StopReason.OPTIMAL
        reason = self._strategy.stop_reason
        return None if reason and self._prover.is_region_pending else reason

    def advance(self, seconds_left: float | None, rounds_left: int | None) -> list[Incumbent]:
        """Search for one slice, and return the new best boards.

        `seconds_left` and `rounds_left` determine the cooling rate and the beam width.
        """
        context, now = self._context, time.perf_counter()
        time_slice = TimeSlice(
            now + (SLICE_SECONDS if seconds_left is None else min(SLICE_SECONDS, seconds_left)),
            None if seconds_left is None else now + seconds_left,
            None if rounds_left is None else self.rounds + rounds_left,
        )
        while not self.stop_reason and self.rounds != time_slice.end_round:
            if self._strategy.stop_reason:
                self._prover.advance_alone(time_slice)
            elif not self._prover.take_turn(time_slice):
                context.rounds += self._strategy.step(time_slice)
            if time_slice.is_expired:
                break
        incumbents, context.new_incumbents = context.new_incumbents, []
        return incumbents

    def set_keep_rule(self, rule: KeepRule) -> None:
        self._context.keep_rule = rule

    def take_boards(self) -> list[FoundBoard]:
        """Return the boards that were found under the keep rule since the last call."""
        boards, self._context.found_boards = self._context.found_boards, []
        return boards

    def take_samples(self) -> list[TraceSample]:
        """Return the samples for the trace that were drawn since the last call."""
        samples, self._context.new_samples = self._context.new_samples, []
        return samples

    def take_pass_report(self) -> PassReport | None:
        """Return the passes that have ended since the last call."""
        report, self._context.pass_report = self._context.pass_report, None
        return report

    def take_notices(self) -> list[str]:
        """Return the messages for the user that were raised since the last call."""
        if self.stop_reason == StopReason.OPTIMAL:
            self._prover.report_proof()
        notices, self._context.notices = self._context.notices, []
        return notices

    def apply_command(self, command: commands.SearchCommand) -> str | None:
        """Apply `command`, or return a message that says why it does not apply."""
        if self._strategy.apply_command(command):
            return None
        is_supported = type(command) in self._method.commands
        if is_supported and isinstance(command, commands.AddRung | commands.RemoveRung):
            return f"A ladder has {MIN_RUNGS} to {MAX_RUNGS} rungs"
        return f"That does not apply to --method {self._context.settings.method}"

    def offer_board(self, board: Board, source: str) -> None:
        """Adopt a board from another search if it is better than the best one here."""
        self._context.puzzle.check_board(board)
        if self._context.submit_board(board, source):
            self._strategy.adopt_board(board)

    def get_status(self) -> SearchStatus:
        return self._strategy.update_status(SearchStatus(self.rounds, moves=0, placements=0))

    def get_state(self) -> msgspec.Raw:
        """Return the JSON from which the constructor restores this search."""
        self._strategy.save_state()
        return self._context.encode_state()

    def close(self) -> None:
        self._strategy.close()
        self._context.close()
