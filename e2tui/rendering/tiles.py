"""Draws a tile as pixels, as four facets or as letters."""

from collections import Counter
from functools import cache, lru_cache
from typing import NamedTuple

from e2tui.puzzle.model import DOWN, GREY, LEFT, RIGHT, UP
from e2tui.rendering.canvas import Canvas, Span
from e2tui.rendering.capabilities import CellStyle, ColourDepth, TerminalCapabilities
from e2tui.rendering.palette import get_colour_hex, get_colour_letter
from e2tui.rendering.theme import BACKGROUND, FAINT, GOLD, RED, SHADE, WHITE, blend_colours

MISMATCH: Span = ("✕", CellStyle(WHITE, "#d70000", bold=True))
_LETTER_MISMATCH = CellStyle(RED, bold=True, reverse=True)
_LETTER_PIN = CellStyle(GOLD, bold=True, reverse=True)
_TILE_CACHE_SIZE = 4096
"""This exceeds the tile count of a 50×50 board, whose redraws would otherwise miss the cache."""
_TINT_FRACTION, _EMPTY_TINT_FRACTION = 0.55, 0.4
_QUADRANTS = " ▘▝▀▖▌▞▛▗▚▐▜▄▙▟█"
_SHADING = ((WHITE, 0.13), (BACKGROUND, 0.12), (BACKGROUND, 0.22), (WHITE, 0.03))
"""Shading, as if lit from the upper left, shows a tile's outline where its neighbours match."""


class TileAppearance(NamedTuple):
    sides: tuple[int, ...] = (GREY,) * 4
    facing: tuple[int, ...] = (GREY,) * 4
    pinned: bool = False
    empty: bool = False
    faded: bool = False
    past_border: tuple[bool, bool] = (False, False)
    """Whether this is the extra column or the extra row that shared seams need."""

    def is_mismatched(self, side: int) -> bool:
        return GREY != self.sides[side] != self.facing[side] != GREY

    def get_seam_colour(self, side: int) -> int:
        return self.sides[side] or self.facing[side]

    def get_display_colour(self, colour: int) -> str:
        return blend_colours(get_colour_hex(colour), BACKGROUND, 0.7 * self.faded)


def get_mark_legend(scale: int, letters: bool) -> tuple[Span, Span]:
    """Return the marks of a mismatch and of a pin."""
    if letters:
        return ("✕", _LETTER_MISMATCH), ("b" if scale == 1 else "◉", _LETTER_PIN)
    if scale == 1:
        return MISMATCH, ("◆", CellStyle(FAINT, WHITE))
    return ("━", CellStyle(WHITE)), ("■", CellStyle(WHITE))


@lru_cache(maxsize=_TILE_CACHE_SIZE)
def draw_pixel_tile(
    tile: TileAppearance, scale: int, terminal: TerminalCapabilities, marks: bool
) -> Canvas:
    """Draw four pixels in two half blocks: a gap, the upper seam, the left seam and the centre."""
    canvas = Canvas(2, 1)
    is_past_right, is_past_bottom = tile.past_border
    centre = None if tile.empty or is_past_bottom else SHADE
    for x, side, split_glyph in ((0, LEFT, "▌"), (1, UP, "▀")):
        colour = tile.get_display_colour(tile.get_seam_colour(side))
        if tile.is_mismatched(side):
            split_style = CellStyle(tile.get_display_colour(tile.facing[side]), colour)
            canvas.put_text(x, 0, *(MISMATCH if marks else (split_glyph, split_style)))
        elif side == LEFT and not is_past_bottom:
            canvas.put_text(x, 0, "▄", CellStyle(colour))
        elif side == UP and not is_past_right:
            glyph, background = ("◆", WHITE) if tile.pinned else ("▀", centre)
            canvas.put_text(x, 0, glyph, CellStyle(colour, background))
    if tile.pinned and tile.is_mismatched(UP) and marks:
        canvas.put_text(1, 0, MISMATCH[0], MISMATCH[1]._replace(reverse=True))
    return canvas


