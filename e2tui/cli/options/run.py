"""Options that name a run or control its output."""

from typing import Annotated

import typer

lazy from e2tui.storage.run_index import list_run_directories

RUN_HELP = "A run's directory, or a name from `e2tui runs`."


def complete_run_name(incomplete: str) -> list[str]:
    return [run.path.name for run in list_run_directories() if run.path.name.startswith(incomplete)]


LatestRunArgument = Annotated[
    str | None,
    typer.Argument(
        metavar="RUN", help=f"{RUN_HELP} By default the latest.", autocompletion=complete_run_name
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]
AsciiOption = Annotated[bool, typer.Option("--ascii", help="Draw with ASCII characters only.")]
DetachOption = Annotated[
    bool, typer.Option("--detach", help="Search in the background; `e2tui attach` shows it.")
]
HookOption = Annotated[
    str | None,
    typer.Option(
        "--on-improvement",
        metavar="COMMAND",
        help="Run this shell command for each new best board, with $E2TUI_SCORE, $E2TUI_URL and "
        "$E2TUI_BOARD set. It is not stored with the run.",
    ),
]
SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Search on the workers of this Dask scheduler."
    ),
]
