"""Selects the reading of a placement list that satisfies the puzzle's constraints.

The evidence is applied in order of strength: unique pieces with grey on the border, known clues,
e2tui's own notation, and matching seams. Readings that give the same board up to a rotation of
the whole board count as one.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from e2tui.errors import AmbiguousInputError, UserError
from e2tui.io.formats.placements.decoding import (
    BORDER_CELLS_PER_ERROR,
    Candidate,
    Decoder,
    IntArray,
    Records,
    convert_degrees,
)
from e2tui.io.formats.placements.number_table import NO_VALUE
from e2tui.io.formats.placements.reading import Reading, describe_differences
from e2tui.puzzle.model import DOWN, EMPTY, RIGHT, Puzzle, count_matched_seams

MAX_COLUMNS = 12
_MAX_POSITION_READINGS = 1500
"""The limit on readings, before the eight turn conventions multiply them."""
_MIN_RECORDS_TO_SKIP_COLUMNS = 16
_MAX_LISTED_READINGS = 4
_MISPLACEMENT_PENALTY = 3
_ROLE_SETS = [
    (*content, *position)
    for content in (("piece", "turns"), ("tile",), ("turns",), ("piece",))
    for position in (("row", "column"), ("cell",), ())
    if position or "turns" not in content[0]
]


class SelectedReading(NamedTuple):
    candidate: Candidate
    records: Records
    is_assumed: bool = False
    """Whether other readings fit too, and e2tui's own notation decided."""


def select_reading(
    decoder: Decoder,
    layouts: Sequence[Records],
    *,
    is_native: bool,
    requested: Reading | None,
    selector: str,
) -> SelectedReading | None:
    """Return the only reading that fits, or None if no reading comes close.

    Raises if one reading nearly fits or several fit. `selector` is the syntax that requests one.
    """
    if requested:
        selections = [
            SelectedReading(candidate, records)
            for records in layouts
            if len(requested.columns) == records.values.shape[1]
            for candidate in decoder.decode(records, [requested])
        ]
        if not selections:
            raise UserError(f"the reading {requested} does not have one word for each column")
    else:
        selections = _decode_all(decoder, layouts)
        if not any(map(_is_plausible, selections)) and any(each.roles for each in layouts):
            unnamed = _decode_all(decoder, [each._replace(roles=()) for each in layouts])
            # Content may overrule the names only if there is enough of it to decide.
            is_decisive = decoder.puzzle.width + decoder.puzzle.height
            selections += [s for s in unnamed if s.candidate.border_count >= is_decisive]
    if not (plausible := [*filter(_is_plausible, selections)]):
        if selections:
            raise _find_closest(selections, is_native=is_native).create_error()
        return None
    remaining = _keep_best(plausible, _rank_by_border)
    remaining = _keep_best(remaining, lambda each: each.clue_count)
    if remaining[0].candidate.clue_count:
        remaining = _keep_best(remaining, lambda each: (each.tiles == each.required_tiles).sum())
    remaining.sort(key=lambda selection: selection.candidate.reading.complexity)
    return _select_by_seams(decoder, remaining, is_native, selector)


def _decode_all(decoder: Decoder, layouts: Sequence[Records]) -> list[SelectedReading]:
    pairs = ((each, reading) for each in layouts for reading in _list_readings(decoder, each))
    limited_pairs = list(islice(pairs, _MAX_POSITION_READINGS + 1))
    if len(limited_pairs) > _MAX_POSITION_READINGS:
        raise UserError("the columns have too many readings: name them in a header line")
    # A column is skipped only as a last resort, or a typo in it would go unreported.
    for skip_count in sorted({reading.columns.count("skip") for _, reading in limited_pairs}):
        selections = [
            SelectedReading(candidate, records)
            for records, reading in limited_pairs
            if reading.columns.count("skip") == skip_count
            for candidate in decoder.decode(records, _list_turn_conventions(reading))
            if len(candidate.cells)
        ]
        if selections := [s for s in selections if _is_plausible(s) or _is_close(s.candidate)]:
            return selections
    return []


