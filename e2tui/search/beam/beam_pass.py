"""One pass of a streaming beam: a bounded population, taken stage by stage to the last cell.

The passes of a beam share a threshold for each layer, the one at which all their children together
fill the layer's quota. So a pass with low values ends early, and one with high values grows.
When it outgrows its memory, it defers a share of its best states to later passes.
"""

import math
import time
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.board_arrays import iterate_chunks, pack_board
from e2tui.puzzle.model import Board
from e2tui.search.beam.ancestry import Ancestry
from e2tui.search.beam.backend import (
    HEADROOM,
    BeamBackend,
    StageRequest,
    StageResult,
    build_root_population,
)
from e2tui.search.beam.deferral import decode_paths, encode_paths, rebuild_rows
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.row import EMPTY_SLOT
from e2tui.search.beam.kernels.tables import DeviceArray, StageTables
from e2tui.search.beam.problem import BeamProblem, Stage
from e2tui.search.beam.state import BeamSummary, DeferredStates
from e2tui.search.beam.summary import NO_PRESSURE
from e2tui.search.keep_rule import FoundBoard, KeepRule

ROOT_NOISE = 0.06
"""The standard deviation of the bonus that makes the first cells of each root pass different."""
SPLIT_RATIO = 1.5
"""A pass defers states when its share of the quota is this many times its nominal width."""
MAX_DEFERRED_COUNT = 2048
"""Only this many of the best states are partitioned. They have most of the later descendants."""
OPTIONS_PER_PLACEMENT = 16
"""Filtering this many options costs as much as one placement."""
BEST_STATE_INTERVAL_SECONDS = 0.05
QUANTILE_SAMPLE_SIZE, INVENTORY_SAMPLE_SIZE = 16384, 128
SUFFIX_CELL_COUNT, CANDIDATES_PER_FINALIST = 12, 8
WIDTH_PER_FINALIST, MAX_FINALIST_COUNT = 1000, 256
FINALIST_MARGIN = 1
"""Local search seldom gains more than two seams, so boards further below the best are left out."""


class PassRequest(msgspec.Struct, frozen=True):
    width: int
    """The nominal width, which a root pass adds to the beam's."""
    noise_seed: int
    max_mismatches: int
    """States with more mismatches are dropped."""
    states: DeferredStates | None = None
    """The states to continue. None makes a root pass, which starts from the empty board."""
    min_finalist_score: int = 0
    keep_rule: KeepRule | None = None


class PassResult(NamedTuple):
    addition: BeamSummary
    """What the pass adds to its beam."""
    final_counts: dict[int, int]
    """The number of complete boards with each score."""
    finalists: list[Board]
    """The best complete boards, best first, but only one of those that differ just at the end."""
    found_boards: list[FoundBoard]
    """All complete boards that the request's `keep_rule` accepts."""


