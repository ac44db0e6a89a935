"""The table that `e2tui runs` prints."""

import sys
from datetime import UTC, datetime

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from e2tui.cli.output.result import print_json, print_warning
from e2tui.options import SECONDS_PER_UNIT
from e2tui.rendering.text import format_duration, sanitise_text
from e2tui.rendering.theme import AMBER, GREEN, RED
from e2tui.storage.run_index import RunSummary, get_runs_directory, list_runs

ERROR_STATES = ("killed", "failed", "unsaved", "damaged")
STATE_COLOURS = {"running": GREEN, "paused": AMBER} | dict.fromkeys(ERROR_STATES, RED)
PUZZLE_COLUMN_WIDTH = 10
"""The puzzle column is narrow, since a run's name usually includes the puzzle's."""
OPTIONAL_HEADINGS = "age", "search", "puzzle"


def print_runs(*, as_json: bool) -> None:
    summaries = list_runs()
    if as_json:
        for summary in summaries:
            print_json(summary)
    elif summaries:
        _print_table(_build_table(summaries))
    else:
        print(f"No runs in {sanitise_text(str(get_runs_directory()))} yet. `e2tui run` starts one.")
    for run in summaries:
        if run.state == "unsaved":
            print_warning(
                f"{run.name} cannot save in {run.run_dir}: free some disk space, "
                f"or get its result with `e2tui stop {run.name}`"
            )


def _print_table(table: Table) -> None:
    """Users copy run names, so a narrow terminal loses whole columns, and no cell is wrapped."""
    console, terminal_width = Console(width=sys.maxsize), Console().width
    for heading in OPTIONAL_HEADINGS:
        if console.is_terminal and console.measure(table).maximum > terminal_width:
            table.columns = [column for column in table.columns if column.header != heading]
    console.print(table)


def _build_table(summaries: list[RunSummary]) -> Table:
    numeric_columns = (Column(heading, justify="right") for heading in ("age", "search", "best"))
    puzzle = Column("puzzle", max_width=PUZZLE_COLUMN_WIDTH, no_wrap=True)
    text_columns = "run", "state", puzzle, "rules", "method"
    table = Table(*text_columns, *numeric_columns, box=None, padding=(0, 1, 0, 0))
    for run in summaries:
        table.add_row(
            Text(sanitise_text(run.name)),
            Text(run.state, STATE_COLOURS.get(run.state, "")),
            Text(sanitise_text(run.puzzle or "")),
            Text(sanitise_text(run.rules or "")),
            run.method if run.total_runs is None else f"batch {run.finished_runs}/{run.total_runs}",
            None if run.created is None else _format_age(run.created),
            None if run.seconds is None else format_duration(run.seconds),
            None if run.score is None else f"{run.score}/{run.max_score}",
        )
    return table


def _format_age(created: datetime) -> str:
    seconds = int((datetime.now(UTC) - created).total_seconds())
    for unit, unit_seconds in SECONDS_PER_UNIT.items():
        if seconds >= unit_seconds:
            return f"{seconds // unit_seconds}{unit}"
    return f"{seconds}s"
