"""The interface's colours, as "#rrggbb". The puzzle's colours are in `palette`."""

from functools import lru_cache

BACKGROUND = "#121212"
SHADE = "#262626"
FAINT = "#4e4e4e"
MUTED = "#8a8a8a"
TEXT = "#d0d0d0"
WHITE = "#ffffff"
RED = "#ff5f5f"
AMBER = "#ffaf5f"
GOLD = "#ffd75f"
GREEN = "#5fd787"
CYAN = "#5fd7d7"
BLUE = "#5fafff"
VIOLET = "#af87ff"
PINK = "#ff87d7"
SERIES = (GREEN, BLUE, AMBER, PINK, CYAN, VIOLET, GOLD, RED)
"""The colours of successive lines in a plot."""
_HEAT_GRADIENT = (
    BLUE,
    "#5fd7ff",
    CYAN,
    "#5fd7af",
    "#87d787",
    "#afd75f",
    GOLD,
    AMBER,
    "#ff875f",
    RED,
)


def parse_rgb(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


@lru_cache(maxsize=4096)
def blend_colours(start: str, end: str, fraction: float) -> str:
    pairs = zip(parse_rgb(start), parse_rgb(end), strict=True)
    return "#" + bytes(round(a + (b - a) * fraction) for a, b in pairs).hex()


def get_heat_colour(fraction: float) -> str:
    """Return a colour from cold blue at `fraction` 0 to hot red at 1."""
    return _HEAT_GRADIENT[round(fraction * (len(_HEAT_GRADIENT) - 1))]
