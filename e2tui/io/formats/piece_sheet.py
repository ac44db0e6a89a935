"""Renders a puzzle's pieces, shuffled, as an SVG of A4 pages to print and cut out."""

import random
from collections.abc import Iterator
from html import escape
from itertools import batched

from e2tui.io.registry import DEFAULT_PIECE_MILLIMETRES
from e2tui.io.source import sanitise_name
from e2tui.puzzle.model import GREY, Puzzle, Sides
from e2tui.puzzle.pieces import count_colours, rotate_sides
from e2tui.rendering.palette import get_colour_hex

type SheetPiece = tuple[Sides, int | None]
"""The sides as drawn, and the cell if the piece is pinned."""

_PAGE_WIDTH, _PAGE_HEIGHT, _MARGIN, _HEADER_HEIGHT, _GAP = 210, 297, 10, 18, 2
"""In millimetres. A piece is drawn in units of a hundredth of its side, from its centre."""
_STYLE = "@page{size:A4;margin:0}text{font-family:sans-serif}"
_OUTLINE = 'stroke="#000" stroke-width="0.6" stroke-linejoin="round"'


def render_sheet(
    puzzle: Puzzle, about: str, piece_size: float = DEFAULT_PIECE_MILLIMETRES
) -> bytes:
    """`piece_size` is the side of a piece in millimetres."""
    pitch = piece_size + _GAP
    column_count = int((_PAGE_WIDTH - 2 * _MARGIN + _GAP) // pitch)
    row_count = int((_PAGE_HEIGHT - 2 * _MARGIN - _HEADER_HEIGHT + _GAP) // pitch)
    pages = [*batched(_shuffle_pieces(puzzle), column_count * row_count, strict=False)]
    height = _PAGE_HEIGHT * len(pages)
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_PAGE_WIDTH}mm" height="{height}mm" '
        f'viewBox="0 0 {_PAGE_WIDTH} {height}">',
        f"<title>{escape(puzzle.name)}</title><style>{_STYLE}</style><defs>",
        *map(_define_side, (GREY, *sorted(count_colours(puzzle.pieces)))),
        f'</defs><rect width="{_PAGE_WIDTH}" height="{height}" fill="#fff"/>',
    ]
    for page_index, pieces in enumerate(pages):
        top = _PAGE_HEIGHT * page_index + _MARGIN
        elements.append(f'<g transform="translate({_MARGIN} {top})">')
        elements += _render_header(puzzle, piece_size, f"page {page_index + 1} of {len(pages)}")
        for index, piece in enumerate(pieces):
            row, column = divmod(index, column_count)
            x, y = column * pitch + piece_size / 2, _HEADER_HEIGHT + row * pitch + piece_size / 2
            transform = f"translate({x:g} {y:g}) scale({piece_size / 100:g})"
            elements.append(f'<g transform="{transform}">{_render_piece(piece, puzzle.width)}</g>')
        elements.append("</g>")
    return "\n".join([*elements, "</svg>\n"]).encode()


def _shuffle_pieces(puzzle: Puzzle) -> list[SheetPiece]:
    """A piece file may list the solution, so its order and turns are not kept. Pins are upright."""
    rng = random.Random(str(puzzle.pieces))
    pieces: list[SheetPiece] = [(rotate_sides(p, rng.randrange(4)), None) for p in puzzle.pieces]
    for cell, tile in puzzle.pins:
        pieces[tile // 4] = rotate_sides(puzzle.pieces[tile // 4], tile % 4), cell
    rng.shuffle(pieces)
    return pieces


def _define_side(colour: int) -> str:
    """Return the lower triangle of a piece. Its number identifies it in print without colour."""
    if colour == GREY:
        marks = '<path d="M-34,34 34,34 50,50 -50,50z"/>'
    else:
        # The underline tells 6 from 9 on a turned piece.
        marks = (
            f'<circle cy="32" r="15" fill="#fff" {_OUTLINE}/>'
            f'<text y="37" font-size="{17 if colour < 100 else 13}" font-weight="bold" '
            f'text-anchor="middle">{colour}</text><rect x="-6" y="39.5" width="12" height="1.5"/>'
        )
    fill = "#ddd" if colour == GREY else get_colour_hex(colour)
    triangle = f'<path d="M0,0 -50,50 50,50z" fill="{fill}" {_OUTLINE}/>'
    return f'<g id="side{colour}">{triangle}{marks}</g>'


def _render_piece(piece: SheetPiece, board_width: int) -> str:
    sides, cell = piece
    elements = [
        f'<use href="#side{colour}" transform="rotate({90 * (side + 2) % 360})"/>'
        for side, colour in enumerate(sides)
    ]
    if cell is not None:
        row, column = divmod(cell, board_width)
        elements.append(
            '<path d="M0,-17 16,-6 16,12 -16,12 -16,-6z" stroke="#fff" stroke-width="1.5"/>'
            f'<text y="6" font-size="{14 if max(row, column) < 10 else 10}" font-weight="bold" '
            f'fill="#fff" text-anchor="middle">{row},{column}</text>'
        )
    return "".join(elements)


def _render_header(puzzle: Puzzle, piece_size: float, page: str) -> Iterator[str]:
    title = f"{sanitise_name(puzzle.name, 40)}: {puzzle.width}×{puzzle.height}, {page}"
    yield f'<text y="4" font-size="4" font-weight="bold">{escape(title)}</text>'
    yield (
        '<text y="9.5" font-size="3.2">Join equal numbers, with the black bars on the outside. '
        f"Print at 100%, so that a piece is {piece_size:g} mm wide.</text>"
    )
    if puzzle.pins:
        yield (
            '<text y="14" font-size="3.2">A piece with an arrow is fixed at that row,column '
            "(from 0 at the top left), with the arrow pointing up.</text>"
        )
