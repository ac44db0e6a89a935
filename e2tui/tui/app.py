"""The Textual app, which shows the dashboard or the lab on the terminal."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from typing import ClassVar

from rich.console import Console
from textual.app import App
from textual.binding import Binding, BindingType

from e2tui.errors import UserError
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.runtime.snapshot import RunConnection, RunState, Stop
from e2tui.search.status import StopReason
from e2tui.tui.driver import TerminalDriver
from e2tui.tui.screens.base import ExitReason, PaneScreen
from e2tui.tui.screens.dashboard import DashboardScreen
from e2tui.tui.selection import ReworkChoice
from e2tui.tui.terminal import handle_exit_signals, stop_process, wait_for_foreground
lazy from e2tui.tui.screens.batch import BatchScreen, BatchView
lazy from e2tui.tui.screens.lab import LabScreen

_EXIT_REASON_BY_SIGNAL: dict[int, ExitReason] = {
    signal.SIGINT: ExitReason.QUIT,
    signal.SIGTERM: ExitReason.TERMINATED,
    signal.SIGHUP: ExitReason.HANG_UP,
}
_STOP_BY_EXIT_REASON = {
    ExitReason.TERMINATED: Stop(StopReason.TERMINATED),
    ExitReason.HANG_UP: Stop(StopReason.HANG_UP),
}


class ScreenApp(App[ExitReason | ReworkChoice], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+c", "quit", priority=True),
        Binding("ctrl+z", "suspend_process", priority=True),
    ]
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, screen: PaneScreen) -> None:
        # The panes choose their own colours for each depth, so Textual must not convert them.
        super().__init__(TerminalDriver, ansi_color=True)
        self._first_screen = screen

    def get_default_screen(self) -> PaneScreen:
        return self._first_screen

    def on_mount(self) -> None:
        if not self.is_headless:
            # Textual's handlers start a second input thread on any SIGCONT, and turn SIGTSTP
            # into SIGSTOP, which hangs a session that has no shell to continue it.
            loop = asyncio.get_running_loop()
            signal.signal(signal.SIGCONT, signal.SIG_DFL)
            signal.signal(
                signal.SIGTSTP,
                lambda *_: loop.call_soon_threadsafe(self.call_next, self._suspend, os.getpid()),
            )

    async def action_quit(self) -> None:
        self.exit(ExitReason.QUIT)

    def action_suspend_process(self) -> None:
        """Stop the whole process group, as Ctrl-Z does, so that `uv run` or a pipe stops too."""
        self._suspend(-os.getpgrp())

    def _suspend(self, pid: int) -> None:
        with self.suspend():
            with self._first_screen.pause_activity():
                stop_process(pid)
            wait_for_foreground()


def show_dashboard(
    connection: RunConnection, *, read_only: bool, attached: bool, ascii_only: bool
) -> ExitReason | ReworkChoice:
    """Show a run until the dashboard closes, and return the reason or the region to rework.

    SIGTERM or a hang-up stops a run that is not `attached`. The caller handles other exits.
    """

    def stop_run(exit_reason: ExitReason) -> None:
        if not attached and exit_reason in _STOP_BY_EXIT_REASON:
            connection.send(_STOP_BY_EXIT_REASON[exit_reason])

    terminal = _detect_capabilities(ascii_only)
    screen = DashboardScreen(connection, terminal, read_only=read_only, attached=attached)
    exit_reason = _run_app(screen, stop_run)
    if isinstance(exit_reason, ReworkChoice) or exit_reason == ExitReason.HANG_UP:
        return exit_reason
    is_finished = connection.get_snapshot().state == RunState.FINISHED
    return ExitReason.RUN_ENDED if is_finished else exit_reason


def show_batch(get_view: Callable[[], BatchView], *, ascii_only: bool) -> None:
    _run_app(BatchScreen(_detect_capabilities(ascii_only), get_view))


def show_lab(seed: int, demo: int, *, ascii_only: bool) -> None:
    _run_app(LabScreen(_detect_capabilities(ascii_only), seed, demo))


def _detect_capabilities(ascii_only: bool) -> TerminalCapabilities:
    console = Console(file=sys.__stderr__)  # Textual draws on standard error.
    if not (sys.stdin.isatty() and console.is_terminal) or console.is_dumb_terminal:
        raise UserError("this screen needs a terminal (with ssh, add -t)")
    return TerminalCapabilities.detect(console, ascii_only=ascii_only)


def _run_app(
    screen: PaneScreen, on_signal: Callable[[ExitReason], None] = lambda _: None
) -> ExitReason | ReworkChoice:
    """Run the app. `on_signal` runs in another thread, even if the event loop is blocked."""
    app = ScreenApp(screen)
    with asyncio.Runner() as runner:
        loop = runner.get_loop()

        def exit_app(signal_number: int) -> None:
            exit_reason = _EXIT_REASON_BY_SIGNAL[signal_number]
            on_signal(exit_reason)
            loop.call_soon_threadsafe(app.exit, exit_reason)

        with handle_exit_signals(exit_app):
            try:
                # An app that crashes prints its traceback and returns None.
                return runner.run(app.run_async()) or ExitReason.HANG_UP
            finally:
                signal.signal(signal.SIGTSTP, signal.SIG_DFL)
