"""Detects what a terminal can display, and reduces full-colour Unicode drawings to that."""

import colorsys
import math
import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from rich.color import Color
from rich.console import Console
from rich.style import Style

from e2tui.rendering.theme import BACKGROUND, TEXT, parse_rgb

BRAILLE_BASE = 0x2800
PALETTE_INDICES = {Color.from_ansi(number).get_truecolor().hex: number for number in range(16, 256)}
"""The index of each colour that is identical on every 256-colour terminal."""
_MAX_GREY_SATURATION = 0.2
_GLYPHS_BY_ASCII = {
    "-": "─━–−↔",
    "|": "│├┤",
    "+": "╭╮╰╯┼✓",
    "#": "█▇▆■✕",
    "=": "▅▄",
    "_": "▁▂▃",
    ".": "·…",
    ":": "┊",
    "*": "●◆★",
    "o": "○",
    "@": "◉",
    "x": "×✗",
    ">": "▶▸→",
    "<": "◀←",
    "^": "↑",
    "v": "↓",
    "~": "↕",
    "a": "α",
    "b": "β",
    "d": "Δ",
    "0": "₀",
}


def _convert_braille_to_ascii(dots: int) -> str:
    upper, lower = dots & 0b0001_1011, dots & 0b1110_0100
    return ":" if upper and lower else "'" if upper else "." if lower else " "


_TO_ASCII = {
    ord(glyph): character for character, glyphs in _GLYPHS_BY_ASCII.items() for glyph in glyphs
} | {BRAILLE_BASE + dots: _convert_braille_to_ascii(dots) for dots in range(256)}


class CellStyle(NamedTuple):
    colour: str = TEXT
    background: str | None = None
    bold: bool = False
    reverse: bool = False
    """Reverse video is the only emphasis that remains visible without colour."""


class ColourDepth(IntEnum):
    NONE = 0
    SIXTEEN = 1
    PALETTE = 2
    TRUE = 3


class TerminalCapabilities(NamedTuple):
    depth: ColourDepth = ColourDepth.TRUE
    ascii_only: bool = False

    @classmethod
    def detect(cls, console: Console, *, ascii_only: bool = False) -> TerminalCapabilities:
        depths = {None: ColourDepth.NONE, "256": ColourDepth.PALETTE, "truecolor": ColourDepth.TRUE}
        depth = depths.get(None if console.no_color else console.color_system, ColourDepth.SIXTEEN)
        return cls(depth, ascii_only or console.options.ascii_only)

    @property
    def needs_letters(self) -> bool:
        """Whether a board's colours must be drawn as letters."""
        return self.ascii_only or self.depth < ColourDepth.PALETTE

    def transliterate(self, text: str) -> str:
        """Return `text` in this terminal's character set, at the same width."""
        return re.sub(r"[^ -~\n]", "?", text.translate(_TO_ASCII)) if self.ascii_only else text


@lru_cache(maxsize=4096)
def to_rich_style(style: CellStyle, depth: ColourDepth, fill_background: bool) -> Style:
    """Convert `style`. With `fill_background`, the theme's background replaces the terminal's."""
    colour: Color | str | None = None
    background: Color | None = None
    if depth >= ColourDepth.PALETTE:
        if fill_background or style.colour != TEXT:
            colour = _to_rich_colour(style.colour, depth)
        if fill_background or style.background:
            background = _to_rich_colour(style.background or BACKGROUND, depth)
    elif depth == ColourDepth.SIXTEEN:
        colour = _get_ansi_name(style.colour)
    return Style(
        color=colour, bgcolor=background, bold=style.bold or None, reverse=style.reverse or None
    )


@lru_cache(maxsize=4096)
def find_palette_colour(colour: str) -> str:
    """Return the nearest of the 256 colours. Hue is weighted most, or dim amber becomes pink."""
    target_rgb = parse_rgb(colour)
    hue, saturation, _ = _to_hsv(colour)
    hue_weight = 700 if saturation >= _MAX_GREY_SATURATION else 0

    def compute_distance(other: str) -> float:
        other_hue, other_saturation, _ = _to_hsv(other)
        hue_distance = abs((other_hue - hue + 0.5) % 1 - 0.5) if other_saturation else 0.1
        return math.dist(target_rgb, parse_rgb(other)) + hue_weight * hue_distance

    return colour if colour in PALETTE_INDICES else min(PALETTE_INDICES, key=compute_distance)


def _to_rich_colour(colour: str, depth: ColourDepth) -> Color:
    """Return a palette index where it is exact, since it takes half the bytes of a true colour."""
    if depth == ColourDepth.PALETTE or colour in PALETTE_INDICES:
        return Color.from_ansi(PALETTE_INDICES[find_palette_colour(colour)])
    return Color.parse(colour)


@lru_cache(maxsize=4096)
def _to_hsv(colour: str) -> tuple[float, float, float]:
    return colorsys.rgb_to_hsv(*(channel / 255 for channel in parse_rgb(colour)))


def _get_ansi_name(colour: str) -> str | None:
    """Return one of the 16 colours by hue, since the nearest one to a pastel is grey."""
    hue, saturation, value = _to_hsv(colour)
    if saturation < _MAX_GREY_SATURATION:
        return "bright_black" if value < 0.45 else None
    name = ("red", "yellow", "green", "cyan", "blue", "magenta")[int(hue * 6 + 0.6) % 6]
    return f"bright_{name}" if value > 0.8 else name
