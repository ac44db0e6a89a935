"""Compares a board with collections, and groups collections into families."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from e2tui.errors import UserError
from e2tui.io.board_validation import CheckedBoard, validate_board
from e2tui.io.collection import BoardCollection, BoardGroup
from e2tui.io.parsed import ParsedBoard
from e2tui.puzzle import board_arrays
from e2tui.puzzle.board_arrays import Codes
from e2tui.puzzle.colour_mapping import find_colour_mapping
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.fingerprint import compute_fingerprints, find_colour_table
from e2tui.puzzle.pieces import count_piece_types
from e2tui.rendering.text import format_count
from e2tui.similarity.families import compute_distances, find_families, get_family_radius

MAX_LISTED_FAMILIES = 20


class NearestBoard(NamedTuple):
    checked: CheckedBoard
    reference: str
    distance: int
    relative_count: int
    """The number of boards within the family radius of the board that was looked up."""
    board_count: int
    radius: int

    def summarise(self) -> dict[str, object]:
        return {
            "nearest": self.reference,
            "nearest_name": self.checked.name,
            "new": self.distance > 0,
            "relatives": self.relative_count,
            "compared": self.board_count,
        }

    def describe(self) -> str:
        boards = format_count(self.board_count, "board")
        if not self.distance:
            return f"A is not new: among {boards}, it is {self.reference}."
        return (
            f"A is new. The nearest of {boards} is {self.reference}, "
            f"which differs in {format_count(self.distance, 'cell')}. "
            f"Boards within {self.radius} cells of A: {self.relative_count:,}."
        )


class FamilySummary(msgspec.Struct):
    best: str
    """The argument that selects the family's best board."""
    score: int
    fingerprint: str
    size: int
    max_distance: int
    members: list[str]


def find_nearest(board: CheckedBoard, collections: Sequence[BoardCollection]) -> NearestBoard:
    """Return the board that differs from `board` in the fewest cells; of several, the first."""
    target = board_arrays.encode_grid(board.grid)
    radius, relative_count, candidates = get_family_radius(target.size), 0, []
    for position, collection in enumerate(collections):
        for group in collection.groups:
            if sorted(group.checked.grid[:2]) == sorted(board.grid[:2]):
                codes = _match_colours(group, board.grid)
                distances = compute_distances(codes, target)
                relative_count += int((distances <= radius).sum())
                row = distances.argmin()
                recoloured = None if codes is group.codes else codes[row]
                index = int(group.indices[row])
                candidates.append((int(distances[row]), position, index, recoloured))
    if not candidates:
        raise UserError("the boards are of different sizes")
    distance, position, index, recoloured = min(candidates, key=lambda each: each[:3])
    nearest = collections[position].get_checked(index)
    if recoloured is not None:
        parsed = ParsedBoard(nearest.name, board_arrays.decode_grid(recoloured))
        nearest = validate_board(parsed, board.puzzle)
    reference, board_count = (
        collections[position].format_reference(index),
        sum(map(len, collections)),
    )
    return NearestBoard(nearest, reference, distance, relative_count, board_count, radius)


def _match_colours(group: BoardGroup, reference: EdgeGrid) -> Codes:
    """Return the group's boards in the colours of `reference`, if they are the same pieces."""
    pieces, reference_pieces = group.checked.grid.placed, reference.placed
    is_complete = len(pieces) == len(reference_pieces) == len(reference.edges)
    if not is_complete or count_piece_types(pieces) == count_piece_types(reference_pieces):
        return group.codes
    mapping = find_colour_mapping(pieces, reference_pieces)
    table: bytes | None = bytes(mapping.colours.get(colour, 0) % 256 for colour in range(256))
    if mapping.mirror or mapping.count_shared(pieces, reference_pieces) < len(pieces):
        # The pieces alone can leave colours ambiguous. A board equal to `reference` settles them.
        target = board_arrays.encode_grid(reference)
        tables = (find_colour_table(codes[None], target) for codes in group.codes)
        table = next(filter(None, tables), None)
    return board_arrays.recolour_boards(group.codes, table) if table else group.codes


def summarise_families(collections: Sequence[BoardCollection]) -> list[FamilySummary]:
    """Return the families of all boards in `collections`, by falling score and then size."""
    summaries = []
    for codes, scores, references in _merge_by_size(collections):
        families = find_families(codes, scores)
        fingerprints = compute_fingerprints(codes[[family.members[0] for family in families]])
        for (indices, distances), fingerprint in zip(families, fingerprints, strict=True):
            members = [references[index] for index in indices.tolist()]
            score, max_distance = int(scores[indices[0]]), max(distances.tolist())
            summaries.append(
                FamilySummary(members[0], score, fingerprint, len(members), max_distance, members)
            )
    return sorted(summaries, key=lambda summary: (-summary.score, -summary.size))


def _merge_by_size(
    collections: Sequence[BoardCollection],
) -> Iterator[tuple[Codes, NDArray[np.int64], list[str]]]:
    """Yield the codes, scores and references of the boards of each size, in one orientation."""
    groups_by_size = defaultdict(list)
    for collection in collections:
        for group in collection.groups:
            groups_by_size[frozenset(group.checked.grid[:2])].append((collection, group))
    for groups in groups_by_size.values():
        reference = groups[0][1].checked.grid
        all_codes = (_match_colours(group, reference) for _, group in groups)
        landscape = [
            board_arrays.rotate_boards(codes, int(codes.shape[1] > codes.shape[2]))
            for codes in all_codes
        ]
        scores = [collection.scores[group.indices] for collection, group in groups]
        references = [
            collection.format_reference(index)
            for collection, group in groups
            for index in group.indices.tolist()
        ]
        yield np.concatenate(landscape), np.concatenate(scores), references


def print_families(console: Console, families: Sequence[FamilySummary]) -> None:
    headings = ("family", "score", "boards", "farthest")
    columns = (Column(heading, justify="right") for heading in headings)
    best_column = Column("best board", overflow="fold")
    table = Table(*columns, "fingerprint", best_column, box=None, pad_edge=False)
    for number, family in enumerate(families[:MAX_LISTED_FAMILIES], 1):
        counts = (f"{each:,}" for each in (number, family.score, family.size, family.max_distance))
        table.add_row(*counts, family.fingerprint, Text(family.best))
    console.print(table)
    boards = format_count(sum(family.size for family in families), "board")
    rest = "; --json lists them all" if len(families) > MAX_LISTED_FAMILIES else ""
    console.print(Text(f"\n{boards} in {format_count(len(families), 'family', 'families')}{rest}."))