@lru_cache(maxsize=_TILE_CACHE_SIZE)
def draw_facet_tile(
    tile: TileAppearance, scale: int, terminal: TerminalCapabilities, marks: bool
) -> Canvas:
    """Draw four triangles, with a white bar along each mismatched side."""
    canvas = Canvas(2 * scale, scale)
    if tile.empty:
        canvas.put_text(scale, scale // 2, "·", CellStyle(FAINT))
        return canvas
    colours = [tile.get_display_colour(colour) for colour in tile.sides]
    if terminal.depth == ColourDepth.TRUE:
        colours = [blend_colours(colours[side], *_SHADING[side]) for side in range(4)]
    for x, y, glyph, left_or_right, up_or_down in _compute_facets(scale):
        canvas.put_text(x, y, glyph, CellStyle(colours[left_or_right], colours[up_or_down]))
    for side in filter(tile.is_mismatched, range(4)) if marks else ():
        style = CellStyle(WHITE, colours[side])
        if side in (UP, DOWN):
            # Few fonts have an upper quarter block, so draw the lower three quarters inverted.
            bar = ("▆", CellStyle(colours[side], WHITE)) if side == UP else ("▂", style)
            canvas.put_text(1, 0 if side == UP else scale - 1, bar[0] * (2 * scale - 2), bar[1])
        else:
            for y in range(scale // 4, scale - scale // 4):
                canvas.put_text(*((0, y, "▌") if side == LEFT else (2 * scale - 1, y, "▐")), style)
    if tile.pinned and scale % 2:
        canvas.put_text(scale - 1, scale // 2, "██", CellStyle(WHITE))
    elif tile.pinned:
        canvas.put_text(scale - 1, scale // 2 - 1, "▄▄", CellStyle(WHITE, colours[UP]))
        canvas.put_text(scale - 1, scale // 2, "▀▀", CellStyle(WHITE, colours[DOWN]))
    return canvas


@cache
def _compute_facets(scale: int) -> list[tuple[int, int, str, int, int]]:
    """Return x, y, the quadrant block and its two sides for each character of a tile."""

    def get_side_at(x: int, y: int) -> int:
        dx_from_centre, dy_from_centre = x + 0.5 - 2 * scale, 2 * (y + 0.5 - scale)
        if abs(dx_from_centre) > abs(dy_from_centre):
            return RIGHT if dx_from_centre > 0 else LEFT
        return DOWN if dy_from_centre > 0 else UP

    facets = []
    for y in range(scale):
        for x in range(2 * scale):
            sides = [get_side_at(2 * x + dx, 2 * y + dy) for dy in (0, 1) for dx in (0, 1)]
            counts = Counter(sides)
            left_or_right = RIGHT if x >= scale else LEFT
            up_or_down = DOWN if 2 * y >= scale else UP
            if counts[UP] and counts[DOWN]:
                facets.append((x, y, "▄", DOWN, UP))
            else:
                quadrants = sum(1 << bit for bit, side in enumerate(sides) if side == left_or_right)
                facets.append((x, y, _QUADRANTS[quadrants], left_or_right, up_or_down))
    return facets


@lru_cache(maxsize=_TILE_CACHE_SIZE)
def draw_letter_tile(
    tile: TileAppearance, scale: int, terminal: TerminalCapabilities, marks: bool
) -> Canvas:
    """Draw a letter on each seam. Above scale 1, a mismatch is both letters around a cross."""

    def build_letter(colour: int) -> Span:
        blended = blend_colours(tile.get_display_colour(colour), WHITE, 0.25 * (not tile.faded))
        glyph = get_colour_letter(colour, ascii_only=terminal.ascii_only)
        return glyph, CellStyle(blended, bold=not tile.faded)

    canvas, grid_style = Canvas(2 * scale, scale), CellStyle(FAINT)
    is_past_right, is_past_bottom = tile.past_border
    if scale > 1:
        canvas.put_text(0, 0, "┼" + "─" * (2 * scale - 1) * (not is_past_right), grid_style)
        for y in range(1, 1 if is_past_bottom else scale):
            canvas.put_text(0, y, "│", grid_style)
        if tile.pinned:
            canvas.put_text(scale, scale // 2, "◉", _LETTER_PIN)
    seams = (LEFT, 0, scale // 2, is_past_bottom), (UP, scale, 0, is_past_right)
    for side, x, y, is_outside in seams:
        if tile.is_mismatched(side) and (marks or scale > 1):
            canvas.put_text(x, y, "✕", _LETTER_MISMATCH if marks else grid_style)
        elif tile.get_seam_colour(side):
            glyph, style = build_letter(tile.get_seam_colour(side))
            canvas.put_text(x, y, glyph, _LETTER_PIN if tile.pinned and scale == 1 else style)
        elif scale == 1 and not is_outside:
            canvas.put_text(x, y, "·", grid_style)
    if scale > 1:
        for side, x, y, colour in (
            (UP, scale - 1, 0, tile.facing[UP]),
            (UP, scale + 1, 0, tile.sides[UP]),
            (LEFT, 1, scale // 2, tile.sides[LEFT]),
            (RIGHT, 2 * scale - 1, scale // 2, tile.sides[RIGHT]),
        ):
            if tile.is_mismatched(side):
                canvas.put_text(x, y, *build_letter(colour))
    return canvas


@lru_cache(maxsize=_TILE_CACHE_SIZE)
def tint_tile(tile_canvas: Canvas, tint: str, is_empty: bool) -> Canvas:
    """Return a copy of a drawn tile with `tint` blended into all but its marks."""

    def tint_style(style: CellStyle) -> CellStyle:
        if style == MISMATCH[1] or style.reverse:
            return style
        colour, background = style.colour or BACKGROUND, style.background or BACKGROUND
        fraction = _EMPTY_TINT_FRACTION if is_empty else _TINT_FRACTION
        return style._replace(
            colour=colour if colour == WHITE else blend_colours(colour, tint, fraction),
            background=blend_colours(background, tint, fraction),
        )

    canvas = Canvas(tile_canvas.width, tile_canvas.height)
    canvas.paste(0, 0, tile_canvas)
    canvas.styles = [list(map(tint_style, row)) for row in canvas.styles]
    return canvas
