"""A linear scan for the boards within a Hamming distance of a target."""

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import kernel
from e2tui.search.kernels.simd import (
    LANES,
    above,
    equal,
    lane_bits,
    load_lanes,
    pointer,
    splat8,
    splat32,
    where,
    widen,
)


@kernel
def scan_blocks(
    blocks: NDArray[np.uint8], targets: NDArray[np.uint8], radius: int, masks: NDArray[np.int64]
) -> None:
    """Set `masks[target, block]` to the lanes of the boards within `radius` of that target.

    `blocks` has the shape (block, cell, lane), with a board in each lane. A block stays in the
    cache for all `targets`, and is abandoned once all of its boards differ in too many cells.
    """
    data, target_data, cell_count = pointer(blocks), pointer(targets), blocks.shape[1]
    cells_per_test = min(radius + radius // 8 + 1, 255)
    for block in range(len(blocks)):
        for target in range(len(targets)):
            differences, near_lanes, start = splat32(0), -1, 0
            while near_lanes and start < cell_count:
                stop, counts = min(start + cells_per_test, cell_count), splat8(0)
                for cell in range(start, stop):
                    tiles = load_lanes(data, (block * cell_count + cell) * LANES)
                    expected = splat8(np.int64(target_data[target * cell_count + cell]))
                    counts = counts + where(equal(tiles, expected), splat8(1), splat8(0))
                differences = differences + splat32(stop - start) - widen(counts)
                near_lanes, start = ~lane_bits(above(differences, splat32(radius))), stop
            masks[target, block] = near_lanes
