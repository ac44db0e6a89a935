"""A grid of styled characters to draw on. Drawing is clipped to the grid."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rich.cells import cell_len, get_character_cell_size
from rich.segment import Segment
from rich.text import Text

from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities, to_rich_style
from e2tui.rendering.text import sanitise_text

type Span = tuple[str, CellStyle]
PLAIN = CellStyle()
_WIDE_TAIL = ""
"""The placeholder in the second column of a double-width character."""


def measure_spans(spans: Iterable[Span]) -> int:
    return sum(cell_len(text) for text, _ in spans)


class Canvas:
    def __init__(self, width: int, height: int) -> None:
        self.width, self.height = max(width, 0), max(height, 0)
        self.glyphs = [[" "] * self.width for _ in range(self.height)]
        self.styles = [[PLAIN] * self.width for _ in range(self.height)]

    def put_text(self, x: int, y: int, text: str, style: CellStyle = PLAIN) -> int:
        """Write `text` from column `x`, and return the column after it."""
        glyphs = _split_into_columns(sanitise_text(text))
        self._write_cells(x, y, glyphs, [style] * len(glyphs))
        return x + len(glyphs)

    def put_spans(self, x: int, y: int, spans: Iterable[Span]) -> int:
        for text, style in spans:
            x = self.put_text(x, y, text, style)
        return x

    def put_centred(self, y: int, text: str, style: CellStyle = PLAIN) -> None:
        self.put_text(max((self.width - cell_len(text)) // 2, 0), y, text, style)

    def paste(self, x: int, y: int, other: Canvas) -> None:
        for row in range(max(-y, 0), min(other.height, self.height - y)):
            self._write_cells(x, y + row, other.glyphs[row], other.styles[row])

    def paste_centred(self, other: Canvas) -> None:
        self.paste((self.width - other.width) // 2, (self.height - other.height) // 2, other)

    def find_change_end(self, other: Canvas, y: int) -> int:
        """Return the column after the last difference from `other` in row `y`, or 0."""
        glyphs, styles = self.glyphs[y], self.styles[y]
        if glyphs == other.glyphs[y] and styles == other.styles[y]:
            return 0
        x = self.width - 1
        while glyphs[x] == other.glyphs[y][x] and styles[x] == other.styles[y][x]:
            x -= 1
        return x + 1 + (glyphs[x + 1 : x + 2] == [_WIDE_TAIL])

    def get_segments(
        self, y: int, terminal: TerminalCapabilities, *, fill_background: bool = False
    ) -> list[Segment]:
        """Return row `y` in as few segments as possible, since each costs about 25 bytes."""
        glyphs, spans, x = self.glyphs[y], list[Span](), 0
        if terminal.ascii_only:
            glyphs = [glyph[:1] or "?" for glyph in glyphs]
        for style, cells in groupby(self.styles[y]):
            end = x + len(list(cells))
            text = "".join(glyphs[x:end])
            x = end
            if spans and text.isspace() and _has_same_background(style, spans[-1][1]):
                style = spans[-1][1]
            if spans and style == spans[-1][1]:
                text = spans.pop()[0] + text
            spans.append((text, style))
        depth = terminal.depth
        return [
            Segment(terminal.transliterate(text), to_rich_style(style, depth, fill_background))
            for text, style in spans
        ]

    def to_text(self, terminal: TerminalCapabilities) -> Text:
        rows = (self.get_segments(y, terminal) for y in range(self.height))
        lines = (Text.assemble(*((part.text, part.style or "") for part in row)) for row in rows)
        return Text("\n", no_wrap=True, overflow="crop").join(lines)

    def _write_cells(self, x: int, y: int, glyphs: list[str], styles: list[CellStyle]) -> None:
        start, end = max(x, 0), min(x + len(glyphs), self.width)
        if not 0 <= y < self.height or start >= end:
            return
        row = self.glyphs[y]
        # Half of a wide character cannot be drawn.
        if row[start] == _WIDE_TAIL:
            row[start - 1] = " "
        if end < self.width and row[end] == _WIDE_TAIL:
            row[end] = " "
        row[start:end] = glyphs[start - x : end - x]
        self.styles[y][start:end] = styles[start - x : end - x]
        if row[start] == _WIDE_TAIL:
            row[start] = " "
        if end - x < len(glyphs) and glyphs[end - x] == _WIDE_TAIL:
            row[end - 1] = " "


def stack_canvases(*rows: Sequence[Canvas]) -> Canvas:
    """Join the canvases of each row from left to right, and the rows from top to bottom."""
    stacked = Canvas(sum(part.width for part in rows[0]), sum(row[0].height for row in rows))
    y = 0
    for row in rows:
        x = 0
        for part in row:
            stacked.paste(x, y, part)
            x += part.width
        y += row[0].height
    return stacked


def _has_same_background(style: CellStyle, other: CellStyle) -> bool:
    return style.background == other.background and not (style.reverse or other.reverse)


def _split_into_columns(text: str) -> list[str]:
    sizes = [get_character_cell_size(character) for character in set(text)]
    if all(size == 1 for size in sizes):
        return list(text)
    columns: list[str] = []
    for character in text:
        if size := get_character_cell_size(character):
            columns += [character, _WIDE_TAIL][:size]
        elif columns and columns[-1] and character != "\ufe0f":  # U+FE0F would widen the cell.
            columns[-1] += character
    return columns
