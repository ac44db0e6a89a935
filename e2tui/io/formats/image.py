"""Renders a board as SVG or PNG: coloured triangles, with mismatches and pins marked."""

import io
from collections import defaultdict
from collections.abc import Iterator
from html import escape

lazy from PIL import Image, ImageDraw

from e2tui.puzzle.model import DOWN, EMPTY, RIGHT, Board, Puzzle
from e2tui.puzzle.region import find_mismatched_sides
from e2tui.rendering.palette import get_colour_hex
from e2tui.rendering.theme import BACKGROUND

type Polygon = list[tuple[int, int]]
TILE_PIXELS = 60
_MARK_COLOUR, _OUTLINE_COLOUR = "#ffffff", "#000000"
_MAX_PIXELS, _OVERSAMPLING = 2048, 2


def render_svg(puzzle: Puzzle, board: Board) -> bytes:
    width, height = TILE_PIXELS * puzzle.width, TILE_PIXELS * puzzle.height
    paths: dict[str, list[str]] = defaultdict(list)
    for colour, polygon in _generate_polygons(puzzle, board):
        paths[colour].append("M" + " ".join(f"{x},{y}" for x, y in polygon) + "z")
    title = escape(f"{puzzle.name}: {puzzle.compute_score(board)} of {puzzle.max_score}")
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" '
        f'height="{height}" viewBox="0 0 {width} {height}">',
        f"<title>{title}</title>",
        f'<rect width="{width}" height="{height}" fill="{BACKGROUND}"/>',
        *(f'<path fill="{colour}" d="{"".join(parts)}"/>' for colour, parts in paths.items()),
    ]
    return "\n".join([*elements, "</svg>\n"]).encode()


def render_png(puzzle: Puzzle, board: Board) -> bytes:
    cell_size = min(TILE_PIXELS, _MAX_PIXELS // max(puzzle.width, puzzle.height)) * _OVERSAMPLING
    image = Image.new("RGB", (cell_size * puzzle.width, cell_size * puzzle.height), BACKGROUND)
    draw = ImageDraw.Draw(image)
    for colour, polygon in _generate_polygons(puzzle, board):
        points = [(x * cell_size / TILE_PIXELS, y * cell_size / TILE_PIXELS) for x, y in polygon]
        draw.polygon(points, colour)
    file = io.BytesIO()
    image.reduce(_OVERSAMPLING).save(file, "PNG", compress_level=3)
    return file.getvalue()


def _generate_polygons(puzzle: Puzzle, board: Board) -> Iterator[tuple[str, Polygon]]:
    """Yield (colour, polygon) pairs in drawing order."""
    half, marks = TILE_PIXELS // 2, []
    edges = puzzle.get_edges(board).tolist()
    mismatched = find_mismatched_sides(puzzle, board).tolist()
    pins = dict(puzzle.pins)
    for cell, tile in enumerate(board):
        if tile == EMPTY:
            continue
        row, column = divmod(cell, puzzle.width)
        x, y = TILE_PIXELS * column + half, TILE_PIXELS * row + half
        corners = _build_rectangle(x, y, half - 1, half - 1)
        for side, colour in enumerate(edges[cell]):
            yield get_colour_hex(colour), [(x, y), corners[side], corners[(side + 1) % 4]]
        if mismatched[cell][RIGHT]:
            marks.append((x + half, y, 3, half - 8))
        if mismatched[cell][DOWN]:
            marks.append((x, y + half, half - 8, 3))
        if pins.get(cell) == tile:
            marks.append((x, y, 7, 7))
    for colour, margin in ((_OUTLINE_COLOUR, 2), (_MARK_COLOUR, 0)):
        for x, y, half_width, half_height in marks:
            yield colour, _build_rectangle(x, y, half_width + margin, half_height + margin)


def _build_rectangle(x: int, y: int, half_width: int, half_height: int) -> Polygon:
    left, right, top, bottom = x - half_width, x + half_width, y - half_height, y + half_height
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
