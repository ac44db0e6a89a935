"""A layer's width follows the branching around it."""

import numpy as np
import pytest

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.beam.backend import MAX_KEPT_FACTOR, MAX_WIDTH_FACTOR
from e2tui.search.beam.fill_order import build_fill_order
from e2tui.search.beam.problem import BeamProblem, define_beam
from e2tui.search.beam.widths import MIN_WIDTH_FACTOR


def build_problem(puzzle):
    order = build_fill_order(puzzle, 0)
    return BeamProblem(puzzle, define_beam(puzzle, order, np.random.default_rng(0)))


def get_width_factors(problem):
    return np.concatenate([stage.width_factors for stage in problem.stages])


def test_the_beam_is_wide_before_the_cell_above_a_pin_and_narrow_after_it(official):
    problem, ((pin_cell, _),) = build_problem(official), official.pins[:1]
    depth = problem.tables.cells.tolist().index(pin_cell - official.width)
    factors = get_width_factors(problem)
    assert factors[depth - 2] > 3 * factors[depth]


@pytest.mark.parametrize(
    ("width", "height", "colour_count", "pin_count"),
    [(2, 2, 1, 3), (2, 30, 4, 0), (16, 16, 17, 0), (16, 16, 95, 120), (40, 40, 45, 1500)],
)
def test_a_pass_makes_about_one_placement_for_each_cell_and_unit_of_width(
    width, height, colour_count, pin_count
):
    problem = build_problem(generate_puzzle(width, height, 1, colour_count, 0, pin_count)[0])
    factors = get_width_factors(problem)
    assert MIN_WIDTH_FACTOR <= factors.min() <= factors.max() <= MAX_WIDTH_FACTOR
    assert factors.mean() == pytest.approx(1, abs=0.25)
    assert all(stage.get_layer_widths(1e5)[-1] <= MAX_KEPT_FACTOR * 1e5 for stage in problem.stages)
