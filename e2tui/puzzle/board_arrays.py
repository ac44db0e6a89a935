"""Operations on many boards at once.

A code is the four placed colours of a cell in one 32-bit integer, with the up side in the lowest
byte. An array of codes has the shape (board, row, column), and one of tiles (board, cell).
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import IllegalBoardError
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import (
    DOWN,
    EMPTY,
    GREY,
    LEFT,
    RIGHT,
    UP,
    Board,
    Puzzle,
    build_neighbour_table,
)

CODE_TYPE = np.dtype("<u4")
TILE_TYPE = np.dtype("<i2")
CELLS_PER_CHUNK = 1 << 16
"""The temporary arrays for this many cells fit in a processor's cache."""

type Codes = NDArray[np.uint32]
type Tiles = NDArray[np.int16]


def pack_board(board: Board) -> bytes:
    """Return `board` in two bytes per cell, a twentieth of the memory of a tuple."""
    return np.array(board, TILE_TYPE).tobytes()


def unpack_boards(packed_boards: Sequence[bytes], cell_count: int) -> Tiles:
    return np.frombuffer(b"".join(packed_boards), TILE_TYPE).reshape(-1, cell_count)


def iterate_chunks(boards: Codes | Tiles) -> Iterator[slice]:
    step = max(CELLS_PER_CHUNK // int(np.prod(boards.shape[1:])), 1)
    return (slice(start, start + step) for start in range(0, len(boards), step))


def encode_colours(colours: bytes, width: int, height: int) -> Codes:
    """Return the codes of boards that are given as four colours for each cell."""
    return np.frombuffer(colours, CODE_TYPE).reshape(-1, height, width)


def encode_grid(grid: EdgeGrid) -> Codes:
    return encode_colours(np.array(grid.edges, np.uint8).tobytes(), grid.width, grid.height)


def encode_tiles(puzzle: Puzzle, tiles: Tiles) -> Codes:
    """Return the codes of complete boards."""
    tile_codes = np.frombuffer(puzzle.tile_colours.tobytes(), CODE_TYPE)
    return tile_codes[tiles].reshape(-1, puzzle.height, puzzle.width)


def decode_grid(board_codes: Codes) -> EdgeGrid:
    """Return the grid of one board, whose codes have the shape (row, column)."""
    height, width = board_codes.shape
    colours = board_codes.tobytes()
    edges = zip(colours[UP::4], colours[RIGHT::4], colours[DOWN::4], colours[LEFT::4], strict=True)
    return EdgeGrid(width, height, tuple(edges))


def get_colours(codes: Codes) -> NDArray[np.uint8]:
    """Return the colours of `codes`, with a last axis for the four sides."""
    return np.ascontiguousarray(codes).view(np.uint8).reshape(*codes.shape, 4)


def rotate_codes(codes: Codes, turns: int) -> Codes:
    """Rotate each tile in place by `turns` clockwise quarter turns, from 0 to 3."""
    return codes << np.uint32(8 * turns) | codes >> np.uint32(32 - 8 * turns) if turns else codes


def rotate_boards(codes: Codes, turns: int) -> Codes:
    """Rotate each whole board by `turns` clockwise quarter turns, from 0 to 3."""
    return rotate_codes(np.rot90(codes, -turns, (1, 2)), turns)


def mirror_boards(codes: Codes) -> Codes:
    colours = get_colours(codes)[:, :, ::-1, [UP, LEFT, DOWN, RIGHT]]
    return encode_colours(colours.tobytes(), *codes.shape[:0:-1])


def recolour_boards(codes: Codes, colour_table: bytes) -> Codes:
    """Replace each colour by its entry in the 256 bytes of `colour_table`."""
    return encode_colours(codes.tobytes().translate(colour_table), *codes.shape[:0:-1])


def get_piece_types(codes: Codes) -> Codes:
    """Return the smallest rotation of each tile's code, with one row for each board."""
    types = np.minimum(codes, rotate_codes(codes, 2))
    types = np.minimum(types, np.minimum(rotate_codes(codes, 1), rotate_codes(codes, 3)))
    return types.reshape(len(codes), -1)


def compute_scores(codes: Codes) -> NDArray[np.int64]:
    """Return each board's number of matched seams. Grey never counts as a match."""
    right, down = codes[:, :, :-1] >> 8 & 255, codes[:, :-1] >> 16 & 255
    horizontal = (right == codes[:, :, 1:] >> 24) & (right != GREY)
    vertical = (down == codes[:, 1:] & 255) & (down != GREY)
    scores: NDArray[np.int64] = horizontal.sum((1, 2)) + vertical.sum((1, 2))
    return scores


def has_valid_border(codes: Codes) -> NDArray[np.bool_]:
    """Return whether each board has grey on the border and only there, and so no empty cell."""
    is_border = build_neighbour_table(*codes.shape[:0:-1]).ravel() < 0
    is_grey = get_colours(codes).reshape(len(codes), -1) == GREY
    return np.all(is_grey == is_border, axis=1)


def is_legal(puzzle: Puzzle, tiles: Tiles) -> NDArray[np.bool_]:
    """Return whether each complete board satisfies the rules of `Puzzle.check_board`."""
    pinned = np.array(puzzle.pinned_board)
    uses_each_piece = np.all(np.sort(tiles >> 2) == np.arange(puzzle.cell_count), axis=1)
    keeps_pins = np.all((tiles == pinned) | (pinned == EMPTY), axis=1)
    codes = encode_tiles(puzzle, tiles.clip(0, 4 * puzzle.cell_count - 1))
    return uses_each_piece & keeps_pins & has_valid_border(codes)


def check_packed_boards(puzzle: Puzzle, packed_boards: Sequence[bytes]) -> None:
    """Raise an `IllegalBoardError` unless all are complete, legal boards of `puzzle`."""
    if any(len(packed) != TILE_TYPE.itemsize * puzzle.cell_count for packed in packed_boards):
        raise IllegalBoardError(f"a kept board does not have {puzzle.cell_count} cells")
    tiles = unpack_boards(packed_boards, puzzle.cell_count)
    if not all(is_legal(puzzle, tiles[chunk]).all() for chunk in iterate_chunks(tiles)):
        raise IllegalBoardError("a kept board is not legal")


def find_tiles(puzzle: Puzzle, codes: Codes) -> Tiles:
    """Invert `encode_tiles`. Boards of other pieces give tiles that do not encode to `codes`."""
    pinned = np.array(puzzle.pinned_board, TILE_TYPE)
    free_cells = np.flatnonzero(pinned == EMPTY)
    pieces = np.setdiff1d(np.arange(puzzle.cell_count), pinned // 4)
    tile_codes = np.frombuffer(puzzle.tile_colours.tobytes(), CODE_TYPE).reshape(-1, 4)
    pieces = pieces[tile_codes[pieces].min(1).argsort(kind="stable")]
    cells = free_cells[get_piece_types(codes)[:, free_cells].argsort(kind="stable")]
    cell_codes = np.take_along_axis(codes.reshape(len(codes), -1), cells, 1)
    turns = (tile_codes[pieces] == cell_codes[..., None]).argmax(2)
    tiles = np.tile(pinned, (len(codes), 1))
    np.put_along_axis(tiles, cells, 4 * pieces + turns, 1)
    return tiles
