"""The base class of the dashboard and the lab."""

from contextlib import AbstractContextManager, nullcontext
from enum import Enum, auto
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import Screen

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.theme import AMBER
from e2tui.tui.widgets import HintFooter, Pane, PaneWidget


class ExitReason(Enum):
    """Why a screen closed."""

    QUIT = auto()
    DETACH = auto()
    HANG_UP = auto()
    TERMINATED = auto()
    RUN_ENDED = auto()


class PaneScreen(Screen[None], inherit_bindings=False):
    """A screen of panes above a footer, or a warning if the terminal is under `MIN_SIZE`."""

    DEFAULT_CSS = """
    PaneScreen {
        overflow: hidden;
        background: ansi_default;
        layers: base overlay;
        #panes { margin-bottom: 1; }
        #size-warning { display: none; }
        &.-too-small #size-warning { display: block; }
        &.-too-small #panes, &.-too-small #footer { display: none; }
    }
    """
    AUTO_FOCUS = None
    ALLOW_SELECT = False
    MIN_SIZE: ClassVar[tuple[int, int]]

    def __init__(self, terminal: TerminalCapabilities) -> None:
        super().__init__()
        self.terminal = terminal
        self.footer = HintFooter(terminal)

    def compose_panes(self) -> ComposeResult:
        raise NotImplementedError

    def update_panes(self) -> None:
        raise NotImplementedError

    def pause_activity(self) -> AbstractContextManager[None]:
        """Pause this screen's work in other processes while this process is suspended."""
        return nullcontext()

    def compose(self) -> ComposeResult:
        with Vertical(id="panes"):
            yield from self.compose_panes()
        yield self.footer
        yield PaneWidget(self.terminal, "size-warning", Pane(self._draw_size_warning))

    def on_resize(self) -> None:
        width, height = self.app.size
        self.set_class(width < self.MIN_SIZE[0] or height < self.MIN_SIZE[1], "-too-small")
        # Textual sends the whole screen several times as it starts, so the panes begin blank.
        self.call_after_refresh(self.update_panes)

    def _draw_size_warning(self, width: int, height: int) -> Canvas:
        canvas = Canvas(width, height)
        style = CellStyle(AMBER, bold=True)
        canvas.put_centred(height // 2 - 1, "The terminal is too small", style)
        canvas.put_centred(height // 2, "{}×{} is enough".format(*self.MIN_SIZE))
        return canvas
