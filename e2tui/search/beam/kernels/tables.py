"""The arrays that the kernels of a stage read and write, and the filter for its options."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.probing import Probes
from e2tui.search.beam.kernels.row import OPTION_SIZE, KernelTables
from e2tui.search.kernels.jit import inline, kernel
from e2tui.search.kernels.pointers import offset
from e2tui.search.kernels.simd import pointer

type DeviceArray = Any
"""An array of the back end's `array_module`."""

MAX_STAGE_LENGTH = 16
"""The most cells in one stage."""


class Population(NamedTuple):
    """The states at the end of a stage, one in each slot."""

    rows: DeviceArray
    values: DeviceArray
    """`EMPTY_SLOT` marks a slot without a state."""
    parent_slots: DeviceArray
    """The slot of each state's ancestor in the previous population."""
    tiles: DeviceArray
    """The tiles that each state placed in the stage, in `MAX_STAGE_LENGTH` columns."""


class StageTables(NamedTuple):
    """The host arrays and scalars behind `KernelTables`, and the stage's steps."""

    steps: NDArray[np.int32]
    options: NDArray[np.int16]
    list_bounds: NDArray[np.int32]
    probes: Probes
    estimates: NDArray[np.int32]
    merits: NDArray[np.int32]
    potentials: NDArray[np.int32]
    potential_stride: int
    terms: NDArray[np.int32]
    count_prototype: Any
    wildcard: int
    row_bytes: int
    penalty: int
    max_mismatches: int


@inline
def get_kernel_tables(tables: StageTables) -> KernelTables:
    return KernelTables(
        pointer(tables.options),
        pointer(tables.list_bounds),
        pointer(tables.estimates),
        pointer(tables.merits),
        pointer(tables.potentials),
        tables.potential_stride,
        pointer(tables.terms),
        len(tables.terms),
        tables.count_prototype,
        tables.wildcard,
        tables.row_bytes,
        tables.penalty,
        tables.max_mismatches,
    )


@kernel
def filter_options(
    options: NDArray[np.int16],
    keys: NDArray[np.int32],
    inventory_row: NDArray[np.uint8],
    output: NDArray[np.int16],
    bounds: NDArray[np.int32],
) -> int:
    """Copy the options that are unused in `inventory_row` to `output`, and return their count."""
    count = start = 0
    for index in range(len(keys)):
        option = offset(pointer(options), index * OPTION_SIZE)
        if rows.is_unused(pointer(inventory_row), option):
            for field in range(OPTION_SIZE):
                output[count, field] = option[field]
            count += 1
        if index + 1 == len(keys) or keys[index + 1] != keys[index]:
            bounds[keys[index], 0] = OPTION_SIZE * start
            bounds[keys[index], 1] = OPTION_SIZE * count
            start = count
    return count


@kernel
def count_tiles(
    colours: NDArray[np.int64],
    tile_weights: NDArray[np.float64],
    constraints: NDArray[np.int64],
    mismatch_weight: float,
    counts: NDArray[np.float32],
    transfers: NDArray[np.float32],
) -> None:
    """Count the tiles under each row of `constraints` by (up, left), (up, right), (left, down).

    The first rows are also counted in `transfers`, by (up, left, right) and (left, up, down).
    A negative constraint asks for grey, zero for any other colour, and the rest for that colour.
    """
    for tile in range(len(colours)):
        up, left, right, down = colours[tile]
        for index in range(len(constraints) if tile_weights[tile] else 0):
            weight = tile_weights[tile]
            for side in range(4):
                colour, required = colours[tile, side], constraints[index, side]
                weight *= (colour == 0) == (required < 0)
                weight *= mismatch_weight if 0 < required != colour else 1.0
            counts[index, 0, up, left] += weight
            counts[index, 1, up, right] += weight
            counts[index, 2, left, down] += weight
            if index < len(transfers):
                transfers[index, 0, up, left, right] += weight
                transfers[index, 1, left, up, down] += weight