class BeamPass:
    """The result depends only on the arguments, so a pass that was interrupted can be repeated."""

    def __init__(
        self, problem: BeamProblem, backend: BeamBackend, beam: BeamSummary, request: PassRequest
    ) -> None:
        self.problem, self._backend, self._request = problem, backend, request
        self.width = request.width
        """The nominal width of the next stage, which the caller may fit to a time limit."""
        self._earlier_width = beam.width
        self._stage_widths: list[int] = []
        self._earlier_pressures = np.full(problem.depth, beam.log_pressures or NO_PRESSURE)
        self._own_pressures = np.full(problem.depth, NO_PRESSURE)
        self._deferred: list[DeferredStates] = []
        self._placements_at_listing = 0
        self._shares_thresholds = False
        """False in a stage with noise or too narrow to look ahead fully: its values differ."""
        paths = decode_paths(request.states) if request.states else np.zeros((1, 0), np.int16)
        self.stage_index = self._first_stage_index = problem.find_stage_index(paths.shape[1])
        root_rows = rebuild_rows(problem, paths)
        self._ancestry = Ancestry(backend, paths)
        self.population = build_root_population(backend, root_rows)
        self._inventory_union = np.bitwise_or.reduce(root_rows)
        self.placement_count = 0
        self.best_state = paths[0], int(backend.copy_to_host(self._get_mismatches(slice(1)))[0])
        """The path and the mismatches of the best state of a recent stage, or at first of any."""
        self._best_state_time = time.perf_counter()
        self.result: PassResult | None = None

    @property
    def _beam_width(self) -> int:
        return max(self._earlier_width + (0 if self._request.states else self.width), 1)

    def poll_stage(self, deadline: float) -> bool:
        """Work until the stage ends or `time.perf_counter()` passes `deadline`. Return which."""
        result = self._backend.poll_stage(deadline)
        if result is not None:
            self._finish_stage(result)
        return result is not None

    def start_stage(self, max_width: float) -> None:
        """Begin the next stage, in which the pass may grow to at most `max_width`."""
        problem = self.problem
        stage = problem.stages[self.stage_index]
        self._update_option_lists()
        self._stage_widths.append(self.width)
        choose_seam_count = partial(problem.evaluator.choose_seam_count, stage.start, stage.end)
        work = problem.stage_work[self.stage_index]
        # A pass that looks ahead at all goes as far as its beam repays, to share its thresholds.
        looks_ahead = choose_seam_count(self.width * work) > 0
        seam_count = choose_seam_count(self._beam_width * work) if looks_ahead else 0
        is_root = stage.end <= problem.root_depth
        self._shares_thresholds = not is_root and seam_count == choose_seam_count(math.inf)
        quota, pressures = self._beam_width, self._earlier_pressures[stage.start : stage.end]
        if not self._shares_thresholds:
            quota, pressures = self.width, np.full_like(pressures, NO_PRESSURE)
        capacity = max(min(HEADROOM * self.width, max_width), 4)
        self._backend.start_stage(
            StageRequest(
                tables=self._build_tables(stage, is_root, seam_count),
                parents=self.population,
                quotas=stage.get_layer_widths(quota),
                log_pressures=pressures,
                max_counts=stage.get_layer_widths(capacity),
            )
        )

    def _update_option_lists(self) -> None:
        """Rebuild the lists if shorter ones would repay the time."""
        recent_count = self.placement_count - self._placements_at_listing
        if OPTIONS_PER_PLACEMENT * recent_count >= len(self.problem.tables.keys):
            self.problem.option_lists.rebuild(self._inventory_union)
            self._placements_at_listing = self.placement_count

    def _build_tables(self, stage: Stage, is_root: bool, seam_count: int) -> StageTables:
        problem, inventory, noise = self.problem, self.problem.inventory, np.zeros(1)
        if is_root:
            rng = np.random.default_rng(self._request.noise_seed)
            noise = rng.normal(0, ROOT_NOISE, inventory.puzzle.cell_count)
        unused = self.estimate_unused() if seam_count else None
        return problem.build_stage_tables(
            stage, self._request.max_mismatches, unused, noise, seam_count
        )

    def estimate_unused(self) -> NDArray[np.float64]:
        """Return the share of the best states that have each piece left."""
        sample = self.population.rows[self._find_best_slots(INVENTORY_SAMPLE_SIZE)]
        return self.problem.inventory.count_unused(self._backend.copy_to_host(sample))

    def _finish_stage(self, result: StageResult) -> None:
        problem, backend = self.problem, self._backend
        stage = problem.stages[self.stage_index]
        if self.stage_index > self._first_stage_index:
            length = stage.start - problem.stages[self.stage_index - 1].start
            self._ancestry.add_generation(self.population, result.ancestor_slots, length)
        self.population, self._inventory_union = result.children, result.inventory_union
        self.placement_count += int(result.counts.sum())
        self.stage_index += 1
        if self._shares_thresholds:
            self._own_pressures[stage.start : stage.end] = result.log_pressures
        state_count = int(result.counts[-1])
        if not state_count or stage.end == problem.depth:
            self._finish_pass(state_count)
            return
        if time.perf_counter() - self._best_state_time > BEST_STATE_INTERVAL_SECONDS:
            slots = result.children.values.argmax(keepdims=True)
            mismatches = backend.copy_to_host(self._get_mismatches(slots))
            self.best_state = self._trace_paths(slots)[0], int(mismatches[0])
            self._best_state_time = time.perf_counter()
        if self._shares_thresholds and self.stage_index < len(problem.stages) - 1:
            self._defer_excess(stage.end - 1)

    def _trace_paths(self, slots: DeviceArray) -> NDArray[np.int16]:
        stage = self.problem.stages[self.stage_index - 1]
        return self._ancestry.trace_paths(self.population, slots, stage.end - stage.start)

    def _get_mismatches(self, slots: DeviceArray) -> DeviceArray:
        field = self.population.rows.view(np.uint16)[:, rows.MISMATCHES // 2]
        return field[slots].astype(np.int32) + self.problem.inventory.pinned_mismatches

    def _find_best_slots(self, count: int) -> DeviceArray:
        """Return the slots of the `count` best states, best first, without sorting them all."""
        values, xp = self.population.values, self._backend.array_module
        stride = max(len(values) // QUANTILE_SAMPLE_SIZE, 1) | 1
        sample = np.sort(self._backend.copy_to_host(values[::stride]))
        cutoff = sample[-min(2 * count // stride + 8, len(sample))]
        slots = xp.flatnonzero(values >= max(int(cutoff), EMPTY_SLOT + 1))
        return slots[xp.argsort(-values[slots], kind="stable")[:count]]

    def _defer_excess(self, depth: int) -> None:
        own = self._own_pressures[depth]
        share = math.exp(own - np.logaddexp(own, self._earlier_pressures[depth]))
        demanded_width = share * self._beam_width
        if demanded_width < SPLIT_RATIO * self.width:
            return
        slots = self._find_best_slots(MAX_DEFERRED_COUNT)
        kept_share = self.width / demanded_width
        is_deferred = np.diff(np.ceil(np.arange(len(slots) + 1) * kept_share)) == 0
        if is_deferred.any():
            slots = slots[self._backend.array_module.asarray(is_deferred)]
            width = demanded_width - self.width
            self._deferred.append(encode_paths(self._trace_paths(slots), width))
            self.population.values[slots] = EMPTY_SLOT

    def _count_scores(self) -> dict[int, int]:
        xp, max_score = self._backend.array_module, self.problem.inventory.puzzle.max_score
        mismatches = self._get_mismatches(xp.flatnonzero(self.population.values != EMPTY_SLOT))
        counts = self._backend.copy_to_host(xp.bincount(mismatches))
        return {max_score - index: int(counts[index]) for index in np.flatnonzero(counts).tolist()}

    def _list_finalists(self, candidate_count: int) -> list[Board]:
        count = min(self.width // WIDTH_PER_FINALIST + 1, MAX_FINALIST_COUNT)
        slots = self._find_best_slots(min(CANDIDATES_PER_FINALIST * count, candidate_count))
        paths_by_prefix: dict[bytes, NDArray[np.int16]] = {}
        for path in self._trace_paths(slots):
            paths_by_prefix.setdefault(path[:-SUFFIX_CELL_COUNT].tobytes(), path)
        return self.problem.build_boards(np.array([*paths_by_prefix.values()][:count]))

    def _list_found_boards(self, best_score: int) -> list[FoundBoard]:
        rule, problem, xp = self._request.keep_rule, self.problem, self._backend.array_module
        if rule is None or best_score < rule.min_score:
            return []
        slots = xp.flatnonzero(self.population.values != EMPTY_SLOT)
        scores = problem.inventory.puzzle.max_score - self._get_mismatches(slots)
        indices = xp.flatnonzero(scores >= rule.get_min_score(best_score))
        indices = indices[xp.argsort(-scores[indices], kind="stable")[: rule.max_count]]
        paths = self._trace_paths(slots[indices])
        boards = (
            each for chunk in iterate_chunks(paths) for each in problem.build_boards(paths[chunk])
        )
        host_scores = self._backend.copy_to_host(scores[indices]).tolist()
        return list(map(FoundBoard, host_scores, map(pack_board, boards)))

    def _finish_pass(self, state_count: int) -> None:
        counts = self._count_scores() if state_count else {}
        min_score = max(max(counts, default=0) - FINALIST_MARGIN, self._request.min_finalist_score)
        candidate_count = sum(count for score, count in counts.items() if score >= min_score)
        finalists = self._list_finalists(candidate_count) if candidate_count else []
        pressures = np.maximum(self._own_pressures, NO_PRESSURE).tolist()
        weights = self.problem.stage_work[: len(self._stage_widths)]
        mean_width = round(np.average(self._stage_widths, weights=weights))
        addition = BeamSummary(0 if self._request.states else mean_width, pressures, self._deferred)
        found_boards = self._list_found_boards(max(counts, default=-1))
        self.result = PassResult(addition, counts, finalists, found_boards)
