"""The progress display of long commands: a bar on a terminal, lines in a log, or JSON Lines."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import get_console
from rich.progress import BarColumn, Progress, TextColumn

from e2tui.cli.output.result import OutputOptions, print_json
from e2tui.rendering.text import format_duration

MIN_LOG_INTERVAL_SECONDS, MAX_LOG_INTERVAL_SECONDS = 1.0, 60.0
BAR_REFRESH_INTERVAL_SECONDS = 0.25


class ProgressDisplay:
    """A display that prints log lines or JSON Lines, less often as the command gets older."""

    def __init__(self, as_json: bool, min_interval_seconds: float) -> None:
        self._as_json, self._min_interval_seconds = as_json, min_interval_seconds
        self._due_time = 0.0

    def is_due(self, elapsed_seconds: float) -> bool:
        """Return whether to call `update` now, and if so, schedule the next update."""
        if elapsed_seconds < self._due_time:
            return False
        interval = max(self._min_interval_seconds, elapsed_seconds / 3)
        self._due_time = elapsed_seconds + min(interval, MAX_LOG_INTERVAL_SECONDS)
        return True

    def update(
        self,
        description: str,
        fraction: float | None,
        event: object = None,
        seconds: float | None = None,
    ) -> None:
        """Show `description`, after `seconds` if given. With `--json`, print `event` instead."""
        if not self._as_json:
            percent = "" if fraction is None else f"{fraction:4.0%}  "
            prefix = "" if seconds is None else f"{format_duration(seconds):>8}  {percent}"
            print(prefix + description, flush=True)
        elif event is not None:
            print_json(event)


class ProgressBar(ProgressDisplay):
    """A display that redraws one line of a terminal, whenever `is_output_idle` is true."""

    def __init__(self, progress: Progress, is_output_idle: Callable[[], bool]) -> None:
        super().__init__(False, BAR_REFRESH_INTERVAL_SECONDS)
        self._progress, self._is_output_idle = progress, is_output_idle
        self._task = progress.add_task("", total=None, time="")

    def is_due(self, elapsed_seconds: float) -> bool:
        if time.monotonic() < self._due_time or not self._is_output_idle():
            return False
        self._due_time = time.monotonic() + self._min_interval_seconds
        return True

    def update(
        self,
        description: str,
        fraction: float | None,
        event: object = None,
        seconds: float | None = None,
    ) -> None:
        self._progress.update(
            self._task,
            total=None if fraction is None else 1,
            completed=fraction,
            description=description,
            time="" if seconds is None else format_duration(seconds),
            refresh=True,
        )


@contextmanager
def open_progress(
    output: OutputOptions,
    *,
    bar_width: int = 24,
    min_interval_seconds: float = MIN_LOG_INTERVAL_SECONDS,
    is_output_idle: Callable[[], bool] = lambda: True,
) -> Iterator[ProgressDisplay]:
    """Yield the display that suits `output` and standard output."""
    if output.as_json or not sys.stdout.isatty() or get_console().is_dumb_terminal:
        yield ProgressDisplay(output.as_json, min_interval_seconds)
        return
    meter = [] if output.ascii_only else [BarColumn(bar_width)]
    columns = TextColumn("{task.fields[time]}"), *meter, TextColumn("{task.description}")
    with Progress(*columns, transient=True, auto_refresh=False) as progress:
        yield ProgressBar(progress, is_output_idle)
