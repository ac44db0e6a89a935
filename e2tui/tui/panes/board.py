"""Draws the main board pane, with its score, legend and scrollbars."""

from collections.abc import Collection
from itertools import product

from textual.geometry import Offset, Region, Size

from e2tui.puzzle.model import EMPTY, Board, Puzzle
from e2tui.puzzle.region import find_mismatched_sides
from e2tui.rendering.board import BoardStyle, draw_board
from e2tui.rendering.canvas import Canvas, Span
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import EMPHASIS, LABEL, build_key_hint, draw_frame, fit_spans
from e2tui.rendering.text import format_count
from e2tui.rendering.theme import AMBER, FAINT, GOLD
from e2tui.rendering.tiles import get_mark_legend


def compute_scroll_limit(puzzle: Puzzle, style: BoardStyle, width: int, height: int) -> Offset:
    """Return the largest scroll offset of the board in a pane of `width` by `height`."""
    columns, rows = style.get_size(puzzle)
    max_x = max(columns - width + 2, 0)
    return Offset(max_x, max(rows + bool(max_x) - height + 2, 0))  # A scrollbar takes a row.


def _get_window(puzzle: Puzzle, style: BoardStyle, scroll: Offset, pane_size: Size) -> Region:
    """Return the visible part of the board's drawing."""
    limit = compute_scroll_limit(puzzle, style, *pane_size)
    columns, rows = style.get_size(puzzle)
    return Region(*scroll, columns - limit.x, rows - limit.y)


def get_tile_area(style: BoardStyle, cells: Region) -> Region:
    """Return the part of the board's drawing that shows a rectangle of `cells`."""
    scale = style.scale
    return Region(
        2 * scale * cells.x, scale * cells.y, 2 * scale * cells.width, scale * cells.height
    )


def locate_cell(
    puzzle: Puzzle, style: BoardStyle, scroll: Offset, pane_size: Size, point: Offset
) -> Offset:
    """Return the column and row of the cell nearest to a `point` of the pane."""
    window = _get_window(puzzle, style, scroll, pane_size)
    margin = Offset((pane_size.width - window.width) // 2, (pane_size.height - window.height) // 2)
    x, y = point - margin + scroll
    return Offset(x // (2 * style.scale), y // style.scale).clamp(puzzle.width, puzzle.height)


def draw_board_pane(
    puzzle: Puzzle,
    board: Board,
    title: str,
    style: BoardStyle,
    scroll: Offset,
    region: Collection[int],
    width: int,
    height: int,
) -> Canvas:
    """Draw the pane. Unless `region` is empty, its cells stand out from the others."""
    content = Canvas(width - 2, height - 2)
    limit = compute_scroll_limit(puzzle, style, width, height)
    columns, rows = style.get_size(puzzle)
    window = _get_window(puzzle, style, scroll, Size(width, height))
    held_cells = set(range(puzzle.cell_count)).difference(region) if region else set()
    drawing = draw_board(puzzle, board, style, window, held_cells)
    if style.letters:  # Fading is invisible without colours.
        _reverse_tiles(drawing, puzzle, style, window, region)
    content.paste_centred(drawing)
    if limit.x:
        thumb = _compute_thumb(scroll.x, content.width, columns)
        content.put_text(0, content.height - 1, "·" * content.width, CellStyle(FAINT))
        content.put_text(thumb.start, content.height - 1, "■" * len(thumb), CellStyle(AMBER))
    scroll_hint = build_key_hint("HJKL", "scroll") if limit else []
    footer = fit_spans([scroll_hint, *_build_legend(puzzle, board, style)], width - 6)
    pane = draw_frame(content, GOLD, title, _format_score(puzzle, board), footer)
    for y in _compute_thumb(scroll.y, rows - limit.y, rows) if limit.y else ():
        pane.put_text(width - 1, 1 + y, "█", CellStyle(AMBER))
    return pane


def _reverse_tiles(
    drawing: Canvas, puzzle: Puzzle, style: BoardStyle, window: Region, cells: Collection[int]
) -> None:
    for row, column in (divmod(cell, puzzle.width) for cell in cells):
        area = get_tile_area(style, Region(column, row, 1, 1)).intersection(window) - window.offset
        for y, x in product(area.line_range, area.column_range):
            drawing.styles[y][x] = drawing.styles[y][x]._replace(reverse=True)


def _format_score(puzzle: Puzzle, board: Board) -> list[Span]:
    if EMPTY in board:
        return [(f"{puzzle.cell_count - board.count(EMPTY)}/{puzzle.cell_count} placed", LABEL)]
    return [(str(puzzle.compute_score(board)), EMPHASIS), (f"/{puzzle.max_score}", LABEL)]


def _build_legend(puzzle: Puzzle, board: Board, style: BoardStyle) -> list[list[Span]]:
    mismatch, pin = get_mark_legend(style.scale, style.letters)
    mismatch_count = int(find_mismatched_sides(puzzle, board).sum()) // 2
    count_text = format_count(mismatch_count, "mismatch", "mismatches")
    return [
        [mismatch, (f" {count_text}", LABEL)] if style.marks else [(count_text, LABEL)],
        [pin, (f" {format_count(len(puzzle.pins), 'pin')}", LABEL)] if puzzle.pins else [],
    ]


def _compute_thumb(offset: int, visible_size: int, total_size: int) -> range:
    """Return the positions that a scrollbar's thumb covers."""
    length = max(visible_size * visible_size // total_size, 1)
    start = round((visible_size - length) * offset / (total_size - visible_size))
    return range(start, start + length)
