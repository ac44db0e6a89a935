"""The board commands: score, show, diff and export."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
lazy from rich.console import Console

from e2tui.cli.options.groups import with_options
from e2tui.cli.options.puzzle import ForceOption, puzzle_options
from e2tui.cli.options.run import AsciiOption, JsonOption
from e2tui.errors import UserError
from e2tui.io import registry
from e2tui.options import PuzzleOptions
lazy from e2tui.cli.output.result import print_json, print_warning
lazy from e2tui.io import export as writers
lazy from e2tui.io.board_validation import CheckedBoard
lazy from e2tui.io.collection import BoardCollection, contains_boards
lazy from e2tui.io.loading import load_puzzle
lazy from e2tui.report.boards import BoardDiff, print_board
lazy from e2tui.report.collections import find_nearest, print_families, summarise_families
lazy from e2tui.report.score_lines import print_scores, summarise_boards
lazy from e2tui.storage.run_index import resolve_run_name
lazy from e2tui.storage.sources import DEFAULT_PUZZLE, resolve_puzzle_source

if TYPE_CHECKING:
    from e2tui.puzzle.model import Puzzle

commands = typer.Typer()

_BOARD_HELP = "A viewer link in quotes, a file (FILE#2 is its second board), a run, a batch or -."
_FORMAT_HELP = (
    f"For a board: {registry.describe_formats(registry.BOARD_FORMATS)}; the default is bucas. "
    f"For a puzzle: {registry.describe_formats(registry.PUZZLE_FORMATS)}; the default is table."
)
BoardArgument = Annotated[str, typer.Argument(metavar="BOARD", help=_BOARD_HELP)]
PuzzleOption = Annotated[
    str | None,
    typer.Option(
        "--puzzle",
        metavar="PUZZLE",
        help="The pieces to check against. The official set is recognised without it.",
        rich_help_panel="Puzzle",
    ),
]


def _load_requested_puzzle(puzzle: PuzzleOption = None, *, options: PuzzleOptions) -> Puzzle | None:
    """Load `--puzzle`, if given. Clues or pins alone select the official puzzle."""
    if puzzle is None and any((options.size, options.sides, options.grey)):
        raise UserError("--size, --sides and --grey describe the piece table given to --puzzle")
    if puzzle is None and options.clues is None and not (options.pin or options.pins):
        return None
    return _load_and_warn(resolve_puzzle_source(puzzle or DEFAULT_PUZZLE), options)


requested_puzzle_options = with_options(options=puzzle_options)(_load_requested_puzzle)


@commands.command()
@with_options(requested_puzzle=requested_puzzle_options)
def score(
    *, board: BoardArgument, requested_puzzle: Puzzle | None, as_json: JsonOption = False
) -> None:
    """Recount and validate each board, and give its clues and fingerprint.

    The exit status is 1 if a board is not legal.

    \b
    Examples:
      e2tui score boards.txt --json
      e2tui score grid.txt --puzzle pieces.txt
    """
    collection = _load_collection(board, requested_puzzle)
    if as_json:
        for summary in summarise_boards(collection):
            print_json(summary)
    else:
        print_scores(Console(), collection)
    if any(group.checked.error for group in collection.groups):
        raise typer.Exit(1)


@commands.command()
@with_options(requested_puzzle=requested_puzzle_options)
def show(
    *, board: BoardArgument, requested_puzzle: Puzzle | None, ascii_only: AsciiOption = False
) -> None:
    """Draw a board, or each board of a file.

    \b
    Examples:
      e2tui show 'https://e2.bucas.name/#puzzle=...'
      e2tui show 'boards.txt#2' --ascii
    """
    collection = _load_collection(board, requested_puzzle)
    for index in range(len(collection)):
        print_board(Console(), collection.get_checked(index), ascii_only=ascii_only)


@commands.command()
@with_options(requested_puzzle=requested_puzzle_options)
def diff(
    *,
    first: Annotated[str, typer.Argument(metavar="A", help=_BOARD_HELP)],
    others: Annotated[
        list[str] | None,
        typer.Argument(metavar="[B]...", help="Boards or collections to compare A with."),
    ] = None,
    families: Annotated[
        bool,
        typer.Option(
            "--families", help="Group the boards of all arguments. It is implied without B."
        ),
    ] = False,
    requested_puzzle: Puzzle | None,
    ascii_only: AsciiOption = False,
    as_json: JsonOption = False,
) -> None:
    """Compare a board with the nearest of others, or group boards into families.

    The change from A to the nearest board is split into cycles, and each is scored.

    \b
    Examples:
      e2tui diff mine.json record.url
      e2tui diff mine.json known.txt my-batch --json
      e2tui diff my-run/boards.jsonl
    """
    if families or not others:
        sources = (first, *(others or ()))
        summaries = summarise_families([_load_collection(s, requested_puzzle) for s in sources])
        if as_json:
            for summary in summaries:
                print_json(summary)
        else:
            print_families(Console(), summaries)
        return
    board = _load_best_board(first, requested_puzzle)
    nearest = find_nearest(board, [_load_collection(each, requested_puzzle) for each in others])
    difference = BoardDiff(board, nearest.checked)
    if as_json:
        print_json(difference.summarise() | nearest.summarise())
        return
    difference.print(Console(), ascii_only=ascii_only)
    if nearest.board_count > 1:
        Console().print(
            nearest.describe(), markup=False, emoji=False, highlight=False, soft_wrap=True
        )


@commands.command()
@with_options(options=puzzle_options)
def export(
    *,
    source: Annotated[str, typer.Argument(metavar="BOARD|PUZZLE", help="What to write out.")],
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=_FORMAT_HELP,
            autocompletion=lambda: registry.OUTPUT_FORMATS,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="In place of standard output; its extension sets --format."
        ),
    ] = None,
    piece_size: Annotated[
        float | None,
        typer.Option(
            metavar="MM",
            min=10,
            max=90,
            help="The side of a piece on a sheet, in millimetres. "
            f"The default is {registry.DEFAULT_PIECE_MILLIMETRES}.",
        ),
    ] = None,
    force: ForceOption = False,
    puzzle: PuzzleOption = None,
    options: PuzzleOptions,
) -> None:
    """Write a board as a link, piece numbers, JSON or an image, or a puzzle.

    \b
    Examples:
      e2tui export best.json --format eternity2
      e2tui export record.url --out record.png
      e2tui export my-run --format csv --puzzle pieces.txt
      e2tui export 6x6 --format sheet --piece-size 25 --out sheet.svg
      e2tui export official --clues 5 --format json
    """
    writers.check_overwrite(out, force=force)
    if piece_size is not None and format_name != "sheet":
        raise UserError("--piece-size is only for --format sheet")
    writer_options = {} if piece_size is None else {"piece_size": piece_size}
    source = resolve_puzzle_source(source)
    needs_board = writers.select_format(format_name, out, "table") not in registry.PUZZLE_FORMATS
    if puzzle is None and not contains_boards(source, prefer_board=needs_board):
        loaded_puzzle = _load_and_warn(source, options)
        format_name = writers.select_format(format_name, out, "table")
        data = writers.export_puzzle(loaded_puzzle, format_name, "", **writer_options)
    else:
        format_name = writers.select_format(format_name, out, "bucas")
        if registry.FORMATS[format_name].is_binary and out is None and sys.stdout.isatty():
            raise UserError(f"a {format_name.upper()} needs --out FILE, or a pipe")
        checked = _load_best_board(source, _load_requested_puzzle(puzzle, options=options))
        if checked.notice:
            print_warning(f"{checked.name}: {checked.notice}")
        data = writers.export_checked_board(checked, format_name, **writer_options)
    writers.write_output(data, out)


def _load_and_warn(source: str, options: PuzzleOptions) -> Puzzle:
    puzzle = load_puzzle(source, **options.to_keywords())
    for warning in puzzle.warnings:
        print_warning(f"{puzzle.name}: {warning}")
    return puzzle


def _load_collection(source: str, puzzle: Puzzle | None) -> BoardCollection:
    return BoardCollection(resolve_run_name(source), puzzle)


def _load_best_board(source: str, puzzle: Puzzle | None) -> CheckedBoard:
    collection = _load_collection(source, puzzle)
    index = collection.find_best_index()
    if len(collection) > 1:
        reference = collection.format_reference(index)
        typer.echo(f"Selected the best of {len(collection):,} boards: {reference}", err=True)
    return collection.get_checked(index)
