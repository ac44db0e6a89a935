"""The dashboard's screen, which polls for snapshots and converts keys to commands."""

import math
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.geometry import Offset

from e2tui.errors import UserError
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.rendering.board import BoardStyle
from e2tui.rendering.capabilities import CellStyle, ColourDepth, TerminalCapabilities
from e2tui.rendering.components import LABEL
from e2tui.rendering.theme import AMBER
from e2tui.runtime.snapshot import RunConnection, RunState, TogglePause
from e2tui.search.status import LadderHealth
from e2tui.system.atomic_write import write_atomically
from e2tui.tui import keys
from e2tui.tui.layout import PaneSlot
from e2tui.tui.panes.chains import map_rows_to_chains
from e2tui.tui.screens.base import ExitReason, PaneScreen
from e2tui.tui.screens.help import HelpScreen
from e2tui.tui.selection import SELECTION_BINDINGS, SELECTION_HINTS, ReworkChoice
from e2tui.tui.view_model import BoardChoice, DashboardViewModel
from e2tui.tui.widgets import PaneWidget
lazy from e2tui.tui.screens.lab import LabScreen

LINK_FILE_NAME = "link.txt"
FRAME_INTERVAL_SECONDS = 0.25
_LIVE_STATES = {RunState.RUNNING, RunState.PAUSED}
_FAST_POLL_INTERVAL_SECONDS, _FAST_POLL_DURATION_SECONDS = 0.01, 0.8
"""After a command, poll this often for this long, to show its effect before the next frame."""


