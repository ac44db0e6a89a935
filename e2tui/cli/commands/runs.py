"""The commands for existing runs: `attach`, `stop` and `runs`."""

from typing import Annotated

import typer

from e2tui.cli.options.run import (
    RUN_HELP,
    AsciiOption,
    JsonOption,
    LatestRunArgument,
    complete_run_name,
)
lazy from e2tui.batch.directory import BatchDirectory
lazy from e2tui.cli.execution.background import attach_dashboard, print_final_result
lazy from e2tui.cli.execution.background_batch import attach_to_batch, stop_batch
lazy from e2tui.cli.output.result import OutputOptions
lazy from e2tui.cli.output.run_table import print_runs
lazy from e2tui.runtime.client import connect_to_run
lazy from e2tui.runtime.snapshot import Stop
lazy from e2tui.storage.run_index import find_only_live_run, find_run

commands = typer.Typer()


@commands.command()
def attach(
    run: LatestRunArgument = None,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Send no commands to the run.")
    ] = False,
    ascii_only: AsciiOption = False,
) -> None:
    """Open the dashboard on a live run or batch. Leaving does not stop it.

    \b
    Examples:
      e2tui attach
      e2tui attach overnight --read-only
    """
    output_options = OutputOptions(ascii_only=ascii_only)
    directory = find_run(run, live=True, or_batch=True)
    if directory.has_batch_status():
        attach_to_batch(BatchDirectory(directory.path), output_options)
    else:
        attach_dashboard(directory, output_options, read_only=read_only)


@commands.command()
def stop(
    run: Annotated[
        str | None,
        typer.Argument(
            metavar="RUN",
            help=f"{RUN_HELP} By default the only live run.",
            autocompletion=complete_run_name,
        ),
    ] = None,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
) -> None:
    """Save a live run or batch, end it and print its result.

    \b
    Examples:
      e2tui stop
      e2tui stop overnight
      e2tui stop ./my-run --json
    """
    directory = find_only_live_run() if run is None else find_run(run, or_batch=True)
    output_options = OutputOptions(as_json, ascii_only)
    if directory.has_batch_status():
        stop_batch(BatchDirectory(directory.path), output_options)
    else:
        live_run = connect_to_run(directory)
        live_run.send(Stop())
        print_final_result(live_run, output_options)


@commands.command()
def runs(as_json: JsonOption = False) -> None:
    """List runs and batches with their state and best score, the latest last.

    Runs are stored in your data directory, or in E2TUI_RUNS if that is set.

    \b
    Examples:
      e2tui runs
      e2tui runs --json | jq .score
    """
    print_runs(as_json=as_json)
