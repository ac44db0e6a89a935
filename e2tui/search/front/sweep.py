"""One sweep: a population of replicas, and a front that crosses the board once."""

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import UserError
from e2tui.puzzle.model import Board
from e2tui.search.beam.fill_order import ORIENTATION_COUNT
from e2tui.search.context import RandomStream, SearchContext, TimeSlice
from e2tui.search.front.gradient import Gradient
from e2tui.search.front.leftovers import SETTLED_ROWS, LeftoverBias
from e2tui.search.front.sampler import GradientSampler, resample_systematically
from e2tui.search.front.state import SweepState
from e2tui.search.local.kernels.gradient import MAX_PENALTY, measure_boards
from e2tui.search.local.replica import SlotLayout

MAX_BETA_STEP = 3.0
"""The most that one resampling charges for a mismatch."""
MAX_CHUNK_CELL_MOVES, MIN_CHUNKS_PER_THREAD = 12_000_000, 4
"""A chunk is the replicas of one kernel call, which should take about 2 ms."""


class Sweep:
    """A round resamples the replicas for the front's new position, and then moves each of them."""

    def __init__(self, context: SearchContext, state: SweepState, index: int, moves: int) -> None:
        self._context, self.state, self._moves = context, state, moves
        self.boards = _decode_boards(context, state)
        self.gradient = Gradient(context.puzzle, state.orientation)
        self._bias = LeftoverBias(self.gradient, context.create_rng(RandomStream.COMPOSE, index))
        self.mismatches = np.zeros((len(self.boards), len(self.gradient.seams)), np.uint8)
        """A flag for each replica and seam."""
        self._counts = np.zeros((len(self.boards), 2 * self._bias.colour_count), np.int32)
        self._set_counter_offsets()
        self._measure_replicas(slice(None))
        self._sampler: GradientSampler | None = None

    @property
    def position(self) -> float:
        return self.gradient.to_position(self.state.progress)

    def load_kernels(self) -> None:
        """Compile or load the moves' kernel, by running it on no replica."""
        self._create_sampler(1.0).move_replicas(self.boards[:0], np.zeros(0, np.uint64))

    def get_board(self, index: int) -> Board:
        return tuple(self.boards[index].tolist())

    def begin_round(self, progress: float, temperature: float) -> None:
        """Move the front to `progress`. Only an advance resamples."""
        state, old_position = self.state, self.position
        state.previous_progress, state.progress = state.progress, progress
        if progress > state.previous_progress:
            self._resample(old_position, temperature)
        fraction = self.position / self.gradient.row_count
        state.penalties = self._bias.compute_penalties(self._counts, fraction).tobytes()
        state.unmoved_count, self._sampler = len(self.boards), None
        self._set_counter_offsets()

    def move_replicas(self, temperature: float, time_slice: TimeSlice) -> int:
        """Continue the round until about the deadline. Return the number of moves proposed."""
        context, state, count = self._context, self.state, len(self.boards)
        sampler = self._sampler = self._sampler or self._create_sampler(temperature)
        rng = context.create_rng(RandomStream.REPLICA, context.rounds)
        streams = rng.integers(2**63, size=count, dtype=np.uint64)
        size = count // (MIN_CHUNKS_PER_THREAD * context.threads)
        size = max(min(size, MAX_CHUNK_CELL_MOVES // (self._moves * context.puzzle.cell_count)), 1)
        starts = iter(range(count - state.unmoved_count, count, size))

        def move_chunks(_: int) -> None:
            for start in starts:
                chunk = slice(start, start + size)
                sampler.move_replicas(self.boards[chunk], streams[chunk])
                self._measure_replicas(chunk)
                if time_slice.is_expired:
                    break

        context.run_parallel(move_chunks, range(min(context.threads, state.unmoved_count)))
        unmoved_before, state.unmoved_count = state.unmoved_count, count - next(starts, count)
        return (unmoved_before - state.unmoved_count) * sampler.moves_per_replica

    def save_state(self) -> None:
        self.state.boards = encode_boards(self.boards)

    def _resample(self, old_position: float, temperature: float) -> None:
        """Weigh each replica by the cooling of its solid seams, and by its change of estimate."""
        context, gradient = self._context, self.gradient
        cooling = gradient.compute_seam_betas(self.position, temperature)
        cooling -= gradient.compute_seam_betas(old_position, temperature)
        # Seams that leave the melt are random, and the next moves equilibrate them.
        cooling = np.minimum(cooling, MAX_BETA_STEP) * gradient.find_solid_seams(old_position)
        estimates = self._bias.compute_estimates(self._counts)
        costs = np.einsum("rs,s", self.mismatches, cooling)
        draw = context.create_rng(RandomStream.SWAP, context.rounds).random()
        parents = resample_systematically(estimates - self.state.estimates - costs, draw)
        self.boards, self.mismatches = self.boards[parents], self.mismatches[parents]
        self._counts, self.state.estimates = self._counts[parents], estimates[parents].tolist()

    def _create_sampler(self, temperature: float) -> GradientSampler:
        gradient, position = self.gradient, self.position
        previous_position = gradient.to_position(self.state.previous_progress)
        layout = SlotLayout(gradient.puzzle, gradient.assign_phases(previous_position, position))
        betas = gradient.compute_seam_betas(position, temperature)
        penalties = np.minimum(np.frombuffer(self.state.penalties, np.uint8), MAX_PENALTY)
        return GradientSampler(layout, gradient.seams, betas, penalties, self._moves)

    def _set_counter_offsets(self) -> None:
        is_settled = ~self.gradient.find_molten_cells(self.position - SETTLED_ROWS)
        self._counter_offsets = self._bias.compute_counter_offsets(is_settled)

    def _measure_replicas(self, chunk: slice) -> None:
        puzzle = self._context.puzzle
        measure_boards(
            puzzle.tile_colours,
            self.gradient.seams,
            self._counter_offsets,
            self.boards[chunk],
            np.empty(4 * puzzle.cell_count, np.uint8),
            self.mismatches[chunk],
            self._counts[chunk],
        )


def encode_boards(boards: NDArray[np.int16]) -> bytes:
    return boards.astype("<i2").tobytes()


def _decode_boards(context: SearchContext, state: SweepState) -> NDArray[np.int16]:
    """Return the replicas of `state`, after checking it: the kernels check no bounds."""
    puzzle, count = context.puzzle, len(state.estimates)
    if not (
        len(state.boards) == 2 * count * puzzle.cell_count > 0
        and 0 <= state.unmoved_count <= count
        and (len(state.penalties) == puzzle.cell_count or not state.unmoved_count)
        and 0 <= state.orientation < ORIENTATION_COUNT
    ):
        raise UserError("the checkpoint's search cannot be read: its population is inconsistent")
    size = 2 * puzzle.cell_count
    for data in {state.boards[start : start + size] for start in range(0, count * size, size)}:
        puzzle.check_board(tuple(np.frombuffer(data, "<i2").tolist()))
    return np.frombuffer(state.boards, "<i2").astype(np.int16).reshape(count, -1)
