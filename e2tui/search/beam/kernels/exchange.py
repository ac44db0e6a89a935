"""Simulated annealing of the membership of a group of pieces."""

import math

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import as_int, inline, kernel
from e2tui.search.kernels.random import draw_integer, draw_uniform
from e2tui.search.kernels.simd import pointer


@inline
def _count_piece(
    colours: NDArray[np.int64],
    changes: NDArray[np.int64],
    estimates: NDArray[np.int32],
    counts: NDArray[np.int64],
    piece: int,
    sign: int,
) -> int:
    gain = 0
    for side in range(4):
        colour = colours[piece, side]
        gain -= estimates[counts[colour]]
        counts[colour] += sign * changes[piece, side]
        gain += estimates[counts[colour]]
    return gain


@kernel
def exchange_pieces(
    colours: NDArray[np.int64],
    changes: NDArray[np.int64],
    estimates: NDArray[np.int32],
    counts: NDArray[np.int64],
    members: NDArray[np.int64],
    others: NDArray[np.int64],
    other_ranges: NDArray[np.int64],
    stream: NDArray[np.uint64],
    temperatures: NDArray[np.float64],
) -> None:
    """Try one exchange at each temperature.

    A member is exchanged with one of `others` in its own range, that is, with a piece of its shape.
    `changes` holds what each side adds to its colour's entry in `counts`.
    """
    random = pointer(stream)
    for temperature in temperatures:
        member_index = draw_integer(random, len(members))
        other_index = other_ranges[member_index, 0] + draw_integer(
            random, other_ranges[member_index, 1]
        )
        leaving, joining = members[member_index], others[other_index]
        gain = _count_piece(colours, changes, estimates, counts, leaving, as_int(-1))
        gain += _count_piece(colours, changes, estimates, counts, joining, as_int(1))
        if gain > temperature * math.log(1 - draw_uniform(random)):
            members[member_index], others[other_index] = joining, leaving
        else:
            _count_piece(colours, changes, estimates, counts, joining, as_int(-1))
            _count_piece(colours, changes, estimates, counts, leaving, as_int(1))
