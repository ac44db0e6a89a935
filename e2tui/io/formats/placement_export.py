"""Writes a board as piece numbers and turns, in the numbering of its own puzzle.

Rows and columns count from 0 and pieces from 1. Turns are clockwise quarter turns.
"""

from itertools import batched

from e2tui.puzzle.model import EMPTY, Board, Puzzle


def write_grid(puzzle: Puzzle, board: Board) -> bytes:
    cells = ["-/-" if tile == EMPTY else f"{tile // 4 + 1}/{tile % 4}" for tile in board]
    cell_width = len(f"{puzzle.cell_count}/0")
    rows = batched((cell.rjust(cell_width) for cell in cells), puzzle.width, strict=True)
    return "".join(f"{' '.join(row)}\n" for row in rows).encode()


def write_csv(puzzle: Puzzle, board: Board) -> bytes:
    rows = (
        f"{cell // puzzle.width},{cell % puzzle.width},{tile // 4 + 1},{tile % 4}\n"
        for cell, tile in enumerate(board)
        if tile != EMPTY
    )
    return "".join(["row,column,piece,turns\n", *rows]).encode()
