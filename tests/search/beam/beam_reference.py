"""A plain implementation of the beam search's ranking, which recomputes everything from a board."""

import math
from collections import Counter
from functools import cache

from e2tui.puzzle.model import EMPTY, GREY

PIN_MISMATCH_WEIGHT = 0.02


@cache
def count_pairings(supply, demand, z):
    if supply < 0:
        return 0
    if demand:
        unmatched = z * count_pairings(supply, demand - 1, z)
        return unmatched + supply * count_pairings(supply - 1, demand - 1, z)
    if supply == 0:
        return 1
    return z * count_pairings(supply - 1, 0, z) + (supply - 1) * count_pairings(supply - 2, 0, z)


def is_inward(is_rim, side):
    return sum(is_rim) == 1 and is_rim[(side + 2) % 4]


def get_colours(puzzle, tile):
    return tuple(puzzle.tile_colours[tile].tolist())


def count_mismatches(puzzle, board):
    """Count the mismatched seams between placed tiles, except those between two pins."""
    pins = dict(puzzle.pins)
    return sum(
        get_colours(puzzle, board[cell])[side] != get_colours(puzzle, board[other])[(side + 2) % 4]
        for cell, neighbours in enumerate(puzzle.neighbours.tolist())
        for side, other in enumerate(neighbours)
        if other > cell and EMPTY not in (board[cell], board[other])
        if not (cell in pins and other in pins)
    )


@cache
def count_supply(puzzle, pieces):
    """Return the counts of the pieces' inward sides, other sides, and sides along the frame."""
    inward, supply, frame = Counter(), Counter(), Counter()
    for piece in pieces:
        is_grey = [colour == GREY for colour in puzzle.pieces[piece]]
        for side, colour in enumerate(puzzle.pieces[piece]):
            (inward if is_inward(is_grey, side) else supply)[colour] += colour != GREY
            frame[colour] += any(is_grey) and not is_inward(is_grey, side) and colour != GREY
    return inward, supply, frame