class DashboardScreen(PaneScreen):
    BINDINGS: ClassVar[list[BindingType]] = [*keys.BINDINGS]
    DEFAULT_CSS = """
    DashboardScreen {
        /* The minimum sizes keep a pane drawable until `update_panes` has followed a resize. */
        #board, #startup, #improvements, #diagnostics { height: 1fr; min-width: 20; min-height: 4; }
        #upper, #middle { width: 1fr; min-width: 20; min-height: 4; }
        #left { width: auto; }
        #middle-row { height: auto; }
    }
    """
    MIN_SIZE = (64, 20)

    def __init__(
        self,
        connection: RunConnection,
        terminal: TerminalCapabilities,
        *,
        read_only: bool,
        attached: bool,
    ) -> None:
        super().__init__(terminal)
        self._connection, self._read_only, self._attached = connection, read_only, attached
        role = "read-only" if read_only else "attached" if attached else ""
        style = BoardStyle(1, terminal, terminal.needs_letters)
        self._view = DashboardViewModel(connection.get_snapshot(), style, role)
        self._view.update(self._view.snapshot)
        self._start_time = time.monotonic()
        pane_ids = ("header", "board", "startup", "improvements", "diagnostics", *PaneSlot)
        self._panes = {pane_id: PaneWidget(terminal, pane_id) for pane_id in pane_ids}
        self._notice, self._notice_deadline = "", -math.inf
        # Notices from before this viewer attached are shown only in the help.
        self._seen_notice_count = len(self._view.snapshot.notices) if attached else 0
        self._fast_poll_deadline = -math.inf
        self._drag_start_cell: Offset | None = None

    def compose_panes(self) -> ComposeResult:
        yield self._panes["header"]
        with Horizontal():
            yield Vertical(self._panes["board"], self._panes[PaneSlot.PROGRESS], id="left")
            with Vertical():
                yield self._panes["startup"]
                yield self._panes["diagnostics"]
                yield self._panes[PaneSlot.UPPER]
                middle_panes = self._panes[PaneSlot.MIDDLE], self._panes[PaneSlot.SIDE]
                yield Horizontal(*middle_panes, id="middle-row")
                yield self._panes["improvements"]

    def on_mount(self) -> None:
        self.set_interval(FRAME_INTERVAL_SECONDS, self._poll_snapshot)
        self._fast_poll_timer = self.set_interval(
            _FAST_POLL_INTERVAL_SECONDS, self._poll_snapshot, pause=True
        )

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.update_panes)

    def update_panes(self, *, throttled: Container[str] = ()) -> None:
        """Show the current view. The panes whose ids are `throttled` keep their redraw limits."""
        # Under the help, each update would resend the whole screen: 83 kB/s instead of 5.
        if not self.is_active or self.has_class("-too-small"):
            return
        now, widgets = time.monotonic(), self._panes
        sizes = self._view.compute_sizes(self.app.size)
        widgets["header"].styles.height = sizes.header_height
        widgets["board"].styles.width = widgets[PaneSlot.PROGRESS].styles.width = sizes.board.width
        widgets[PaneSlot.PROGRESS].styles.height = sizes.progress_height
        widgets[PaneSlot.UPPER].styles.height = sizes.upper_height
        for slot in (PaneSlot.MIDDLE, PaneSlot.SIDE):
            widgets[slot].styles.height = sizes.middle_height
        widgets[PaneSlot.SIDE].styles.width = sizes.side_width
        panes = dict(self._view.build_panes(sizes, now - self._start_time))
        for pane_id, widget in widgets.items():
            widget.display = pane_id in panes
            if widget.display:
                widget.update(panes[pane_id], throttle=pane_id in throttled)

        if now < self._notice_deadline:
            self.footer.show_notice(self._notice)
        elif self._view.selection:
            self.footer.show_hints(SELECTION_HINTS, "leave" if self._attached else "quit")
        else:
            can_send = not self._read_only and self._view.snapshot.state != RunState.FINISHED
            hints = keys.list_hints(self._view.method_spec, can_send, self._attached)
            self.footer.show_hints(hints, "leave" if self._attached else "quit")

    @contextmanager
    def pause_activity(self) -> Iterator[None]:
        """Pause the search, unless it is paused already or this viewer is only attached."""
        state = self._connection.get_snapshot().state
        should_pause = state in (RunState.COMPILING, RunState.RUNNING) and not self._attached
        if should_pause:
            self._connection.send(TogglePause())
        yield
        if should_pause:
            self._connection.send(TogglePause())

    def _poll_snapshot(self) -> None:
        previous, snapshot = self._view.snapshot, self._connection.get_snapshot()
        self._view.update(snapshot)
        if new_notices := snapshot.notices[self._seen_notice_count :]:
            self._seen_notice_count = len(snapshot.notices)
            self._show_notice(" · ".join(dict.fromkeys(new_notices)))
        if time.monotonic() > self._fast_poll_deadline:
            self._fast_poll_timer.pause()
        states = {snapshot.state, previous.state}
        if len(states) > 1 and not states <= _LIVE_STATES:
            self.update_panes()
        elif time.monotonic() < self._fast_poll_deadline and snapshot is not previous:
            # No command changes the best board, and redrawing it would delay the command's effect.
            is_best_shown = self._view.board_choice == BoardChoice.BEST
            self.update_panes(throttled=["board"] if is_best_shown else [])
        else:
            self.update_panes(throttled=self._panes)

    def _show_notice(self, notice: str) -> None:
        self._notice, self._notice_deadline = notice, time.monotonic() + 2.5 + len(notice) / 20
        self.update_panes(throttled=self._panes)

    def action_send(self, name: str) -> None:
        """Send the command that `keys.COMMAND_FACTORIES` has under `name`."""
        if self._read_only:
            self._show_notice("This viewer is read-only")
        elif self._view.snapshot.state == RunState.FINISHED:
            self._show_notice("The run has finished; `e2tui resume` continues it")
        else:
            self._connection.send(keys.COMMAND_FACTORIES[name](self._view.selected_chain))
            self._notice_deadline = -math.inf
            self._fast_poll_deadline = time.monotonic() + _FAST_POLL_DURATION_SECONDS
            self._fast_poll_timer.resume()

    def action_select_chain(self, offset: int) -> None:
        status = self._view.snapshot.status
        direction = 1 if status and status.ladder else -1  # A ladder is listed from the bottom.
        self._view.select_chain(self._view.selected_chain + direction * offset)
        self.update_panes()

    def action_cycle_board(self) -> None:
        self._view.cycle_board()
        self.update_panes()

    def action_toggle_diagnostics(self) -> None:
        if keys.has_diagnostics(self._view.method_spec):
            self._view.shows_diagnostics = not self._view.shows_diagnostics
            self.update_panes()
        else:
            self._show_notice("Diagnostics need --method temper or sample")

    def action_page_boards(self, offset: int) -> None:
        try:
            self._view.page_boards(offset)
        except UserError as error:
            self._show_notice(str(error))
        self.update_panes()

    def action_select_region(self) -> None:
        if self._read_only:
            self._show_notice("This viewer is read-only")
        elif self._view.selection or self._view.start_selection():
            self._view.scroll_to_selection(self._view.compute_sizes(self.app.size))
            self.action_dismiss_notice()
        else:
            self._show_notice("There is no board yet")

    def on_key(self, event: events.Key) -> None:
        """While a region is being selected, its keys take precedence over the bindings."""
        if (selection := self._view.selection) is None:
            return
        if event.key == "escape":
            self._view.selection = None
        elif event.key == "enter" and selection.list_cells():
            self.app.exit(ReworkChoice(selection.board, selection.selectors))
        elif event.key == "enter":
            event.stop()
            self._show_notice("The selection has no cell that can change")
            return
        elif selection.apply_key(event.key):
            self._view.scroll_to_selection(self._view.compute_sizes(self.app.size))
        else:
            return
        event.stop()
        self.action_dismiss_notice()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        is_on_board = event.button == 1 and self._is_on_board(event)
        self._drag_start_cell = self._locate_cell(event) if is_on_board else None
        self._extend_drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if event.button == 1:
            self._extend_drag(event)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self._extend_drag(event)
        self._drag_start_cell = None

    def _extend_drag(self, event: events.MouseEvent) -> None:
        """Select up to the pointer. A mere click, as to focus a window, starts no selection."""
        start_cell, view = self._drag_start_cell, self._view
        if start_cell is None or self._read_only:
            return
        cell = self._locate_cell(event)
        if selection := view.selection or (cell != start_cell and view.start_selection()):
            selection.select_between(start_cell, cell)
            self.action_dismiss_notice()

    def _is_on_board(self, event: events.MouseEvent) -> bool:
        """Test the position, since events from a terminal have no `widget`."""
        return self._panes["board"].region.contains_point(event.screen_offset)

    def _locate_cell(self, event: events.MouseEvent) -> Offset:
        point = event.screen_offset - self._panes["board"].region.offset
        return self._view.locate_cell(self._view.compute_sizes(self.app.size), point)

    def action_zoom(self, step: int) -> None:
        self._view.zoom += step
        self.update_panes()

    def action_pan(self, right: int, down: int) -> None:
        self._view.scroll += Offset(8 * right, 4 * down)
        self.update_panes()

    def action_toggle_marks(self) -> None:
        self._view.style = self._view.style._replace(marks=not self._view.style.marks)
        self.update_panes()

    def action_toggle_letters(self) -> None:
        if self.terminal.needs_letters:
            lacks_colours = self.terminal.depth < ColourDepth.PALETTE
            requirement = "256 colours" if lacks_colours else "more than ASCII"
            self._show_notice(f"Coloured tiles need {requirement}")
            return
        self._view.style = self._view.style._replace(letters=not self._view.style.letters)
        self.update_panes()

    def action_copy_link(self) -> None:
        info, best = self._view.snapshot.info, self._view.get_complete_board()
        if best is None:
            self._show_notice("There is no board yet")
        elif (link := build_bucas_link(info.puzzle, best)) is None:
            self._show_notice(
                "This puzzle has more colours than a link can hold; try `e2tui export`"
            )
        else:
            self.app.copy_to_clipboard(link)
            self._show_notice(f"Link sent to the clipboard{_save_link(link, info.run_dir)}")

    def action_open_lab(self) -> None:
        self.app.push_screen(LabScreen(self.terminal, over_dashboard=True))

    def action_show_help(self) -> None:
        snapshot = self._view.snapshot
        spec, ladder = self._view.method_spec, snapshot.status and snapshot.status.ladder
        notes = [(warning, CellStyle(AMBER)) for warning in snapshot.info.puzzle.warnings]
        notes += [(f"Last message: {notice}", CellStyle()) for notice in snapshot.notices[-1:]]
        if ladder and ladder.health not in (LadderHealth.MEASURING, LadderHealth.HEALTHY):
            notes.append((ladder.diagnosis, CellStyle()))
        notes.append((keys.build_glossary(spec), LABEL))
        groups = keys.list_key_groups(spec, self._read_only, self._attached)
        if self._view.selection:
            groups = {"Region": SELECTION_BINDINGS}
        self.app.push_screen(HelpScreen(self.terminal, groups, notes))

    def action_dismiss_notice(self) -> None:
        self._notice_deadline = -math.inf
        self.update_panes()

    def action_detach(self) -> None:
        self.app.exit(ExitReason.DETACH)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._handle_wheel(event, 1)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._handle_wheel(event, -1)

    def on_click(self, event: events.Click) -> None:
        """Show the board of the chain that was clicked."""
        status, region = self._view.snapshot.status, self._panes[PaneSlot.UPPER].region
        if status and status.chains and region.contains_point(event.screen_offset):
            rows = map_rows_to_chains(status, self._view.selected_chain, region.height)
            if (index := rows.get(event.screen_y - region.y - 1)) is not None:
                self._view.selected_chain, self._view.board_choice = index, BoardChoice.CHAIN
                self.update_panes()

    def _handle_wheel(self, event: events.MouseEvent, down: int) -> None:
        if not self._is_on_board(event):
            self.action_select_chain(-down)
        elif event.shift:
            self.action_pan(down, 0)
        else:
            self.action_pan(0, down)


def _save_link(link: str, run_dir: str | None) -> str:
    """Save `link`, since some terminals ignore OSC 52, and return the end of the notice."""
    if run_dir is None:
        return "; this run has no directory to save it in"
    path = Path(run_dir, LINK_FILE_NAME)
    try:
        write_atomically(path, f"{link}\n".encode(), durable=False)
    except OSError as error:
        return f", but not saved to {path}: {error.strerror}"
    return f" and saved to {path}"
