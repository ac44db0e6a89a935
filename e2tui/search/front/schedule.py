"""The size of each sweep: ever larger ones, and under a time limit a last one that fills it."""

import math
from typing import NamedTuple

from e2tui.search.context import SearchContext
from e2tui.search.registry import MAX_REPLICAS
from e2tui.validation import check_range

MOVES_PER_COLUMN = 320
FIRST_REPLICA_COUNT, REPLICAS_PER_ROUND_PER_ROW = 8, 8
"""A sweep has this many replicas for each round that it spends on a row."""
MAX_POPULATION_CELLS = 1 << 20
"""This keeps a checkpoint under 3 MB."""
MAX_DOUBLINGS = 30
NOMINAL_MOVES_PER_SECOND = 20e6
"""One thread's speed. It sizes the last sweep's population, and the clock then paces its front."""
NOMINAL_CELL_COUNT = 400
"""On a larger board, the cost of scanning the melt grows with the cells."""
MIN_ROUNDS_PER_ROW = 2
PRELIMINARY_TIME_SHARE = 0.02
"""Under a time limit, sweeps double in size while one takes less than this share of the rest."""
MAX_SLOWDOWN = 4
"""The clock may give a fitted sweep up to this multiple of its nominal rounds."""


class SweepSize(NamedTuple):
    replica_count: int
    max_rounds: float


def get_moves_per_round(context: SearchContext) -> int:
    puzzle = context.puzzle
    return context.settings.moves or MOVES_PER_COLUMN * min(puzzle.width, puzzle.height)


def choose_sweep_size(context: SearchContext, index: int, seconds_left: float | None) -> SweepSize:
    """Without `seconds_left`, the size depends on neither the limits nor the thread count."""
    puzzle, fixed_count = context.puzzle, context.settings.replicas
    row_count = max(puzzle.width, puzzle.height)
    max_count = min(MAX_POPULATION_CELLS // puzzle.cell_count, MAX_REPLICAS)
    check_range("--replicas on a board of this size", fixed_count or 1, 1, max_count)
    scale = 2 ** min(index, MAX_DOUBLINGS)
    relative_speed = min(NOMINAL_CELL_COUNT / puzzle.cell_count, 1)
    first_count = math.ceil(FIRST_REPLICA_COUNT * relative_speed)
    count, rounds = fixed_count or min(first_count * scale, max_count), row_count * scale
    if seconds_left is None:
        return SweepSize(count, rounds)
    speed = NOMINAL_MOVES_PER_SECOND * relative_speed
    move_budget = max(seconds_left, 0) * context.threads * speed
    replica_rounds = move_budget / get_moves_per_round(context)
    if count * rounds < PRELIMINARY_TIME_SHARE * replica_rounds:
        return SweepSize(count, rounds)
    row_budget = replica_rounds / row_count
    balanced_count = min(
        math.sqrt(REPLICAS_PER_ROUND_PER_ROW * row_budget), row_budget / MIN_ROUNDS_PER_ROW
    )
    count = fixed_count or min(max(round(balanced_count), context.threads), max_count)
    return SweepSize(count, max(MAX_SLOWDOWN * replica_rounds / count, row_count))
