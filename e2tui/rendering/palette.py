"""Maps each of a puzzle's colours to a display colour and a letter."""

import math
from functools import cache
from string import ascii_lowercase, ascii_uppercase, digits

from e2tui.puzzle.model import MAX_COLOUR
from e2tui.rendering.capabilities import PALETTE_INDICES, find_palette_colour
from e2tui.rendering.theme import parse_rgb

# Grey, then 22 colours that stay distinct on a 256-colour terminal. White is reserved for marks.
_BASE_COLOURS = """
    #3a3a3a #f07c2a #2f6fdb #2e9e4f #d94f9c #edc82b #1fb5c4 #7a45c9 #bc2a2c #8fcf3c #232e96
    #f29c8b #0f6b63 #b596ee #8a5a2b #84c3f0 #8c1c55 #7fd9ae #6f7d1c #d9b678 #c23fd4 #5f87a8 #4b2a7a
"""
_MIN_PALE_CHANNEL = 175
# The first 25 are the letters of an e2.bucas.name link, where grey is a.
_ASCII_LETTERS = ascii_lowercase[1:] + ascii_uppercase + digits
_LETTERS = _ASCII_LETTERS + "βγδεζηθλμξπσφψωΓΘΛΞΠΣΦΨΩбджзилфцчшыэюяБДЖЗИЛЦЧШЫЭЮЯàáâäçèéêëìíñòóö"


def get_colour_hex(colour: int) -> str:
    base_colours = _BASE_COLOURS.split()
    return base_colours[colour] if colour < len(base_colours) else _compute_all_colours()[colour]


def get_colour_letter(colour: int, *, ascii_only: bool = False) -> str:
    """Return the letter of `colour`. ASCII letters repeat after 61 colours."""
    letters = _ASCII_LETTERS if ascii_only else _LETTERS
    return letters[(colour - 1) % len(letters)]


@cache
def _compute_all_colours() -> list[str]:
    """Extend the base colours by farthest-point sampling of the 256-colour palette."""
    colours = _BASE_COLOURS.split()
    used = [parse_rgb(find_palette_colour(colour)) for colour in colours]
    distances = {
        rgb: min(math.dist(rgb, other) for other in used)
        for rgb in map(parse_rgb, PALETTE_INDICES)
        if min(rgb) < _MIN_PALE_CHANNEL and len(set(rgb)) > 1
    }
    while len(colours) <= MAX_COLOUR:
        farthest = max(distances, key=distances.__getitem__)
        colours.append(f"#{farthest.hex()}")
        for rgb, distance in distances.items():
            distances[rgb] = min(distance, math.dist(rgb, farthest))
    return colours
