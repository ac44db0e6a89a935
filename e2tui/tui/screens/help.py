"""The help screen, which lists the keys of the screen under it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen

from e2tui.rendering.canvas import Canvas, Span
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.components import build_key_hint, draw_frame, wrap_text
from e2tui.rendering.theme import AMBER, BLUE, GOLD
from e2tui.tui.widgets import Pane, PaneWidget

type KeyGroups = Mapping[str, Sequence[Binding]]
_MAX_WIDTH, _MAX_ROWS = 80, 200


class HelpScreen(ModalScreen[None], inherit_bindings=False):
    """Key groups in two columns, over notes. A listed key closes the help and then acts."""

    DEFAULT_CSS = """
    HelpScreen {
        align: center middle;
        background: transparent;
        VerticalScroll { width: auto; height: auto; max-height: 100%; scrollbar-size: 0 0; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark,escape", "dismiss", priority=True)
    ]
    AUTO_FOCUS = "VerticalScroll"
    ALLOW_SELECT = False

    def __init__(
        self, terminal: TerminalCapabilities, groups: KeyGroups, notes: Sequence[Span] = ()
    ) -> None:
        super().__init__()
        self._groups, self._notes = groups, notes
        self._widget = PaneWidget(terminal, "help")

    def compose(self) -> ComposeResult:
        yield VerticalScroll(self._widget)

    def on_mount(self) -> None:
        self.on_resize()

    def on_resize(self) -> None:
        width, height = self.app.size
        canvas = _draw_help(self._groups, self._notes, min(_MAX_WIDTH, width), height)
        self._widget.styles.width, self._widget.styles.height = canvas.width, canvas.height
        self._widget.update(Pane(lambda *_: canvas))

    def on_key(self, event: events.Key) -> None:
        bindings = (binding for group in self._groups.values() for binding in group)
        is_listed = any(event.key in binding.key.split(",") for binding in bindings)
        can_scroll = self.query_one(VerticalScroll).max_scroll_y > 0
        if is_listed and not (can_scroll and event.key in ("up", "down", "pageup", "pagedown")):
            event.stop()
            self.dismiss()
            self.app.simulate_key(event.key)


def _draw_help(groups: KeyGroups, notes: Sequence[Span], width: int, screen_height: int) -> Canvas:
    """Draw the help. A binding without a description shares its counterpart's, as `-` does."""
    content = Canvas(width - 2, _MAX_ROWS)
    column_heights = [0, 0]
    for title, bindings in groups.items():
        column = column_heights.index(min(column_heights))
        x, y = 1 + column * content.width // 2, column_heights[column]
        content.put_text(x, y, title, CellStyle(BLUE, bold=True))
        for binding in (binding for binding in bindings if binding.description):
            y += 1
            key_label = binding.key_display or binding.key
            content.put_text(x, y, f"{key_label:>5}", CellStyle(AMBER, bold=True))
            content.put_text(x + 7, y, binding.description)
        column_heights[column] = y + 2
    y = max(column_heights)
    for note, style in notes:
        for line in wrap_text(note, content.width - 2, _MAX_ROWS):
            content.put_text(1, y, line, style)
            y += 1
    cropped = Canvas(content.width, y - (not notes))
    cropped.paste(0, 0, content)
    scroll_hint = build_key_hint("↑↓", "scroll") if cropped.height + 2 > screen_height else []
    return draw_frame(cropped, GOLD, "keys", scroll_hint, build_key_hint("?", "close"))
