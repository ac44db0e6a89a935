"""Composition annealing: choosing a group of pieces to save for last.

A group tiles well when it holds few colours, and its score is the beam's own estimate, Σ log Z over
colours. Annealing therefore finds colours that the other pieces can use up between them. The beam
is rewarded for placing the other pieces early, and most for those colours.
"""

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.model import GREY
from e2tui.search.beam.estimate import compute_log_pairings, convert_to_units
from e2tui.search.beam.inventory import PieceInventory, find_inward_sides
from e2tui.search.beam.kernels.exchange import exchange_pieces
from e2tui.search.beam.kernels.row import NAT

START_TEMPERATURE, END_TEMPERATURE = 0.8, 0.05
EXCHANGES_PER_PIECE, MAX_EXCHANGE_COUNT = 400, 400_000


def anneal_group(
    inventory: PieceInventory, saved_shares: tuple[float, float], rng: np.random.Generator
) -> NDArray[np.int64]:
    """Return the pieces to save for last: `saved_shares` of the inner and of the edge pieces."""
    colours = inventory.puzzle.tile_colours[::4].astype(np.int64)
    changes = np.where(find_inward_sides(colours == GREY), 1, inventory.span) * (colours != GREY)
    grey_counts = (colours[inventory.free_pieces] == GREY).sum(1)
    members: list[int] = []
    others: list[int] = []
    ranges: list[tuple[int, int]] = []
    for grey_count, share in enumerate(saved_shares):
        pieces = rng.permutation(inventory.free_pieces[grey_counts == grey_count])
        saved_count = int(share * len(pieces))
        ranges += [(len(others), len(pieces) - saved_count)] * saved_count
        members += pieces[:saved_count].tolist()
        others += pieces[saved_count:].tolist()
    group = np.array(members, np.int64)
    counts = np.bincount(colours[group].ravel(), changes[group].ravel(), inventory.wildcard)
    exchange_count = min(EXCHANGES_PER_PIECE * len(members), MAX_EXCHANGE_COUNT)
    exchange_pieces(
        colours,
        changes,
        convert_to_units(compute_log_pairings(inventory.max_supply, inventory.span)).ravel(),
        counts.astype(np.int64),
        group,
        np.array(others, np.int64),
        np.array(ranges, np.int64).reshape(-1, 2),
        rng.integers(2**63, size=1, dtype=np.uint64),
        NAT * np.geomspace(START_TEMPERATURE, END_TEMPERATURE, exchange_count),
    )
    return group


def compute_piece_features(
    inventory: PieceInventory, group: NDArray[np.int64]
) -> NDArray[np.float64]:
    """Return a row for each of `PIECE_FEATURES` and a column for each piece.

    A colour's deficit is 1 if the group lacks it, and 0 if the group has its share of it.
    """
    colours, free_pieces = inventory.puzzle.tile_colours[::4], inventory.free_pieces
    grey_counts, inward = (colours == GREY).sum(1), find_inward_sides(colours == GREY)
    is_inner, is_edge = grey_counts == 0, grey_counts == 1
    saved_counts, free_counts = (
        np.bincount(grey_counts[p], minlength=5) for p in (group, free_pieces)
    )
    shares = (saved_counts / np.maximum(free_counts, 1))[grey_counts]
    is_outside = (shares > 0) & ~np.isin(np.arange(len(colours)), group)
    weights = np.repeat(shares[free_pieces], 4)
    expected = np.bincount(colours[free_pieces].ravel(), weights, inventory.wildcard)
    actual = np.bincount(colours[group].ravel(), minlength=inventory.wildcard)
    deficits = ((np.maximum(expected - actual, 0) / np.maximum(expected, 1)) ** 2)[colours]
    deficits[colours == GREY] = 0
    repeats = ((colours[:, :, None] == colours[:, None]).sum((1, 2)) - 4) / 2
    return np.array(
        [
            is_outside & is_inner,
            is_outside & is_edge,
            deficits.sum(1) * is_inner,
            (deficits * inward).sum(1),
            (deficits * ~inward).sum(1) * ~is_inner,
            repeats * is_inner,
            repeats * is_edge,
        ]
    )