def list_unused(puzzle, board):
    return frozenset(range(puzzle.cell_count)) - {tile // 4 for tile in board if tile != EMPTY}


def compute_colour_features(puzzle, board):
    demand, supply, _ = map(Counter, count_supply(puzzle, list_unused(puzzle, board)))
    _, first_supply, frame_supply = count_supply(puzzle, list_unused(puzzle, puzzle.pinned_board))
    for cell, neighbours in enumerate(puzzle.neighbours.tolist()):
        is_rim = [other < 0 for other in neighbours]
        for side, other in enumerate(neighbours):
            is_open = board[cell] == EMPTY and other >= 0 and board[other] != EMPTY
            if is_open and not is_inward(is_rim, side):
                demand[get_colours(puzzle, board[other])[(side + 2) % 4]] += 1
    features = Counter()
    for colour in range(1, puzzle.tile_colours.max() + 1):
        m, f = supply[colour], demand[colour]
        prefix = "frame" if 2 * frame_supply[colour] > first_supply[colour] else "inner"
        for name, value in {
            "pairings": math.log(count_pairings(m, f, 0.5)),
            "higher fugacity": math.log(count_pairings(m, f, 1) / count_pairings(m, f, 0.5)),
            "demand * log supply": f * math.log(m + 1),
            "log supply": math.log(m + 1),
            "supply * log supply": m * math.log(m + 1),
            "log surplus": math.log(max(m - f, 0) + 1),
            "odd surplus": max(m - f, 0) % 2,
            "no supply": m == 0,
        }.items():
            features[f"{prefix}: {name}"] += value
    return features


def compute_frontier_features(puzzle, board, sides):
    """Count tiles among the pieces that `board` has left. `sides` are up, left, right and down."""
    pins, features, neighbours = dict(puzzle.pins), Counter(), puzzle.neighbours.tolist()
    tiles = [
        get_colours(puzzle, 4 * p + turns) for p in list_unused(puzzle, board) for turns in range(4)
    ]

    def get_open_colour(cell, side):
        other = neighbours[cell][side]
        is_open = cell >= 0 and board[cell] == EMPTY and other >= 0 and other not in pins
        return (
            is_open and board[other] != EMPTY and get_colours(puzzle, board[other])[(side + 2) % 4]
        )

    def list_tiles(cell):
        for tile in tiles:
            if [colour == GREY for colour in tile] == [other < 0 for other in neighbours[cell]]:
                clash_count = sum(
                    get_colours(puzzle, pins[other])[(side + 2) % 4] != tile[side]
                    for side, other in enumerate(neighbours[cell])
                    if other in pins
                )
                yield tile, PIN_MISMATCH_WEIGHT**clash_count

    def compare_counts(weighted_pairs, first, second):
        """Return the count of the pair of colours, and what independent colours would give."""
        total = sum(weight for _, _, weight in weighted_pairs) + 1e-9
        first_count = sum(weight for a, _, weight in weighted_pairs if a == first)
        second_count = sum(weight for _, b, weight in weighted_pairs if b == second)
        count = sum(weight for a, b, weight in weighted_pairs if (a, b) == (first, second))
        return count, first_count * second_count / total

    def list_chains(cells, along):
        """Return each way to tile a line of cells with matching tiles, and its weight."""
        chains = [((tile,), weight) for tile, weight in list_tiles(cells[0])]
        for cell in cells[1:]:
            following = list(list_tiles(cell))
            chains = [
                ((*chain, tile), weight * tile_weight)
                for chain, weight in chains
                for tile, tile_weight in following
                if chain[-1][along] == tile[(along + 2) % 4]
            ]
        return chains

    def add_feature(name, cells, side, pairs, colours, offset):
        count, expected = compare_counts(pairs, *colours)
        value = math.log((count + offset) / (expected + offset))
        features[name] += value
        if any(min(neighbours[cell]) < 0 for cell in cells):
            features[f"{name}, on the frame"] += value
        if side == left and offset == 1:
            features[f"{name}, in a column"] += value

    up, left, right, down = sides
    for cell, cell_neighbours in enumerate(neighbours):
        is_rim = [other < 0 for other in cell_neighbours]
        for side, cross_side, along in ((up, left, right), (left, up, down)):
            cells, colours, following = [], [], cell
            while len(cells) < 3 and (colour := get_open_colour(following, side)):
                cells, colours = [*cells, following], [*colours, colour]
                following = neighbours[following][along]
            if not cells:
                continue
            kind = "inward" if is_inward(is_rim, side) else "frame" if any(is_rim) else "inner"
            count = sum(tile[side] == colours[0] for tile, _ in list_tiles(cell))
            features[f"{kind} seam: log tiles"] += math.log(count + 0.3)
            cross_colour = get_open_colour(cell, cross_side)
            if cross_colour and side == up:
                pairs = [(tile[up], tile[left], weight) for tile, weight in list_tiles(cell)]
                add_feature("corner: any", [cell], side, pairs, (colours[0], cross_colour), 0.2)
            if len(cells) > 1:
                chains = list_chains(cells[:2], along)
                pairs = [(a[side], b[side], weight) for (a, b), weight in chains]
                add_feature("pair: many", cells[:2], side, pairs, colours[:2], 1)
            if len(cells) > 1 and cross_colour:
                pairs = [
                    (a[cross_side], b[side], w) for (a, b), w in chains if a[side] == colours[0]
                ]
                add_feature("bend: any", cells[:2], side, pairs, (cross_colour, colours[1]), 0.2)
            if len(cells) > 2:
                chains = list_chains(cells, along)
                pairs = [(a[side], c[side], w) for (a, b, c), w in chains if b[side] == colours[1]]
                add_feature("line: many", cells, side, pairs, colours[::2], 1)
    return features


def list_children(puzzle, board, cell):
    """Return the boards with one more tile in `cell`, one for each distinct set of colours."""
    unused = list_unused(puzzle, board)
    is_rim = [other < 0 for other in puzzle.neighbours[cell]]
    children = {}
    for tile in range(4 * puzzle.cell_count):
        colours = get_colours(puzzle, tile)
        if tile // 4 in unused and [colour == GREY for colour in colours] == is_rim:
            children.setdefault(colours, (*board[:cell], tile, *board[cell + 1 :]))
    return children