def _list_turn_conventions(reading: Reading) -> list[Reading]:
    if "turns" not in reading.columns and "tile" not in reading.columns:
        return [reading]
    conventions = product((False, True), range(4))
    return [reading._replace(anticlockwise=a, turn_offset=offset) for a, offset in conventions]


def _list_readings(decoder: Decoder, records: Records) -> Iterator[Reading]:
    """Yield the readings whose columns hold values in range, with default turn conventions."""
    record_count, column_count = records.values.shape
    is_complete = record_count == decoder.puzzle.cell_count
    named = {role: index for index, role in enumerate(records.roles) if role}
    unnamed = [index for index in range(column_count) if index not in named.values()]
    indices_by_role = {
        role: [named[role]]
        if role in named
        else [i for i in unnamed if _can_have_role(records.values[:, i], role, decoder.puzzle)]
        for role in ("piece", "row", "column", "cell", "turns", "tile")
    }
    has_index = column_count > 4 and (np.diff(records.values[:, 0]) == 1).all()
    skippable = {0} if has_index else set()
    is_decisive = is_complete or record_count >= _MIN_RECORDS_TO_SKIP_COLUMNS or len(named) > 2
    if is_decisive and records.is_one_per_line:
        skippable = {*unnamed, *([named["cell"]] if {"cell", "row"} <= set(named) else [])}

    @cache
    def has_distinct_cells(row_index: int, column_index: int) -> bool:
        rows, columns = records.values[:, row_index], records.values[:, column_index]
        return _is_few(_count_repeats((rows * 2**32 + columns)[rows != NO_VALUE]), record_count)

    for roles in _ROLE_SETS:
        has_position = "row" in roles or "cell" in roles
        is_implicit = not has_position or roles[0] == "turns"
        lacks_turns = not {"turns", "tile"} & {*roles}
        if (is_implicit and not is_complete) or (lacks_turns and not decoder.are_pins):
            continue
        for indices in product(*(indices_by_role[role] for role in roles)):
            role_by_index = dict(zip(indices, roles, strict=True))
            skipped = set(range(column_count)) - set(indices)
            if len(role_by_index) < len(roles) or skipped - skippable or (skipped and lacks_turns):
                continue
            if "row" in roles and not has_distinct_cells(*indices[-2:]):
                continue
            columns = tuple(role_by_index.get(index, "skip") for index in range(column_count))
            for conventions in product(
                (1, 0) if "piece" in roles else (1,),
                (0, 1) if has_position else (0,),
                (False,) if "row" in roles else (False, True),
                (False, True),
            ):
                yield Reading(columns, *conventions)


