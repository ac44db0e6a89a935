"""A plain reference for the exact search, and random small puzzles with every awkward feature."""

import random

from msgspec.structs import replace

from e2tui.puzzle.model import Puzzle

SHAPES = [(2, 2), (2, 3), (5, 2), (3, 3), (3, 3), (4, 3), (3, 4), (4, 4)]
STEPS = [(-1, 0), (0, 1), (1, 0), (0, -1)]


def rotate(sides, turns=1):
    return tuple(sides[(side - turns) % 4] for side in range(4))


def rotate_board(rows):
    return tuple(tuple(rotate(sides) for sides in row) for row in zip(*rows[::-1], strict=True))


def list_boards(puzzle, max_mismatches):
    """Return the colours of every legal board with at most `max_mismatches`, in rows."""
    width, height = puzzle.width, puzzle.height
    pins = {cell: rotate(puzzle.pieces[tile // 4], tile % 4) for cell, tile in puzzle.pins}
    pinned_pieces = {tile // 4 for _, tile in puzzle.pins}
    boards = []

    def extend(placed, pieces, budget):
        row, column = divmod(len(placed), width)
        if row == height:
            boards.append(tuple(placed[start:][:width] for start in range(0, len(placed), width)))
            return
        border = [not (0 <= row + y < height and 0 <= column + x < width) for y, x in STEPS]
        options = {rotate(piece, turns): n for n, piece in enumerate(pieces) for turns in range(4)}
        if len(placed) in pins:
            options = {pins[len(placed)]: len(pieces)}
        for sides, index in options.items():
            if [colour == 0 for colour in sides] == border:
                cost = row > 0 and placed[-width][2] != sides[0]
                cost += column > 0 and placed[-1][1] != sides[3]
                if cost <= budget:
                    extend((*placed, sides), pieces[:index] + pieces[index + 1 :], budget - cost)

    extend((), [s for n, s in enumerate(puzzle.pieces) if n not in pinned_pieces], max_mismatches)
    return boards


def normalise_board(rows):
    rotations = [rows]
    for _ in range(3):
        rotations.append(rotate_board(rotations[-1]))
    return min(each for each in rotations if len(each) == len(rows))


def get_colour_rows(puzzle, board):
    colours = tuple(rotate(puzzle.pieces[tile // 4], tile % 4) for tile in board)
    return tuple(colours[n : n + puzzle.width] for n in range(0, len(board), puzzle.width))


def create_random_puzzle(seed, max_flaws=0, shapes=SHAPES, palette=None):
    """Colour a board's seams, perhaps symmetrically; change or swap some sides; pin some cells."""
    rng = random.Random(seed)
    width, height = rng.choice(shapes)
    cell_count = width * height
    # Colours 64 apart share a bit of the kernel's parity mask.
    colour_count = rng.randint(1, 3) + (cell_count > 9) + (cell_count > 12)
    colours = palette or rng.sample([1, 2, 3, 63, 64, 65, 66, 127], colour_count)
    is_symmetric, seam_colours = rng.random() < 0.25, {}

    def get_colour(row, column, y, x):
        if not (0 <= row + y < height and 0 <= column + x < width):
            return 0
        seam = (2 * row + y - height + 1, 2 * column + x - width + 1)
        seam = max(seam, (-seam[0], -seam[1])) if is_symmetric else seam
        return seam_colours.setdefault(seam, rng.choice(colours))

    cells = [divmod(cell, width) for cell in range(cell_count)]
    pieces = [[get_colour(*cell, *step) for step in STEPS] for cell in cells]
    sides = [(piece, side) for piece in pieces for side in range(4) if piece[side]]
    for _ in range(rng.randint(0, max_flaws)):
        (first, a), (second, b) = rng.sample(sides, 2)
        replacement = first[a] if rng.random() < 0.7 else rng.choice(colours)
        first[a], second[b] = second[b], replacement
    turns = [rng.randrange(4) for _ in pieces]
    turned = tuple(rotate(piece, -count) for piece, count in zip(pieces, turns, strict=True))
    pin_count = rng.choice([0, 0, 1, 1, 2, rng.randint(0, cell_count)])
    pins = tuple(
        (cell, 4 * cell + turns[cell]) for cell in rng.sample(range(cell_count), pin_count)
    )
    return replace(Puzzle(f"random {seed}", width, height, turned), pins=pins)
