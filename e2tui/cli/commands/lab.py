"""The `lab` command."""

from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.segment import Segment, Segments

from e2tui.cli.options.run import AsciiOption
from e2tui.errors import UserError
lazy from e2tui.lab.config import DEFAULT_SEED, MAX_SEED
lazy from e2tui.lab.success_rates import build_tables
lazy from e2tui.rendering.capabilities import TerminalCapabilities
lazy from e2tui.tui.app import show_lab
lazy from e2tui.validation import check_range

commands = typer.Typer()
_DEFAULT_SEED_COUNT, _MAX_SEED_COUNT = 1000, 100_000


@commands.command()
def lab(
    demo: Annotated[
        int | None,
        typer.Argument(metavar="DEMO", min=1, max=6, help="The demo to open, from 1 to 6."),
    ] = None,
    table: Annotated[
        bool, typer.Option("--table", help="Compute and print each method's success rate.")
    ] = False,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The initial seed.")] = None,
    seeds: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            max=_MAX_SEED_COUNT,
            help=f"Number of seeds for --table ({_DEFAULT_SEED_COUNT:,}).",
        ),
    ] = None,
    ascii_only: AsciiOption = False,
) -> None:
    """See why each method wins, on landscapes small enough to watch.

    \b
    Examples:
      e2tui lab                     climbing, restarts and annealing on three peaks
      e2tui lab 6 --seed 2          the ladder against a single cold chain
      e2tui lab --table             how often each method finds the optimum
    """
    check_range("--seed", seed, 0, MAX_SEED)
    if table and demo is not None:
        raise UserError("give a demo or --table, but not both")
    if table:
        _print_tables(seed or 0, seeds or _DEFAULT_SEED_COUNT, ascii_only)
    elif seeds is not None:
        raise UserError("--seeds needs --table")
    else:
        show_lab(DEFAULT_SEED if seed is None else seed, (demo or 1) - 1, ascii_only=ascii_only)


def _print_tables(first_seed: int, seed_count: int, ascii_only: bool) -> None:
    console = Console()
    terminal = TerminalCapabilities.detect(console, ascii_only=ascii_only)
    for table in build_tables(first_seed, seed_count):
        parts = console.render(table)
        segments = (Segment(terminal.transliterate(part.text), part.style) for part in parts)
        console.print(Segments(segments))