def _can_have_role(values: IntArray, role: str, puzzle: Puzzle) -> bool:
    """Return whether all but a few `values` suit `role`. The few may be typos to report."""
    limits = {"row": puzzle.height, "column": puzzle.width, "turns": 4}
    limit = limits.get(role, puzzle.cell_count * (4 if role == "tile" else 1))
    values = convert_degrees(values) if role == "turns" else values
    outlier_count = int(((values < NO_VALUE) | (values > limit)).sum())
    if role not in limits:
        outlier_count += _count_repeats(values[values > 0] // (4 if role == "tile" else 1))
    return _is_few(outlier_count, len(values))


def _count_repeats(values: IntArray) -> int:
    return len(values) - len(np.unique(values))


def _is_few(outlier_count: int, record_count: int) -> bool:
    return outlier_count <= (record_count > 2) + record_count // 16


def _is_plausible(selection: SelectedReading) -> bool:
    candidate = selection.candidate
    tolerance = candidate.border_count // BORDER_CELLS_PER_ERROR
    return not candidate.is_fatal and int(candidate.is_misplaced.sum()) <= tolerance


def _rank_by_border(candidate: Candidate) -> int:
    return len(candidate.cells) - _MISPLACEMENT_PENALTY * int(candidate.is_misplaced.sum())


def _keep_best(
    selections: list[SelectedReading], rank: Callable[[Candidate], int]
) -> list[SelectedReading]:
    ranks = [rank(selection.candidate) for selection in selections]
    best_rank = max(ranks)
    return [each for each, value in zip(selections, ranks, strict=True) if value == best_rank]


def _count_faults(candidate: Candidate) -> int:
    return int(np.any([*candidate.fatal_errors.values(), candidate.is_misplaced], axis=0).sum())


def _is_close(candidate: Candidate) -> bool:
    """Return whether so few records fail that they are typos, and not a wrong reading."""
    return _count_faults(candidate) <= 1 + candidate.border_count // (2 * BORDER_CELLS_PER_ERROR)


def _find_closest(selections: list[SelectedReading], *, is_native: bool) -> Candidate:
    return min(
        (selection.candidate for selection in selections),
        key=lambda candidate: (
            is_native and not candidate.reading.has_default_conventions,
            _count_faults(candidate),
            candidate.reading.complexity,
        ),
    )


def _select_by_seams(
    decoder: Decoder, selections: list[SelectedReading], is_native: bool, selector: str
) -> SelectedReading:
    puzzle = decoder.puzzle
    boards = [_build_board(decoder, selection.candidate) for selection in selections]
    scores = [count_matched_seams(_get_edges(puzzle, board), puzzle.width) for board in boards]
    best_score = max(scores)
    mismatch_count = count_seams(puzzle, boards[scores.index(best_score)]) - best_score
    # A lead of this size can arise by chance between readings that are all wrong.
    margin = 2 * math.sqrt(mismatch_count)
    index_by_key: dict[bytes, int] = {}
    for index, (board, score) in enumerate(zip(boards, scores, strict=True)):
        if score >= best_score - margin:
            index_by_key.setdefault(_compute_rotation_key(puzzle, board), index)
    remaining = [selections[index] for index in index_by_key.values()]
    is_default = selections[0].candidate.reading.has_default_conventions
    if is_native and is_default and scores[0] >= best_score - 2 * margin - 4:
        return selections[0]._replace(is_assumed=[*index_by_key.values()] != [0])
    if len(remaining) == 1:
        return remaining[0]
    readings = [selection.candidate.reading for selection in remaining]
    listed = "; ".join(map(str, readings[:_MAX_LISTED_READINGS]))
    unlisted_count = len(readings) - _MAX_LISTED_READINGS
    raise AmbiguousInputError(
        f"{len(readings)} readings fit, which differ in {describe_differences(readings)}. "
        f"Select one with {selector}, where READING is {listed}"
        + (f"; or one of {unlisted_count} more" if unlisted_count > 0 else ""),
        selector,
        map(str, readings),
    )


def _build_board(decoder: Decoder, candidate: Candidate) -> IntArray:
    if not decoder.are_pins:
        return candidate.build_board(decoder.puzzle, candidate.tiles)
    board = candidate.build_board(decoder.puzzle, candidate.required_tiles)
    return np.where(board == EMPTY, decoder.pinned_board, board)


def _get_edges(puzzle: Puzzle, board: IntArray) -> np.typing.NDArray[np.uint8]:
    edges: np.typing.NDArray[np.uint8] = puzzle.tile_colours[board] * (board != EMPTY)[:, None]
    return edges


def count_seams(puzzle: Puzzle, board: IntArray) -> int:
    """Return the number of seams that have a piece on both sides."""
    neighbours = puzzle.neighbours[board != EMPTY][:, [RIGHT, DOWN]]
    return int((board[neighbours[neighbours >= 0]] != EMPTY).sum())


def _compute_rotation_key(puzzle: Puzzle, board: IntArray) -> bytes:
    """Return a value that is equal for boards that differ only by a rotation of the whole."""
    grid = _get_edges(puzzle, board).reshape(puzzle.height, puzzle.width, 4)
    rotations = range(0, 4, 1 if puzzle.width == puzzle.height else 2)
    return min(np.roll(np.rot90(grid, -turns), turns, 2).tobytes() for turns in rotations)
