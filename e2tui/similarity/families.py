"""Distances between boards, and the clustering of a collection into families."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.board_arrays import Codes, iterate_chunks, rotate_boards
from e2tui.similarity.neighbour_search import NeighbourFilter

CELLS_PER_DIFFERENCE = 6
"""A board belongs to a family if at most one cell in this many differs from the family's best."""


class Family(NamedTuple):
    members: NDArray[np.int64]
    """Indices of boards, starting with the best."""
    distances: NDArray[np.int64]
    """The distance of each member from the best."""


def get_family_radius(cell_count: int) -> int:
    return cell_count // CELLS_PER_DIFFERENCE


def compute_distances(codes: Codes, board: Codes) -> NDArray[np.int64]:
    """Return the number of cells in which each of `codes` differs from the one `board`.

    The rotation of `board` with the fewest differences counts. One must have the shape of `codes`.
    """
    rotations = [rotate_boards(board, turns) for turns in range(4)]
    targets = np.concatenate([each for each in rotations if each.shape[1:] == codes.shape[1:]])
    targets, distances = targets.reshape(len(targets), -1), np.zeros(len(codes), np.int64)
    for chunk in iterate_chunks(codes):
        differs = codes[chunk].reshape(-1, 1, targets.shape[1]) != targets
        distances[chunk] = np.bitwise_count(np.packbits(differs, axis=2)).sum(2).min(1)
    return distances


def find_families(codes: Codes, scores: NDArray[np.int64]) -> list[Family]:
    """Cluster by leaders: the best unassigned board takes all unassigned ones within the radius."""
    order = np.argsort(-scores, kind="stable")
    codes, radius = codes[order], get_family_radius(codes[0].size)
    neighbour_filter = NeighbourFilter(codes, radius)
    is_unassigned, families = np.ones(len(codes), bool), []
    for leader in range(len(codes)):
        if not is_unassigned[leader]:
            continue
        is_unassigned[leader] = False
        family = Family(order[leader : leader + 1], np.zeros(1, np.int64))
        if len(candidates := neighbour_filter.find_candidates(leader, is_unassigned)):
            distances = compute_distances(codes[candidates], codes[leader : leader + 1])
            members = candidates[distances <= radius]
            is_unassigned[members] = False
            family = Family(order[np.r_[leader, members]], np.r_[0, distances[distances <= radius]])
        families.append(family)
    return families
