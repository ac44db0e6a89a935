"""Rebuilding the rows of partial boards from their tiles, and evaluating rows from scratch."""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.tables import StageTables, get_kernel_tables
from e2tui.search.kernels.jit import as_int, kernel
from e2tui.search.kernels.pointers import offset
from e2tui.search.kernels.simd import pointer


@kernel
def replay_paths(
    stage_tables: StageTables,
    tile_colours: NDArray[np.uint8],
    paths: NDArray[np.int16],
    prefix_rows: NDArray[np.uint8],
    output: NDArray[np.uint8],
) -> bool:
    """Fill `output`, reusing the rows of the prefix that a path shares with the one before it.

    `tile_colours` is in the fill order's orientation. Return whether every tile was legal.
    """
    tables, row_bytes = get_kernel_tables(stage_tables), stage_tables.row_bytes
    for index in range(len(paths)):
        shared_depth = 0
        while index and shared_depth < paths.shape[1]:
            if paths[index, shared_depth] != paths[index - 1, shared_depth]:
                break
            shared_depth += 1
        for depth in range(shared_depth, paths.shape[1]):
            source = offset(pointer(prefix_rows), depth * row_bytes)
            row, tile = offset(source, row_bytes), as_int(paths[index, depth])
            for position in range(row_bytes):
                row[position] = source[position]
            if not 0 <= tile < len(tile_colours):
                return False
            step = rows.load_step(pointer(stage_tables.steps), depth)
            up = rows.get_required_colour(step, row, as_int(0))
            left = rows.get_required_colour(step, row, as_int(1))
            break_mode = (tile_colours[tile, 0] != up) | (tile_colours[tile, 1] != left) << 1
            start, end = rows.get_list_bounds(tables, as_int(step[rows.KIND]), up, left, break_mode)
            while start < end and tables.options[start + rows.TILE] != tile:
                start += rows.OPTION_SIZE
            option = offset(tables.options, start)
            if start == end or not rows.is_unused(row, option):
                return False
            rows.prepare_parent(tables, step, row)
            rows.replay_option(tables, step, row, option, break_mode)
        for position in range(row_bytes):
            output[index, position] = prefix_rows[paths.shape[1], position]
    return True


@kernel
def evaluate_rows(
    stage_tables: StageTables,
    state_rows: NDArray[np.uint8],
    values: NDArray[np.int32],
    is_dead_end: NDArray[np.bool_],
) -> None:
    """Fill the two outputs, either of which may be empty, for rows at the start of the stage."""
    tables, first = get_kernel_tables(stage_tables), pointer(state_rows)
    for index in range(len(values)):
        values[index] = rows.evaluate_row(tables, offset(first, index * tables.row_bytes))
    for index in range(len(is_dead_end) if len(stage_tables.steps) else 0):
        step = rows.load_step(pointer(stage_tables.steps), as_int(0))
        row = offset(first, index * tables.row_bytes)
        up = rows.get_required_colour(step, row, as_int(0))
        left = rows.get_required_colour(step, row, as_int(1))
        bounds = rows.get_list_bounds(tables, as_int(step[rows.KIND]), up, left, as_int(0))
        is_dead_end[index] = not rows.has_unused(tables, row, bounds)
