"""The argument and options that name a puzzle, for every command that takes one."""

from typing import Annotated

import typer

from e2tui.cli.options.groups import build_option_group
from e2tui.options import PuzzleOptions
lazy from e2tui.puzzle.document import BUNDLED_PREFIX, list_bundled_names
lazy from e2tui.storage.sources import resolve_puzzle_source

PUZZLE_HELP = "A bundled name (see `e2tui puzzles`), a piece file, a run, or - for standard input."


def complete_puzzle_name(incomplete: str) -> list[str]:
    """Return the matching bundled names. With none, the shell completes file names."""
    return [name for name in list_bundled_names() if incomplete and name.startswith(incomplete)]


def resolve_puzzle_argument(
    context: typer.Context, parameter: typer.CallbackParam, source: str | None
) -> str | None:
    """Resolve a listed run name. The default is bundled, whatever the working directory holds."""
    if source is None or context.resilient_parsing:
        return source
    origin = context.get_parameter_source(parameter.name or "")
    is_default = origin is not None and origin.name == "DEFAULT"
    return BUNDLED_PREFIX + source if is_default else resolve_puzzle_source(source)


PuzzleArgument = Annotated[
    str,
    typer.Argument(
        metavar="PUZZLE",
        help=PUZZLE_HELP,
        autocompletion=complete_puzzle_name,
        callback=resolve_puzzle_argument,
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]


puzzle_options = build_option_group(PuzzleOptions)
