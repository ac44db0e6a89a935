"""The components that the dashboard and the lab share: frames, meters, bars and key hints."""

import textwrap
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size

from e2tui.rendering import theme
from e2tui.rendering.canvas import Canvas, Span, measure_spans
from e2tui.rendering.capabilities import CellStyle

LABEL = CellStyle(theme.MUTED)
EMPHASIS = CellStyle(theme.WHITE, bold=True)
_EIGHTHS = " ▁▂▃▄▅▆▇█"


def draw_frame(
    content: Canvas, colour: str, title: str, note: Sequence[Span] = (), footer: Sequence[Span] = ()
) -> Canvas:
    """Draw a border around `content`, with `note` at top right and `footer` below, if they fit."""
    canvas = Canvas(content.width + 2, content.height + 2)
    border_style = CellStyle(theme.blend_colours(colour, theme.BACKGROUND, 0.5))
    canvas.paste(1, 1, content)
    canvas.put_text(0, 0, f"╭{'─' * content.width}╮", border_style)
    canvas.put_text(0, canvas.height - 1, f"╰{'─' * content.width}╯", border_style)
    for y in range(1, canvas.height - 1):
        for x in (0, canvas.width - 1):
            canvas.glyphs[y][x], canvas.styles[y][x] = "│", border_style
    title = truncate_text(title, content.width - 4)
    end = canvas.put_text(2, 0, f" {title} ", CellStyle(colour, bold=True))
    for y, spans, start in ((0, note, end), (canvas.height - 1, footer, 1)):
        x = canvas.width - measure_spans(spans) - 4
        if spans and x >= start:
            canvas.put_spans(x, y, [(" ", border_style), *spans, (" ", border_style)])
    return canvas


def truncate_text(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, max(width - 1, 0)) + "…"


def build_meter(fraction: float, width: int, colour: str) -> list[Span]:
    filled_width = round(min(max(fraction, 0), 1) * width)
    filled, empty = "■" * filled_width, "·" * (width - filled_width)
    return [(filled, CellStyle(colour)), (empty, CellStyle(theme.FAINT))]


def draw_bar(
    canvas: Canvas, x: int, row_count: int, fraction: float, width: int, colour: str
) -> None:
    """Draw a vertical bar, at least an eighth of a row high, in the first `row_count` rows."""
    eighths = max(round(fraction * row_count * 8), 1)
    for level in range((eighths + 7) // 8):
        fade = 0.35 * (1 - (level + 1) / row_count)
        style = CellStyle(theme.blend_colours(colour, theme.BACKGROUND, fade))
        glyph = _EIGHTHS[min(eighths - 8 * level, 8)]
        canvas.put_text(x, row_count - 1 - level, glyph * width, style)


def wrap_text(text: str, width: int, max_lines: int) -> list[str]:
    return textwrap.wrap(text, max(width, 4), max_lines=max(max_lines, 1), placeholder="…")


def fit_spans(groups: Iterable[Sequence[Span]], width: int, separator: str = "  ") -> list[Span]:
    """Join as many of the `groups` as fit in `width` columns, in order."""
    line: list[Span] = []
    for group in groups:
        candidate = [*line, (separator, CellStyle(theme.FAINT)), *group] if line else list(group)
        if group and measure_spans(candidate) <= width:
            line = candidate
    return line


def build_key_hint(keys: str, description: str) -> list[Span]:
    return [(keys, CellStyle(theme.AMBER, bold=True)), (f" {description}", LABEL)]


def build_accept_mark(accepted: bool, background: str | None = None) -> Span:
    glyph, colour = ("✓", theme.GREEN) if accepted else ("✗", theme.RED)
    return glyph, CellStyle(colour, background, bold=True)


def get_visible_range(count: int, capacity: int, selected: int) -> range:
    """Return at most `capacity` of `count` indices, centred on `selected`."""
    first = min(max(selected - capacity // 2, 0), max(count - capacity, 0))
    return range(first, min(first + capacity, count))
