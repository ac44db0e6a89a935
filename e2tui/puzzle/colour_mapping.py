"""Matches a piece set to a reference set under renumbering, mirroring and typos."""

from collections.abc import Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import GREY, Sides
from e2tui.puzzle.pieces import count_colours, count_piece_types, mirror_sides, recolour_sides

_REFINEMENT_COUNT = 5


class ColourMapping(NamedTuple):
    """A renumbering of colours, with optional mirroring, onto a reference set."""

    colours: dict[int, int]
    mirror: bool = False

    def map_sides(self, sides: Sides) -> Sides:
        sides = mirror_sides(sides) if self.mirror else sides
        return recolour_sides(sides, self.colours) if self.colours else sides

    def map_cell(self, cell: int, width: int) -> int:
        return cell + width - 1 - 2 * (cell % width) if self.mirror else cell

    def map_tile(self, tile: int) -> int:
        return tile - tile % 4 + -tile % 4 if self.mirror else tile

    def count_shared(self, pieces: Sequence[Sides], reference: Sequence[Sides]) -> int:
        mapped_types = count_piece_types(map(self.map_sides, pieces))
        return (mapped_types & count_piece_types(reference)).total()


def find_colour_mapping(pieces: Sequence[Sides], reference: Sequence[Sides]) -> ColourMapping:
    """Return the mapping under which the most `pieces` occur in `reference`."""
    if ColourMapping({}).count_shared(pieces, reference) == len(pieces):
        return ColourMapping({})
    direct = ColourMapping(_pair_colours(pieces, reference))
    mirrored = ColourMapping(_pair_colours([*map(mirror_sides, pieces)], reference), mirror=True)
    candidates = ColourMapping({}), direct, mirrored
    return max(candidates, key=lambda mapping: mapping.count_shared(pieces, reference))


def _pair_colours(pieces: Sequence[Sides], reference: Sequence[Sides]) -> dict[int, int]:
    """Pair each colour with the reference colour whose co-occurrence counts are nearest.

    A colour's signature counts the colours one, two and three sides clockwise of it. Sorted, it
    is independent of the numbering, which gives an initial pairing. Each refinement compares the
    counts colour by colour under the previous pairing. Distances, unlike hashes, tolerate typos.
    """
    colours, reference_colours = (
        [GREY, *(colour for colour, _ in count_colours(piece_set).most_common())]
        for piece_set in (pieces, reference)
    )
    colour_count = len(reference_colours)
    signatures = _count_cooccurrences(pieces, colours, colour_count)
    reference_signatures = _count_cooccurrences(reference, reference_colours, colour_count)
    pairing = _match_greedily(_sort_signatures(signatures), _sort_signatures(reference_signatures))
    for _ in range(_REFINEMENT_COUNT):
        pairing = _match_greedily(signatures, reference_signatures[:, :, pairing])
    # The rarest colours may have no counterpart; they get numbers outside the reference's range.
    targets = chain((reference_colours[i] for i in pairing), count(max(reference_colours) + 1))
    return dict(zip(colours, targets, strict=False))


def _count_cooccurrences(
    pieces: Sequence[Sides], colours: list[int], colour_count: int
) -> NDArray[np.int64]:
    index_of = {colour: index for index, colour in enumerate(colours)}
    sides = np.array([[index_of[colour] for colour in piece] for piece in pieces])
    matrix_size = max(colour_count, len(colours))
    counts = np.zeros((matrix_size, 3, matrix_size), np.int64)
    for step in range(3):
        pairs = sides * matrix_size + np.roll(sides, -1 - step, axis=1)
        counts[:, step].flat = np.bincount(pairs.ravel(), minlength=matrix_size**2)
    return counts[:colour_count, :, :colour_count]


def _sort_signatures(signatures: NDArray[np.int64]) -> NDArray[np.int64]:
    """Make signatures independent of the numbering. Grey is always 0, so it stays first."""
    return np.concatenate([signatures[:, :, :1], np.sort(signatures[:, :, 1:])], axis=2)


def _match_greedily(signatures: NDArray[np.int64], reference: NDArray[np.int64]) -> list[int]:
    """Return a reference index for each signature, assigning the nearest pairs first."""
    distance = np.array([np.abs(reference - row).sum((1, 2)) for row in signatures], float)
    distance[GREY, GREY] = -1
    pairing = [GREY] * len(signatures)
    for _ in signatures:
        index, reference_index = divmod(int(distance.argmin()), len(signatures))
        pairing[index] = reference_index
        distance[index, :] = distance[:, reference_index] = np.inf
    return pairing
