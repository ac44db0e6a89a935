"""Message passing: each cell sends its neighbours a distribution over their seam's colour.

A tile's weight in a cell is the product of the messages for its four colours, over the claims of
all other cells on its piece. A claim is a cell's message to a piece: the product alone, over the
weight of all other pieces there. Excluding a cell's own claim matters only for its most probable
piece, so only that one is stored, and memory is linear in the cell count.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from e2tui.search.kernels.jit import kernel, routine

MESSAGE_FLOOR = 1e-4
"""This is added to every colour of a message, so that a seam may mismatch."""
MIN_PEAK_FRACTION, MIN_FRACTION = 1e-3, 1e-7
DAMPING = 0.2


class FactorGraph(NamedTuple):
    neighbours: NDArray[np.int64]
    colours: NDArray[np.uint8]
    """The four colours of each tile."""
    tiles: NDArray[np.int64]
    """The unpinned tiles, sorted by their upper colour."""
    starts: NDArray[np.int64]
    """The index in `tiles` at which each colour starts."""
    messages: NDArray[np.float64]
    """The incoming probability by cell, side and colour. The border sends grey."""
    best_tiles: NDArray[np.int64]
    confidence: NDArray[np.float64]
    own_claims: NDArray[np.float64]
    claims: NDArray[np.float64]
    """The sum of the claims on each piece in the last sweep."""
    new_claims: NDArray[np.float64]
    candidates: NDArray[np.int64]
    weights: NDArray[np.float64]
    totals: NDArray[np.float64]
    """The sums of the candidates' weights, by side and colour."""


@routine
def _compute_tile_weights(graph: FactorGraph, cell: int) -> int:
    """List the tiles that fit the side with the most peaked message. Return their number."""
    messages, count, peak_side, peak = graph.messages[cell], 0, 0, 0.0
    for side in range(4):
        for colour in range(messages.shape[1]):
            graph.totals[side, colour] = 0
            if messages[side, colour] > peak:
                peak_side, peak = side, messages[side, colour]
    for colour in range(messages.shape[1]):
        if messages[peak_side, colour] > MIN_PEAK_FRACTION * peak:
            for index in range(graph.starts[colour], graph.starts[colour + 1]):
                tile = graph.tiles[index] & ~3 | graph.tiles[index] + peak_side & 3
                weight = 1 / graph.claims[tile >> 2]
                for side in range(4):
                    weight *= messages[side, graph.colours[tile, side]]
                for side in range(4):
                    graph.totals[side, graph.colours[tile, side]] += weight
                graph.candidates[count], graph.weights[count] = tile, weight
                count += weight > 0
    return count


@routine
def _claim_pieces(graph: FactorGraph, cell: int, count: int) -> None:
    candidates, weights, total, best, best_weight = graph.candidates, graph.weights, 0.0, 0, 0.0
    for index in range(count):
        total += weights[index]
        if weights[index] > weights[best]:
            best = index
    best_piece = candidates[best] >> 2
    for index in range(count):
        piece = candidates[index] >> 2
        if piece == best_piece:
            best_weight += weights[index]
        else:
            graph.new_claims[piece] += weights[index] * graph.claims[piece] / total
    claim = best_weight * graph.claims[best_piece] / max(total - best_weight, MIN_FRACTION * total)
    graph.new_claims[best_piece] += claim
    graph.own_claims[cell] = claim
    graph.best_tiles[cell], graph.confidence[cell] = candidates[best], weights[best] / total


@routine
def _send_message(graph: FactorGraph, cell: int, side: int) -> None:
    """Update the message to a neighbour, dividing out the message received from it."""
    totals, incoming, total = graph.totals[side], graph.messages[cell, side], 0.0
    outgoing = graph.messages[graph.neighbours[cell, side], side ^ 2]
    for colour in range(1, len(totals)):
        total += totals[colour] / incoming[colour]
    for colour in range(1, len(totals)):
        fraction = totals[colour] / incoming[colour] / total
        probability = fraction * (1 - len(totals) * MESSAGE_FLOOR) + MESSAGE_FLOOR
        outgoing[colour] += (1 - DAMPING) * (probability - outgoing[colour])


@kernel
def update_cells(graph: FactorGraph, cells: NDArray[np.int64]) -> int:
    """Update the messages and claims of `cells`, and return the number of tiles evaluated."""
    tile_count = 0
    for cell in cells:
        best_piece = graph.best_tiles[cell] >> 2
        claims = graph.claims[best_piece]
        graph.claims[best_piece] = max(claims - graph.own_claims[cell], MIN_FRACTION * claims)
        count = _compute_tile_weights(graph, cell)
        if count:
            _claim_pieces(graph, cell, count)
            for side in range(4):
                if graph.neighbours[cell, side] >= 0:
                    _send_message(graph, cell, side)
        graph.claims[best_piece] = claims
        tile_count += count
    return tile_count
