"""Simulated annealing of a fill order, under Owen's estimate of the size of the search tree."""

import math

import numpy as np
from numpy.typing import NDArray

from e2tui.search.exact.estimate import CountModel
from e2tui.search.kernels.jit import inline, kernel

START_TEMPERATURE, END_TEMPERATURE = 0.2, 0.004
"""In units of the natural logarithm of the node count."""
MAX_SEGMENT_LENGTH = 8
MAX_EXPONENT = 600.0


@inline
def _compute_log_nodes(
    model: CountModel, order: NDArray[np.int64], levels: NDArray[np.int64]
) -> float:
    """Return the log of the sum that `compute_log_counts` defines. `levels` is -1 at pins."""
    for level in range(len(order)):
        levels[order[level]] = level
    inner_count = edge_count = corner_count = frame_seams = inner_seams = 0
    total, minimum = 0.0, 0.0
    for level in range(len(order)):
        cell = order[level]
        shape = model.shapes[cell]
        inner_count += shape == 0
        edge_count += shape == 1
        corner_count += shape == 2
        for side in range(4):
            neighbour = model.neighbours[cell, side]
            is_closed = (neighbour >= 0) & (levels[neighbour] < level)
            frame_seams += is_closed & model.is_frame_seam[cell, side]
            inner_seams += is_closed & ~model.is_frame_seam[cell, side]
        log_count = (
            model.log_choices[0, inner_count]
            + model.log_choices[1, edge_count]
            + model.log_choices[2, corner_count]
            + model.log_frame_probabilities[frame_seams]
            + model.log_inner_probabilities[inner_seams]
            + model.log_mismatch_factors[frame_seams + inner_seams]
        )
        minimum = min(minimum, log_count)
        total += math.exp(min(log_count - minimum, MAX_EXPONENT))
    return math.log(total)


@kernel
def anneal_order(
    model: CountModel,
    orders: NDArray[np.int64],
    levels: NDArray[np.int64],
    uniforms: NDArray[np.float64],
) -> float:
    """Anneal from `orders[0]`, leave the best order there, and return the log of its node count.

    The other two rows of `orders` are scratch space. A move exchanges two adjacent segments, one of
    them short, and takes one row of five `uniforms`.
    """
    best, current, trial = orders[0], orders[1], orders[2]
    length = len(best)
    for index in range(length):
        current[index] = best[index]
    best_cost = cost = _compute_log_nodes(model, current, levels)
    cooling_rate = math.log(END_TEMPERATURE / START_TEMPERATURE) / max(len(uniforms), 1)
    for move in range(len(uniforms)):
        size = 1 + int(uniforms[move, 0] ** 3 * min(MAX_SEGMENT_LENGTH, length))
        source = int(uniforms[move, 1] * (length - size + 1))
        target = int(uniforms[move, 2] * (length - size + 1))
        for index in range(length - size):
            trial[index + size * (index >= target)] = current[index + size * (index >= source)]
        for index in range(size):
            is_reversed = uniforms[move, 3] < 0.5
            trial[target + index] = current[source + (size - 1 - index if is_reversed else index)]
        trial_cost = _compute_log_nodes(model, trial, levels)
        temperature = START_TEMPERATURE * math.exp(cooling_rate * move)
        if uniforms[move, 4] < math.exp((cost - trial_cost) / temperature):
            current, trial, cost = trial, current, trial_cost
            if cost < best_cost:
                best_cost = cost
                for index in range(length):
                    best[index] = current[index]
    return best_cost
