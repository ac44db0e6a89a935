"""The screen that `attach` shows for a batch: its progress, and the comparison so far."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from e2tui.rendering.canvas import PLAIN, Canvas, Span
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.components import (
    EMPHASIS,
    LABEL,
    build_meter,
    draw_frame,
    truncate_text,
    wrap_text,
)
from e2tui.rendering.theme import BLUE, GOLD, GREEN
from e2tui.storage.batch_status import BatchStatus
from e2tui.tui.screens.base import PaneScreen
from e2tui.tui.screens.help import HelpScreen
from e2tui.tui.widgets import Pane, PaneWidget

POLL_INTERVAL_SECONDS = 0.5
_HEADER_HEIGHT = 3


class ComparisonTable(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]
    """The headings, then a row for each arm."""
    conclusion: str


class BatchView(NamedTuple):
    name: str
    state: str
    status: BatchStatus
    tables: Sequence[ComparisonTable]


class BatchScreen(PaneScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "scroll_tables(-1)", "scroll", key_display="↑ ↓"),
        Binding("down,j", "scroll_tables(1)"),
        Binding("question_mark", "show_help"),
        Binding("q", "app.quit", "leave: the batch continues"),
    ]
    DEFAULT_CSS = "BatchScreen #batch { height: 1fr; min-width: 20; min-height: 6; }"
    MIN_SIZE = (64, 10)

    def __init__(self, terminal: TerminalCapabilities, get_view: Callable[[], BatchView]) -> None:
        super().__init__(terminal)
        self._get_view, self._first_line = get_view, 0
        self._pane = PaneWidget(terminal, "batch")

    def compose_panes(self) -> ComposeResult:
        yield self._pane

    def on_mount(self) -> None:
        self.set_interval(POLL_INTERVAL_SECONDS, self.update_panes)

    def update_panes(self) -> None:
        if not self.is_active or self.has_class("-too-small"):
            return
        view, (width, height) = self._get_view(), self.app.size
        lines = [line for table in view.tables for line in _format_table(table, width - 4)]
        hidden_count = max(len(lines) - 1 - (height - _HEADER_HEIGHT - 3), 0)
        self._first_line = min(max(self._first_line, 0), hidden_count)
        self._pane.update(Pane(partial(_draw_batch, view, lines[self._first_line :])))
        self.footer.show_hints([("↑↓", "scroll")] if hidden_count else [], "leave")

    def action_scroll_tables(self, line_count: int) -> None:
        self._first_line += line_count
        self.update_panes()

    def action_show_help(self) -> None:
        bindings = [binding for binding in self.BINDINGS if isinstance(binding, Binding)]
        note = "`e2tui stop` ends the batch, and `e2tui report` gives the full comparison."
        self.app.push_screen(HelpScreen(self.terminal, {"Batch": bindings}, [(note, LABEL)]))


def _format_table(table: ComparisonTable, width: int) -> list[Span]:
    label_width, *widths = (max(map(cell_len, column)) for column in zip(*table.rows, strict=True))
    label_width = min(label_width, max(width - sum(widths) - 2 * len(widths), 8))
    lines = [(table.title, EMPHASIS)]
    for index, (label, *cells) in enumerate(table.rows):
        parts = [
            truncate_text(label, label_width).ljust(label_width),
            *map(str.rjust, cells, widths, strict=True),
        ]
        lines.append(("  ".join(parts), PLAIN if index else LABEL))
    conclusion = wrap_text(table.conclusion, width, 3) if table.conclusion else []
    return [*lines, *((line, CellStyle(BLUE)) for line in conclusion), ("", PLAIN)]


def _draw_batch(view: BatchView, lines: Sequence[Span], width: int, height: int) -> Canvas:
    canvas, status = Canvas(width, height), view.status
    colour = GREEN if view.state == "running" else BLUE
    x = canvas.put_text(0, 0, " e2tui ", CellStyle(GOLD, bold=True, reverse=True)) + 1
    name = truncate_text(view.name, width - x - len(view.state) - 12)
    canvas.put_spans(x, 0, [(name, EMPHASIS), (" · batch", LABEL)])
    canvas.put_text(width - len(view.state) - 1, 0, view.state, CellStyle(colour, bold=True))
    canvas.put_spans(1, 1, build_meter(status.fraction, width - 2, colour))
    canvas.put_text(1, 2, status.describe_progress())
    content = Canvas(width - 2, height - _HEADER_HEIGHT - 2)
    for y, line in enumerate(lines[: content.height] or [("No run has finished yet", LABEL)]):
        content.put_text(1, y, *line)
    canvas.paste(0, _HEADER_HEIGHT, draw_frame(content, GOLD, "comparison so far"))
    return canvas
