"""The beam search as a search method: it runs the planner's beams on a pool of workers."""

import math
import time

from msgspec.structs import replace

from e2tui.puzzle.model import Board
from e2tui.search import commands
from e2tui.search.beam.backend import HEADROOM
from e2tui.search.beam.beam_pass import FINALIST_MARGIN
from e2tui.search.beam.coordinator import BeamCoordinator
from e2tui.search.beam.cpu_backend import PASS_PLACEMENTS_PER_THREAD
from e2tui.search.beam.cpu_pool import CpuPool
from e2tui.search.beam.devices import should_use_gpu
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.job import BeamJob, JobResult, PassProgress, WorkerPool
from e2tui.search.beam.local_pool import open_local_pool
from e2tui.search.beam.planner import BeamPlanner
from e2tui.search.beam.problem import compute_penalty
from e2tui.search.beam.state import HEURISTIC_VERSION, BeamDefinition, BeamKind, BeamSummary
from e2tui.search.beam.steering import set_penalty_scale
from e2tui.search.beam.summary import add_counts, compute_soft_score
from e2tui.search.context import RandomStream, SearchContext, Strategy, TimeSlice
from e2tui.search.exact.solvers import ExactSolvers
from e2tui.search.state import BeamState
from e2tui.search.status import BeamStatus, DeviceStatus, Incumbent, SearchStatus, SteeringStatus

ROUND_PLACEMENTS = 1_500_000
PASS_OVERHEAD_PLACEMENTS = 30_000
"""What starting a pass counts for in a round, so that rounds of tiny passes stay short."""
DISPLAYED_SHARE = 0.5
"""The mismatch penalty varies along the board. The status has its value at this filled share."""


