"""Brendan Owen's estimate of the number of solutions and of the cost of a complete search.

The partial boards on a set of cells number about the ways to choose and rotate their pieces, times
the probability that all their seams match. `tree_size.py` takes the seams as independent, which is
quick. Here sides are drawn without replacement, which the last cells need. This loads no numba.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import EMPTY, GREY, Puzzle
from e2tui.puzzle.pieces import count_piece_types, rotate_sides
from e2tui.search.exact.colour_balance import (
    ANTICLOCKWISE,
    CLOCKWISE,
    INNER,
    classify_sides,
    count_side_colours,
    list_free_pieces,
)
from e2tui.search.exact.tree_size import TURNS, estimate_smallest_tree

NODES_PER_SECOND = 1.3e8
"""The nominal speed of one thread."""
_TIME_UNITS = {"years": 31_557_600, "days": 86_400, "hours": 3600, "minutes": 60}


class SearchEstimate(NamedTuple):
    """Base-10 logarithms, since the figures of a large board overflow a float."""

    log10_solutions: float
    """The solutions expected by chance, up to rotation. A planted solution is not included."""
    log10_nodes: float

    @property
    def log10_seconds(self) -> float:
        """The time of a complete search on one thread."""
        return self.log10_nodes - math.log10(NODES_PER_SECOND)


class CountModel(NamedTuple):
    """The terms of the log of the number of partial boards."""

    neighbours: NDArray[np.int64]
    shapes: NDArray[np.int64]
    """[cell]: the number of sides on the border."""
    is_frame_seam: NDArray[np.bool_]
    log_choices: NDArray[np.float64]
    """[shape, n]: the ways to fill n cells of that shape."""
    log_frame_probabilities: NDArray[np.float64]
    log_inner_probabilities: NDArray[np.float64]
    """[n]: the probability that n seams all match."""
    log_mismatch_factors: NDArray[np.float64]
    """[n]: the factor by which the budget of mismatches raises that probability."""


def estimate_search(puzzle: Puzzle) -> SearchEstimate:
    """Estimate a count of the perfect boards, with the fill order of a growing rectangle."""
    order, balance = list_rectangle_order(puzzle), count_side_colours(puzzle)
    log_counts = np.append(0.0, compute_log_counts(build_count_model(puzzle, 0), order))
    log_rotations = math.log(1 if puzzle.pins else 4 if puzzle.width == puzzle.height else 2)
    log_solutions = -math.inf if balance.min_mismatches else float(log_counts[-1]) - log_rotations
    log_nodes = max(sum_log_counts(log_counts) - log_rotations, 0.0)
    return SearchEstimate(log_solutions / math.log(10), log_nodes / math.log(10))


def list_rectangle_order(puzzle: Puzzle) -> NDArray[np.int64]:
    cells = estimate_smallest_tree(puzzle).order.cells
    return np.array(cells[np.array(puzzle.pinned_board)[cells] == EMPTY], np.int64)


def build_count_model(puzzle: Puzzle, max_mismatches: int) -> CountModel:
    """`max_mismatches` excludes those between two pins."""
    counts, is_border = count_side_colours(puzzle).side_counts, puzzle.neighbours < 0
    log_factorials = np.append(0, np.log(np.arange(1, 4 * puzzle.cell_count + 1)).cumsum())
    frame = _compute_match_probabilities(log_factorials, counts[[CLOCKWISE, ANTICLOCKWISE]])
    inner = _compute_match_probabilities(log_factorials, counts[[INNER]])
    odds = math.expm1(-(inner if len(inner) > 1 else np.append(frame, 0))[1])
    seam_counts = np.arange(len(frame) + len(inner))
    factors = np.zeros(len(seam_counts))
    for count in range(1, min(max_mismatches + 1, len(factors))):
        choices = log_factorials[seam_counts[count:]] - log_factorials[seam_counts[:-count]]
        term = choices - log_factorials[count] + count * math.log(max(odds, 1e-9))
        factors[count:] = np.logaddexp(factors[count:], term)
    return CountModel(
        puzzle.neighbours,
        is_border.sum(1),
        classify_sides(is_border) != INNER,
        _compute_log_choices(puzzle, log_factorials),
        frame,
        inner,
        factors,
    )


def compute_log_counts(model: CountModel, order: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the log of the expected number of partial boards after each cell of `order`."""
    levels = np.full(len(model.shapes), -1)
    levels[order] = np.arange(len(order))
    neighbours, is_frame = model.neighbours[order], model.is_frame_seam[order]
    is_closed = (neighbours >= 0) & (levels[neighbours] < levels[order, None])
    frame_seams = (is_closed & is_frame).sum(1).cumsum()
    inner_seams = (is_closed & ~is_frame).sum(1).cumsum()
    cell_counts = (model.shapes[order] == np.arange(3)[:, None]).cumsum(1)
    return np.asarray(
        np.take_along_axis(model.log_choices, cell_counts, 1).sum(0)
        + model.log_frame_probabilities[frame_seams]
        + model.log_inner_probabilities[inner_seams]
        + model.log_mismatch_factors[frame_seams + inner_seams]
    )


