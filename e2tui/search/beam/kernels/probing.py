"""Finding the options whose piece is unused on the CPU, a group of eight at a time."""

from typing import NamedTuple

import numpy as np

from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.row import OPTION_SHIFT, OPTION_SIZE
from e2tui.search.kernels.jit import Pointer, inline, routine
from e2tui.search.kernels.simd import (
    GROUP_LANES,
    bit_count,
    gather,
    is_zero,
    lane_bits,
    load_group,
    permute,
    pointer,
    splat_group,
    store,
    widen_group,
)

GROUP_SIZE = GROUP_LANES * OPTION_SIZE
GROUP_MASK_SHIFT = 64 - GROUP_LANES
"""A group is its first option as a child, with the mask of its unused options in the top bits."""
_IS_CLEAR = ~np.arange(1 << GROUP_LANES)[:, None] >> np.arange(GROUP_LANES) & 1
_SET_BIT_OFFSETS = (OPTION_SIZE * np.argsort(_IS_CLEAR, kind="stable")).astype(np.uint8)
"""For each mask, the offsets of the options in a group, with those of its set bits first."""


class Probes(NamedTuple):
    """Where a row counts each option's piece. `words` and `masks` are arrays outside kernels."""

    words: Pointer
    """The index of the 32-bit word that holds the counter, from `first_byte`."""
    masks: Pointer
    first_byte: int
    word_count: int


@inline
def find_unused(probes: Probes, row: Pointer, start: int, end: int) -> int:
    """Return the mask of the unused options in the group at offset `start`, up to `end`."""
    counters = rows.get_int32_field(row, probes.first_byte)
    indices = load_group(probes.words, start >> OPTION_SHIFT)
    is_small = probes.word_count <= GROUP_LANES
    words = permute(counters, indices) if is_small else gather(counters, indices)
    is_used = is_zero(words & load_group(probes.masks, start >> OPTION_SHIFT))
    mask: int = ~lane_bits(is_used) & (1 << min(end - start >> OPTION_SHIFT, GROUP_LANES)) - 1
    return mask


@routine
def unpack_groups(groups: Pointer, group_count: int, candidates: Pointer) -> int:
    """Write a child for each unused option of the groups, and return their count."""
    count = 0
    for index in range(group_count):
        mask = groups[index] >> GROUP_MASK_SHIFT & (1 << GROUP_LANES) - 1
        offsets = widen_group(load_group(pointer(_SET_BIT_OFFSETS), GROUP_LANES * mask))
        store(candidates, count, offsets + splat_group(groups[index] & (1 << GROUP_MASK_SHIFT) - 1))
        count += bit_count(mask)
    return count
