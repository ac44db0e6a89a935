import math

import numpy as np
import pytest

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.beam.fill_order import build_fill_order
from e2tui.search.beam.job import BeamJob
from e2tui.search.beam.problem import BeamProblem, define_beam
from e2tui.search.beam.state import BeamSummary

PUZZLE_SHAPES = {
    "pins": (6, 5, 3, 5, 4),
    "duplicates": (6, 6, 1, 2, 0),
    "two rows": (7, 2, 3, 1, 1),
    "many pins": (7, 7, 4, 6, 25),
    "long rows": (5, 24, 30, 70, 3),
}
"""The width, height, frame colours, inner colours and pins of each puzzle."""


@pytest.fixture(params=PUZZLE_SHAPES)
def small_problem(request):
    width, height, frame_colours, inner_colours, pin_count = PUZZLE_SHAPES[request.param]
    puzzle, _ = generate_puzzle(width, height, frame_colours, inner_colours, 3, pin_count)
    order = build_fill_order(puzzle, len(request.param) % 8)
    return BeamProblem(puzzle, define_beam(puzzle, order, np.random.default_rng(1)))


@pytest.fixture(scope="session")
def official_definition(official):
    return define_beam(official, build_fill_order(official, 2), np.random.default_rng(1))


@pytest.fixture
def build_job(official_definition):
    """Return a function that builds a job of root passes on the official puzzle."""

    def build(pass_width, **fields):
        defaults = {
            "definition": official_definition,
            "summary": BeamSummary(),
            "max_added_width": pass_width,
            "max_mismatches": 480,
            "seed": 1,
            "is_repeatable": True,
            "seconds": math.inf,
        }
        return BeamJob(pass_width=pass_width, **defaults | fields)

    return build