class BeamSearch(Strategy):
    """A round is a fixed number of placements or, with --width, one beam of that width."""

    def __init__(self, context: SearchContext) -> None:
        self._context = context
        self.state = context.get_state("builder", BeamState, lambda: BeamState(start=context.start))
        # A repeatable pass that a stop interrupted is run again without counting as rounds.
        min_unspent = -int(HEADROOM * PASS_PLACEMENTS_PER_THREAD)
        self.state.unspent_placements = max(self.state.unspent_placements, min_unspent)
        inventory = PieceInventory(context.puzzle)
        self._free_cell_count = len(inventory.free_pieces)
        self.solvers = ExactSolvers(context, inventory, self.state)
        self._planner = BeamPlanner(context, self.state, self.solvers)
        self._finalists: list[Board] = []
        self._seconds_per_width: float | None = None
        self._job_index = 0
        """Counts the jobs since `state.passes` last changed, to give each its own seed."""
        self._coordinator: BeamCoordinator | None = None
        if self._free_cell_count:
            beam = self.state.beam
            if beam is None or beam.heuristic_version != HEURISTIC_VERSION:
                self.state.parked_beam = None
                beam = self._planner.create_beam(0, self._planner.choose_pass_width(None))
            self._coordinator = BeamCoordinator(self._open_pool(beam.definition), beam)

    @property
    def is_busy(self) -> bool:
        return self._coordinator is not None and self._coordinator.is_busy

    @property
    def _placements_in_progress(self) -> int:
        return self._coordinator.pool.placements_in_progress if self._coordinator else 0

    def step(self, time_slice: TimeSlice) -> bool:
        if self._context.settings.width is None:
            return self.work_on_round(time_slice)
        assert self._coordinator is not None
        passes = self.state.passes
        self.work(time_slice, math.inf)
        # A complete beam stays in place while a cluster has no worker, and must count only once.
        return self._coordinator.is_complete and self.state.passes > passes

    def work_on_round(self, time_slice: TimeSlice) -> bool:
        """Return whether a round's work is done. The first round lasts until there is a board."""
        state = self.state
        missing_count = ROUND_PLACEMENTS - state.unspent_placements - self._placements_in_progress
        if missing_count > 0 or not state.passes:
            placements, passes = state.placements, state.passes
            self.work(time_slice, missing_count)
            overhead = PASS_OVERHEAD_PLACEMENTS * (state.passes - passes)
            state.unspent_placements += state.placements - placements + overhead
            return False
        state.unspent_placements -= ROUND_PLACEMENTS
        return True

    def work(self, time_slice: TimeSlice, max_placements: float, time_share: float = 1.0) -> None:
        """Work on the beam, which has `time_share` of the time left.

        The exact solvers stop at `max_placements`; the beam stops at the end of a stage.
        """
        coordinator, state, self._finalists = self._coordinator, self.state, []
        assert coordinator is not None
        seconds_left = None
        is_repeatable = (
            time_slice.end_round is not None and self._context.settings.width is not None
        )
        if time_slice.end_time is not None and not is_repeatable:
            seconds_left = (time_slice.end_time - time.perf_counter()) * time_share
        has_time = seconds_left is None or seconds_left > 0 or not state.passes
        if has_time and coordinator.pool.list_idle_workers():
            self._submit_jobs(coordinator, time_slice, seconds_left)
        deadline = time_slice.deadline
        if self.solvers.current:
            state.placements += self.solvers.advance(deadline, max_placements)
            deadline = 0
        for result in coordinator.collect_results(deadline, seconds_left):
            self._add_result(result)

    def apply_command(self, command: commands.SearchCommand) -> bool:
        if (coordinator := self._coordinator) is None:
            return False
        match command:
            case commands.ScaleTemperatures(factor):
                scale = coordinator.beam.definition.penalty_scale / factor
            case commands.ResetTemperatures():
                scale = 1.0
            case _:
                return False
        set_penalty_scale(self.state, coordinator, scale)
        return True

    def take_finalists(self) -> list[Board]:
        """Return the best boards of the last `work`, if they are near the best before them."""
        finalists, self._finalists = self._finalists, []
        return finalists

    def update_status(self, status: SearchStatus) -> SearchStatus:
        state, best, coordinator = self.state, self.state.best, self._coordinator
        solver = self.solvers.current if not self.is_busy else None
        progress = coordinator.pool.get_progress() if coordinator else None
        if solver:
            progress = PassProgress(solver.progress, solver.board, 0)
        elif progress is None and best:
            progress = PassProgress(0.0, best.board, self._planner.best_mismatches)
        elif progress is None:
            progress = PassProgress(0.0, self._context.puzzle.pinned_board, 0)
        definition = coordinator.beam.definition if coordinator else None
        beam = BeamStatus(
            enabled=state.enabled,
            passes=state.passes,
            width=coordinator.effective_width if coordinator else 0,
            progress=progress.fraction,
            board=progress.board,
            mismatches=progress.mismatches,
            best_score=best.score if best else None,
            exact_solver=solver.name if solver else None,
            soft_score=compute_soft_score(state.final_counts),
            device=coordinator.pool.get_device_status() if coordinator else DeviceStatus(),
            penalty=compute_penalty(definition, DISPLAYED_SHARE) if definition else None,
            steering=self._get_steering_status(),
            growth=self._get_growth(),
        )
        return replace(
            status,
            placements=state.placements + self._placements_in_progress,
            beam=beam,
            counters=status.counters | {"passes": beam.passes, "builder_width": beam.width},
        )

    def save_state(self) -> None:
        if self._coordinator is not None:
            self.state.beam = self._coordinator.get_saved_beam()

    def close(self) -> None:
        if self._coordinator is not None:
            self._coordinator.pool.close()

    def _get_growth(self) -> tuple[tuple[int, float], ...]:
        """Only the tuned beam that widens without end grows by a known law."""
        state, beam = self.state, self._coordinator.beam if self._coordinator else None
        is_widening = beam and beam.kind == BeamKind.FULL and beam.target_width is None
        soft_score = compute_soft_score(state.final_counts)
        if not (is_widening and state.enabled) or state.parked_beam or soft_score is None:
            return ()
        return *state.growth, (state.placements, soft_score)

    def _get_steering_status(self) -> SteeringStatus | None:
        coordinator = self._coordinator
        if coordinator is None or self.state.parked_beam is None:
            return None
        counts, scale = coordinator.final_counts, coordinator.beam.definition.penalty_scale
        return SteeringStatus(scale, max(counts, default=None), compute_soft_score(counts))

    def _open_pool(self, definition: BeamDefinition) -> WorkerPool:
        context, device, limits = self._context, self._context.settings.device, self._context.limits
        if context.beam_pool is not None:
            return context.beam_pool
        return open_local_pool(
            context.puzzle,
            definition,
            context.notices.append,
            device=device if should_use_gpu(context.puzzle, device, limits) else "cpu",
            thread_count=context.threads,
            memory_mb=context.memory_mb,
            requested_mb=context.settings.memory,
        )

    def _submit_jobs(
        self, coordinator: BeamCoordinator, time_slice: TimeSlice, seconds_left: float | None
    ) -> None:
        context, planner, beam = self._context, self._planner, coordinator.beam
        affordable_width: float | None = math.inf
        if seconds_left is not None:
            affordable_width = self._seconds_per_width and seconds_left / self._seconds_per_width
        pass_width = planner.choose_pass_width(affordable_width)
        next_width = min(pass_width, affordable_width or math.inf, self._get_cpu_pass_width())
        if coordinator.is_complete or planner.is_obsolete(beam, next_width):
            beam = planner.create_beam(
                beam.summary.width, next_width, beam.definition.penalty_scale
            )
            coordinator.replace_beam(beam)
        max_mismatches = planner.get_max_mismatches(next_width)
        if steering := self._get_steering_status():
            max_width, allowed = planner.get_steered_limits(beam, steering.best_score)
            pass_width, max_mismatches = min(pass_width, max_width), max(max_mismatches, allowed)
        if not beam.summary.deferred:
            self._allocate_solver_work(
                min(next_width, beam.target_width or math.inf), affordable_width
            )
        # The exact solvers and the CPU's beam take turns. Other workers carry on meanwhile.
        if self.solvers.current and isinstance(coordinator.pool, CpuPool):
            return

        def build_job(summary: BeamSummary, max_added_width: int | None) -> BeamJob:
            self._job_index += 1
            rng = context.create_rng(RandomStream.BUILD, self.state.passes, self._job_index)
            return BeamJob(
                definition=beam.definition,
                summary=summary,
                pass_width=pass_width,
                max_added_width=max_added_width,
                max_mismatches=max_mismatches,
                min_finalist_score=self.state.best.score - FINALIST_MARGIN
                if self.state.best
                else 0,
                seed=int(rng.integers(2**63)),
                is_repeatable=time_slice.end_round is not None,
                seconds=coordinator.pool.job_seconds,
                seconds_left=seconds_left,
                keep_rule=context.keep_rule,
            )

        coordinator.submit_jobs(build_job)

    def _get_cpu_pass_width(self) -> float:
        return PASS_PLACEMENTS_PER_THREAD / self._free_cell_count

    def _allocate_solver_work(self, next_width: float, affordable_width: float | None) -> None:
        is_bounded = affordable_width is not None and affordable_width < math.inf
        expected_width = affordable_width if affordable_width and is_bounded else next_width
        self.solvers.allocate_work(
            next_width * self._free_cell_count, expected_width * self._free_cell_count
        )

    def _add_result(self, result: JobResult) -> None:
        state, puzzle = self.state, self._context.puzzle
        state.placements += result.placement_count
        if not result.pass_count:  # The job was cancelled in its first pass.
            return
        state.passes, self._job_index = state.passes + result.pass_count, 0
        state.width = max(state.width, result.pass_width)
        add_counts(state.final_counts, result.final_counts)
        if not state.growth or state.placements >= 2 * state.growth[-1][0]:
            state.growth += self._get_growth()[-1:]
        self._context.report_pass(
            width=result.pass_width,
            score=max(result.final_counts, default=None),
            placements=result.placement_count,
            count=result.pass_count,
        )
        self._context.found_boards += result.found_boards
        assert self._coordinator is not None
        if self._coordinator.beam.kind == BeamKind.HINT:
            self.solvers.finish_inference()
        else:  # Filling a few gaps says nothing about the speed.
            self._seconds_per_width = result.seconds_per_width
        if not result.finalists:
            return
        board = result.finalists[0]
        puzzle.check_board(board)
        score, best_score = puzzle.compute_score(board), state.best.score if state.best else -1
        self._finalists += result.finalists
        if score > best_score:
            source = f"builder, width {self._coordinator.effective_width:,}"
            state.best = Incumbent(score, board, source)
            self._context.submit_board(board, source)
