"""A board's fingerprint, which ignores colour names, piece numbers and rotation of the board.

Each of the four rotations has its colours renumbered in order of first appearance. The fingerprint
is a hash of the smallest result. Fingerprints are stored and published, so this must never change.
"""

import hashlib

from e2tui.puzzle.board_arrays import Codes, encode_grid, iterate_chunks, rotate_boards
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import GREY

FINGERPRINT_LENGTH = 16
_GREY = bytes([GREY])
_ALL_COLOURS = bytes(range(256))


def compute_fingerprint(grid: EdgeGrid) -> str:
    return compute_fingerprints(encode_grid(grid))[0]


def compute_fingerprints(codes: Codes) -> list[str]:
    fingerprints = []
    for chunk in iterate_chunks(codes):
        rotations = [rotate_boards(codes[chunk], turns).copy() for turns in range(4)]
        for boards in zip(*rotations, strict=True):
            palette = _list_colours(boards[0].tobytes())
            width, colours = min(
                (board.shape[1], _renumber_colours(board.tobytes(), palette)) for board in boards
            )
            digest = hashlib.sha256(bytes([width]) + colours).hexdigest()
            fingerprints.append(digest[:FINGERPRINT_LENGTH])
    return fingerprints


def find_colour_table(source: Codes, target: Codes) -> bytes | None:
    """Return the table for `recolour_boards` that turns `source` into a rotation of `target`."""
    colours = source.tobytes()
    for rotated in (rotate_boards(target, turns) for turns in range(4)):
        if rotated.shape == source.shape:
            expected = rotated.tobytes()
            table = bytes.maketrans(colours, expected)
            is_injective = len(_list_colours(colours)) == len(_list_colours(expected))
            if is_injective and table[GREY] == GREY and colours.translate(table) == expected:
                return table
    return None


def _list_colours(colours: bytes) -> bytes:
    """Return the distinct colours other than grey. This is much faster than a `set`."""
    return _ALL_COLOURS.translate(None, _ALL_COLOURS.translate(None, colours) + _GREY)


def _renumber_colours(colours: bytes, palette: bytes) -> bytes:
    by_appearance = bytes(sorted(palette, key=colours.find))
    return colours.translate(bytes.maketrans(by_appearance, _ALL_COLOURS[1 : len(palette) + 1]))
