"""Random completion of a partial board."""

import numpy as np

from e2tui.puzzle.model import EMPTY, GREY, Board, Puzzle


def fill_randomly(puzzle: Puzzle, partial: Board, rng: np.random.Generator) -> Board:
    """Fill the empty cells at random. The pins and the tiles of `partial` stay."""
    pinned = np.array(puzzle.pinned_board)
    board = np.where(pinned != EMPTY, pinned, partial)
    rim, grey = puzzle.neighbours < 0, puzzle.tile_colours == GREY
    unused_pieces = rng.permutation(
        np.setdiff1d(np.arange(puzzle.cell_count), board[board != EMPTY] // 4)
    )
    for grey_count in range(3):
        cells = np.flatnonzero((board == EMPTY) & (rim.sum(1) == grey_count))
        pieces = unused_pieces[grey[4 * unused_pieces].sum(1) == grey_count]
        tiles = 4 * pieces[:, None] + rng.permuted(np.tile(np.arange(4), (len(cells), 1)), axis=1)
        fits = (grey[tiles] == rim[cells, None]).all(2)
        board[cells] = tiles[np.arange(len(cells)), fits.argmax(1)]
    return tuple(board.tolist())