def sum_log_counts(log_counts: NDArray[np.float64]) -> float:
    """Return the log of the node count. A planted solution resets a count below one to one."""
    return float(np.logaddexp.reduce(log_counts - np.minimum.accumulate(np.minimum(log_counts, 0))))


def format_magnitude(log10_value: float) -> str:
    if log10_value == -math.inf:
        return "0"
    if -2 <= log10_value < 6:
        return f"{10**log10_value:,.0f}" if log10_value >= 1 else f"{10**log10_value:.2g}"
    mantissa, _, carry = f"{10 ** (log10_value % 1):.1e}".partition("e")
    return f"{mantissa}e{math.floor(log10_value) + int(carry)}"


def format_log10_seconds(log10_seconds: float) -> str:
    for unit, seconds in _TIME_UNITS.items():
        if log10_seconds >= math.log10(2 * seconds):
            return f"{format_magnitude(log10_seconds - math.log10(seconds))} {unit}"
    return f"{10**log10_seconds:.0f} s" if log10_seconds >= 0 else "under 1 s"


def _compute_log_choices(
    puzzle: Puzzle, log_factorials: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Count distinct sequences of tiles, by the exponential generating function of each type."""
    piece_types = count_piece_types(puzzle.pieces[piece] for piece in list_free_pieces(puzzle))
    unique_counts = [0] * 3
    factors: list[list[NDArray[np.float64]]] = [[], [], []]
    for sides, count in piece_types.items():
        shape = sides.count(GREY)
        turns = min(len({rotate_sides(sides, turns) for turns in range(4)}), TURNS[shape])
        if count == 1 and turns == TURNS[shape]:
            unique_counts[shape] += 1
        else:
            log_powers = np.arange(count + 1) * math.log(turns)
            factors[shape].append(log_powers - log_factorials[: count + 1])
    log_choices = np.zeros((3, piece_types.total() + 1))
    for shape, count in enumerate(unique_counts):
        divisors = log_factorials[: count + 1] + log_factorials[count::-1]
        terms = np.arange(count + 1) * math.log(TURNS[shape]) + log_factorials[count] - divisors
        terms = reduce(_multiply_polynomials, factors[shape], terms)
        log_choices[shape, : len(terms)] = terms + log_factorials[: len(terms)]
    return log_choices


def _multiply_polynomials(
    first: NDArray[np.float64], second: NDArray[np.float64]
) -> NDArray[np.float64]:
    """All coefficients are logarithms. This is fastest if `second` is the shorter."""
    product = np.full(len(first) + len(second) - 1, -np.inf)
    for index, term in enumerate(second):
        window = product[index : index + len(first)]
        np.logaddexp(window, first + term, out=window)
    return product


def _compute_match_probabilities(
    log_factorials: NDArray[np.float64], side_counts: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return the log probability that n seams match, for each n.

    `side_counts` is [pool, colour]. A seam draws both sides from one pool, or one from each of two.
    Beyond the most seams that can match, the last probability repeats.
    """
    draws = 2 // len(side_counts)

    def compute_log_draws(pool_sizes: NDArray[np.int64]) -> NDArray[np.float64]:
        seam_counts = np.arange(pool_sizes.min() // draws + 1)
        remaining = pool_sizes[:, None] - draws * seam_counts
        ordered = (log_factorials[pool_sizes, None] - log_factorials[remaining]).sum(0)
        return np.asarray(ordered - log_factorials[seam_counts])

    matching = reduce(_multiply_polynomials, map(compute_log_draws, side_counts.T))
    total = compute_log_draws(side_counts.sum(1))
    return np.pad(matching - total[: len(matching)], (0, len(total) - len(matching)), "edge")
