"""Generates puzzles that exhaustive search proves to have exactly one solution."""

import math
from bisect import bisect_left
from typing import NamedTuple

import msgspec
import numpy as np

from e2tui.errors import UserError
from e2tui.puzzle.document import with_pins
from e2tui.puzzle.generator import generate_puzzle
from e2tui.puzzle.model import Board, Puzzle
from e2tui.search.exact.counting import SolutionCount, count_solutions
from e2tui.search.exact.estimate import estimate_search, format_magnitude

type Pins = tuple[tuple[int, int], ...]
MAX_PROOF_NODES = 10**9
"""The limit is in nodes, not seconds, so that a seed gives the same puzzle on any machine."""
_MAX_CELLS_AT_FULL_SPEED = 64
"""A node takes longer on a larger board, so the limit falls in proportion."""
_ESTIMATE_SAFETY_FACTOR = 10
_LOG10_MAX_SOLUTIONS_TO_RETRY = 0.5
_COLOURING_ATTEMPTS = 12
_SOLUTIONS_PER_COUNT = 64
_MAX_PINS_TO_MINIMISE = 12
_SEED_STRIDE = 2**64


class UniquePuzzle(NamedTuple):
    puzzle: Puzzle
    solution: Board
    added_pin_count: int
    needs_pins_for_proof: bool
    """Whether a search without the added pins would have been too long to decide uniqueness."""

    def describe(self) -> str:
        text = "proved: exactly one solution"
        if not self.added_pin_count:
            return text
        text += f", with {self.added_pin_count} added pin{'s' * (self.added_pin_count > 1)}"
        if self.needs_pins_for_proof:
            return f"{text}; with none the proof would take too long"
        return f"{text}; more colours would need fewer"


def generate_unique_puzzle(
    width: int, height: int, frame_colours: int, inner_colours: int, seed: int, clues: int = 0
) -> UniquePuzzle:
    """Return a puzzle with one solution, up to rotating the board and exchanging equal pieces.

    Other colourings are tried first where one is likely to be unique. Then pins are added.
    """
    parameters = width, height, frame_colours, inner_colours
    puzzle, solution = generate_puzzle(*parameters, seed, clues)
    is_provable = _is_provable(puzzle)
    if is_provable and estimate_search(puzzle).log10_solutions <= _LOG10_MAX_SOLUTIONS_TO_RETRY:
        for attempt in range(_COLOURING_ATTEMPTS):
            other, board = generate_puzzle(*parameters, seed + attempt * _SEED_STRIDE, clues)
            if _is_unique(count := _count_within_limit(other)):
                return UniquePuzzle(
                    msgspec.structs.replace(other, name=puzzle.name), board, 0, False
                )
            if count.solutions < 2:
                break
    spare_pins = generate_puzzle(*parameters, seed, width * height)[0].pins[clues:]
    pins = _add_pins(puzzle, solution, spare_pins)
    pinned_puzzle = _with_more_pins(puzzle, _remove_redundant_pins(puzzle, pins))
    added_pin_count = len(pinned_puzzle.pins) - clues
    return UniquePuzzle(pinned_puzzle, solution, added_pin_count, not is_provable)


def _add_pins(puzzle: Puzzle, solution: Board, spare_pins: Pins) -> Pins:
    """Return pins that leave one solution: a prefix of `spare_pins`, then some for rivals."""
    max_pin_count = len(spare_pins) // 2
    pin_count = bisect_left(
        range(max_pin_count + 1),
        True,
        key=lambda count: _is_provable(_with_more_pins(puzzle, spare_pins[:count])),
    )
    pins = spare_pins[:pin_count]
    while len(pins) <= max_pin_count:
        pinned_puzzle = _with_more_pins(puzzle, pins)
        count = _count_within_limit(pinned_puzzle, _SOLUTIONS_PER_COUNT)
        if _is_unique(count):
            return pins
        if count.solutions > 1:
            pins += _find_separating_pins(puzzle, solution, count.boards)
        else:
            unused_pins = [pin for pin in spare_pins if pin not in pins]
            pins += tuple(unused_pins[: 1 + len(pins) // 4])
    solutions = format_magnitude(max(estimate_search(puzzle).log10_solutions, 0))
    raise UserError(
        f"--unique cannot prove one solution with up to {max_pin_count} added pins, half of the "
        f"free cells: these colours allow about {solutions} solutions. "
        "Raise --inner-colours or --frame-colours"
    )


def _find_separating_pins(puzzle: Puzzle, solution: Board, boards: list[Board]) -> Pins:
    """Return a greedy set of the solution's pins, of which each other board violates one."""
    edges = np.array([puzzle.get_edges(board) for board in boards])
    differs = (edges != puzzle.get_edges(solution)).any(2)
    pins = []
    while (differs := differs[differs.any(1)]).size:
        cell = int(differs.sum(0).argmax())
        pins.append((cell, solution[cell]))
        differs = differs[~differs[:, cell]]
    return tuple(pins)


def _remove_redundant_pins(puzzle: Puzzle, pins: Pins) -> Pins:
    for pin in pins if len(pins) <= _MAX_PINS_TO_MINIMISE else ():
        other_pins = tuple(other for other in pins if other != pin)
        reduced = _with_more_pins(puzzle, other_pins)
        if _is_provable(reduced) and _is_unique(_count_within_limit(reduced)):
            pins = other_pins
    return pins


def _with_more_pins(puzzle: Puzzle, pins: Pins) -> Puzzle:
    return with_pins(puzzle, puzzle.pins + pins)


def _is_provable(puzzle: Puzzle) -> bool:
    node_limit = _get_node_limit(puzzle) / _ESTIMATE_SAFETY_FACTOR
    return estimate_search(puzzle).log10_nodes <= math.log10(node_limit)


def _get_node_limit(puzzle: Puzzle) -> int:
    return min(MAX_PROOF_NODES, MAX_PROOF_NODES * _MAX_CELLS_AT_FULL_SPEED // puzzle.cell_count)


def _count_within_limit(puzzle: Puzzle, max_solutions: int = 2) -> SolutionCount:
    return count_solutions(puzzle, limit=max_solutions, max_nodes=_get_node_limit(puzzle))


def _is_unique(count: SolutionCount) -> bool:
    return count.complete and count.solutions == 1
