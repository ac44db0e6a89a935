"""The tables of the kernel's fast path, where one lookup by two colours gives the candidates.

It needs a budget of 0 and rows of one vector, which holds about 80 pieces. It serves the cells that
have at most two placed neighbours, and their candidates in one word.
"""

import numpy as np

from e2tui.search.exact.kernels import backtracking
from e2tui.search.exact.kernels.backtracking import TreeTables
from e2tui.search.kernels.simd import LANES


def add_pair_tables(tables: TreeTables) -> TreeTables:
    """Return `tables` with the fast path enabled at each step that allows it."""
    if len(tables.root_row) > LANES or tables.max_mismatches:
        return tables
    steps, colour_count = tables.steps.copy(), tables.colour_masks.shape[1]
    keys = np.zeros((len(steps), len(tables.colours), backtracking.KEY_SIZE), np.uint16)
    pair_masks = np.zeros((len(steps), colour_count, colour_count), np.int64)
    for level, step in enumerate(steps):
        first_words, end_words = tables.word_ranges[level].T.astype(np.int64)
        columns, sides = step[backtracking.COLUMN :][:3], step[backtracking.SIDE :][:2]
        if (end_words - first_words).max() > 1 or columns[2] != backtracking.WILDCARD_COLUMN:
            continue
        step[backtracking.HAS_PAIRS] = True
        first, second = tables.colours[:, columns[:2]].T.astype(np.int64)
        keys[level, :, backtracking.FIRST_KEY] = first * colour_count
        keys[level, :, backtracking.SECOND_KEY] = second
        keys[level, :, backtracking.WORD_KEY] = first_words[first]
        keys[level, :, backtracking.TAG_KEY] = 64 * first_words[first]
        first_masks, second_masks = tables.colour_masks[sides] & tables.pin_masks[level]
        first_masks = first_masks[np.arange(colour_count), first_words]
        pair_masks[level] = (first_masks & second_masks[:, first_words]).T
    return tables._replace(steps=steps, keys=keys, pair_masks=pair_masks)
