"""The command that counts solutions."""

from pathlib import Path
from typing import Annotated

import typer

from e2tui.cli.options.groups import with_options
from e2tui.cli.options.puzzle import ForceOption, PuzzleArgument, puzzle_options
from e2tui.cli.options.run import AsciiOption, JsonOption, SchedulerOption
from e2tui.errors import UserError
from e2tui.options import MAX_THREADS, PuzzleOptions, parse_duration
from e2tui.search.limits import Limits
from e2tui.validation import check_range
lazy from e2tui.cli.execution.count_command import CountOptions, execute_count
lazy from e2tui.cli.output.result import OutputOptions
lazy from e2tui.io.loading import load_puzzle

MAX_LIMIT = 10**18

commands = typer.Typer()


@commands.command()
@with_options(puzzle_settings=puzzle_options)
def count(
    *,
    source: PuzzleArgument = "official",
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help="Stop at N solutions."),
    ] = None,
    seconds: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Stop after this time: 90, 10s, 15m, 8h or 2d."),
    ] = None,
    solutions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the solutions to FILE, as JSON Lines."),
    ] = None,
    force: ForceOption = False,
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The count's directory. By default one for the puzzle."),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=MAX_THREADS, help="By default one per core."),
    ] = None,
    scheduler: SchedulerOption = None,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
    puzzle_settings: PuzzleOptions,
) -> None:
    """Count the perfect boards of a puzzle, by exhaustive search.

    Boards are the same solution if they differ only by turning the whole board or by exchanging
    identical pieces. After any stop, the same command continues.

    \b
    Examples:
      e2tui count 6x6
      e2tui count pieces.txt --limit 2
      e2tui count 7x7 --seconds 10m --solutions solutions.jsonl --json
    """
    if limit is not None:
        check_range("--limit", limit, 1, MAX_LIMIT)
    if threads and scheduler is not None:
        raise UserError("--threads is for this machine; a cluster's threads are all used")
    max_seconds = None if seconds is None else Limits(parse_duration(seconds)).seconds
    options = CountOptions(limit, max_seconds, solutions, force, out, threads, scheduler)
    puzzle = load_puzzle(source, **puzzle_settings.to_keywords())
    execute_count(puzzle, options, OutputOptions(as_json, ascii_only))
