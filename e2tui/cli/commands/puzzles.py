"""The puzzle commands: info, puzzles and generate."""

import secrets
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

from e2tui.cli.options.groups import with_options
from e2tui.cli.options.puzzle import ForceOption, PuzzleArgument, puzzle_options
from e2tui.cli.options.run import JsonOption
from e2tui.errors import UserError
from e2tui.io.registry import BOARD_FORMATS, FORMATS, PUZZLE_FORMATS, TEXT_SUFFIXES
from e2tui.options import PuzzleOptions
lazy from e2tui.cli.output.result import print_json
lazy from e2tui.io import export
lazy from e2tui.io.formats.piece_table.header import parse_size
lazy from e2tui.io.puzzle_reader import read_puzzle
lazy from e2tui.puzzle import generator
lazy from e2tui.puzzle.document import BUNDLED_PREFIX, list_bundled_names
lazy from e2tui.report.difficulty import (
    describe_difficulty,
    summarise_difficulty,
)
lazy from e2tui.report.summaries import describe_puzzle, summarise_puzzle
lazy from e2tui.search import unique_puzzles

commands = typer.Typer()
_BOARD_SUFFIXES = ", ".join(suffix for name in BOARD_FORMATS for suffix in FORMATS[name].suffixes)


@commands.command()
@with_options(options=puzzle_options)
def info(
    *, puzzle: PuzzleArgument = "official", options: PuzzleOptions, as_json: JsonOption = False
) -> None:
    """Show what was read from a puzzle file, and how hard it is.

    \b
    Examples:
      e2tui info official --clues 5
      e2tui info pieces.txt --sides NSWE --json
    """
    parsed = read_puzzle(puzzle, **options.to_keywords())
    if as_json:
        print_json(summarise_puzzle(parsed) | summarise_difficulty(parsed.puzzle))
        return
    table = Table.grid(padding=(0, 2))
    table.add_row(Text("name", "dim"), Text(parsed.puzzle.name, "bold"))
    for topic, text, is_problem in (*describe_puzzle(parsed), *describe_difficulty(parsed.puzzle)):
        table.add_row(Text(topic, "dim"), Text(text, "yellow" if is_problem else ""))
    table.columns[0].no_wrap = True
    Console().print(table)


@commands.command()
def puzzles(as_json: JsonOption = False) -> None:
    """List the bundled puzzles.

    \b
    Examples:
      e2tui puzzles
      e2tui puzzles --json
    """
    table = Table("name", "size", "colours", "perfect", "description", box=None, pad_edge=False)
    for name in list_bundled_names():
        summary = summarise_puzzle(read_puzzle(BUNDLED_PREFIX + name))
        if as_json:
            print_json(summary)
        table.add_row(
            str(summary["name"]),
            f"{summary['width']}×{summary['height']}",
            str(summary["colours"]),
            str(summary["max_score"]),
            "Eternity II, with --clues 0, 1 or 5" if summary["official"] else "generated, solvable",
        )
    if not as_json:
        Console(highlight=False).print(table)


@commands.command()
def generate(
    size: Annotated[
        str, typer.Argument(metavar="SIZE", help="Width and height, such as 12x6; 8 is 8x8.")
    ],
    frame_colours: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Colours between border pieces. Fitted to the size by default."
        ),
    ] = None,
    inner_colours: Annotated[
        int | None,
        typer.Option(metavar="N", help="All other colours. Fitted to the size by default."),
    ] = None,
    seed: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=2**63 - 1, help="The same seed gives the same puzzle."
        ),
    ] = None,
    clues: Annotated[
        int, typer.Option(metavar="N", help="Pin this many pieces of the solution.")
    ] = 0,
    unique: Annotated[
        bool,
        typer.Option(
            "--unique", help="Prove that there is exactly one solution, adding pins if necessary."
        ),
    ] = False,
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="|".join(PUZZLE_FORMATS),
            help="By default from --out, or else toml.",
            autocompletion=lambda: PUZZLE_FORMATS,
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of standard output.")
    ] = None,
    solution: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Also write the solution: {_BOARD_SUFFIXES}."),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Generate a solvable, shuffled puzzle with balanced colours.

    \b
    Examples:
      e2tui generate 10x10 --seed 7 --out ten.toml --solution ten.json
      e2tui generate 6x6 --unique --out six.toml
      e2tui generate 12x6 --inner-colours 8 --clues 2 | e2tui run -
    """
    width, height = parse_size(size, "the size")
    default_frame, default_inner = generator.get_default_colour_counts(width, height)
    frame = default_frame if frame_colours is None else frame_colours
    inner = default_inner if inner_colours is None else inner_colours
    chosen_seed = secrets.randbelow(10**6) if seed is None else seed
    about = f"e2tui generate {width}x{height} --frame-colours {frame} --inner-colours {inner}"
    about += f" --seed {chosen_seed}" + (f" --clues {clues}" if clues else "")
    about += " --unique" if unique else ""

    if solution and solution.resolve() == (out or Path("-")).resolve():
        raise UserError("--out and --solution must be different files")
    export.check_overwrite(out, solution, force=force)
    default = "table" if out and out.suffix.lower() in TEXT_SUFFIXES else "toml"
    puzzle_format = export.select_format(format_name, out, default)
    solution_format = export.select_format(None, solution, "json")
    if solution_format not in BOARD_FORMATS:
        raise UserError(
            f"{solution_format.upper()} holds no board: end --solution in {_BOARD_SUFFIXES}"
        )

    parameters = width, height, frame, inner, chosen_seed, clues
    result = unique_puzzles.generate_unique_puzzle(*parameters) if unique else None
    puzzle, board = result[:2] if result else generator.generate_puzzle(*parameters)
    outputs = [(out, export.export_puzzle(puzzle, puzzle_format, about))]
    if solution:
        outputs.append((solution, export.export_board(puzzle, board, solution_format)))
    export.write_outputs(outputs)
    if result:
        typer.echo(result.describe(), err=True)
    if seed is None:
        typer.echo(f"seed {chosen_seed}", err=True)
