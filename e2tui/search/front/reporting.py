"""The status of a sweep, for the dashboard."""

import numpy as np

from e2tui.puzzle.model import EMPTY
from e2tui.search.front.state import FrontState
from e2tui.search.front.sweep import Sweep
from e2tui.search.local.kernels.gradient import MAX_WEIGHT, WEIGHT_UNIT
from e2tui.search.status import FrontRow, FrontStatus

MAX_SAMPLE_CELLS = 1 << 15
"""Statistics come from an even sample of the replicas, with at most this many cells."""
MAX_BETA = MAX_WEIGHT * WEIGHT_UNIT


def build_front_status(state: FrontState, sweep: Sweep) -> FrontStatus:
    gradient, position = sweep.gradient, sweep.position
    stride = -(-sweep.boards.size // MAX_SAMPLE_CELLS)
    boards = sweep.boards[::stride]
    mismatches = sweep.mismatches[::stride] * gradient.find_solid_seams(position)
    energies, is_molten = mismatches.sum(1), gradient.find_molten_cells(position)
    betas = gradient.compute_betas(gradient.positions, position, state.temperature)
    temperatures = 1 / np.minimum(betas, MAX_BETA)
    # Resampling keeps relatives adjacent, so each replica is compared with a distant one.
    differences = (boards != np.roll(boards, len(boards) // 2, axis=0)).mean(0)
    row_energies = np.bincount(gradient.seam_rows, mismatches.mean(0), gradient.row_count)
    rows = []
    for cells, energy in zip(gradient.grid[: int(position) + 1], row_energies, strict=False):
        solid = cells[gradient.positions[cells] <= position]
        means = temperatures[solid].mean(), energy, differences[solid].mean()
        rows.append(FrontRow(*map(float, means)))
    is_solid = gradient.positions <= position
    return FrontStatus(
        sweep=state.sweep_index + 1,
        position=min(position, gradient.row_count),
        row_count=gradient.row_count,
        is_transposed=bool(sweep.state.orientation & 4),
        is_reversed=bool(gradient.grid[0, 0] > gradient.grid[-1, 0]),
        is_held=state.is_held,
        temperature=float(temperatures[is_solid].max()),
        replica_count=len(sweep.boards),
        diversity=float(differences[is_solid].mean()),
        board=tuple(np.where(is_molten, EMPTY, boards[energies.argmin()]).tolist()),
        cell_temperatures=tuple(np.where(is_molten, 0, temperatures.round(3)).tolist()),
        rows=tuple(rows),
        energies=tuple(energies.tolist()),
    )
