"""The `e2tui` command, which registers the subcommands and prints each failure as one line."""

import io
import locale
import os
import sys
from typing import Annotated, NoReturn
lazy from importlib import metadata

import typer
from typer.core import TyperGroup

from e2tui.cli.commands import batch, benchmark, boards, count, lab, puzzles, runs, search, tune
from e2tui.cli.help import GroupedHelpRoot, SectionedHelpCommand
from e2tui.cli.startup import optimise_startup
from e2tui.errors import UserError
lazy from e2tui.cli.options.usage_errors import format_usage_error
lazy from e2tui.cli.output.result import print_warning
lazy from e2tui.puzzle.document import find_bundled_name
lazy from e2tui.system.out_of_memory import OUT_OF_MEMORY_MESSAGE, is_out_of_memory

EXIT_BAD_INPUT, EXIT_SYSTEM_FAILURE = 2, 1
ROOT_OPTIONS = ("--help", "-h", "--version", "--install-completion", "--show-completion")

app = typer.Typer(
    cls=GroupedHelpRoot,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (search, count, runs, puzzles, boards, batch, lab, benchmark, tune):
    for command in module.commands.registered_commands:
        command.cls = SectionedHelpCommand
    app.add_typer(module.commands)


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(f"e2tui {metadata.version('e2tui')}")
        raise typer.Exit


@app.callback()
def e2tui(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Solve Eternity II and other edge-matching puzzles.

    \b
    Examples:
      e2tui                    watch a search of the official puzzle
      e2tui run --seconds 60   search for a minute and print the best board
      e2tui COMMAND --help     show a command's examples and options
    """


def main() -> NoReturn:
    optimise_startup()
    arguments = sys.argv[1:]
    root = typer.main.get_command(app)
    assert isinstance(root, TyperGroup)
    if not arguments or (arguments[0] not in root.commands and _is_watch_argument(arguments[0])):
        arguments.insert(0, "watch")
    # Python's default of UTF-8 ignores the locale, which tells what the terminal can show.
    encoding = None if os.environ.get("PYTHONIOENCODING") else locale.getencoding()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    try:
        exit_status = root.main(arguments, "e2tui", standalone_mode=False)
        sys.stdout.flush()
    except UserError as error:
        _exit_with_error(str(error), EXIT_BAD_INPUT)
    except typer.TyperException as error:
        _exit_with_error(format_usage_error(error), EXIT_BAD_INPUT)
    except OSError as error:
        # If standard output failed, Python would report the error again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _exit_with_error(str(error), EXIT_SYSTEM_FAILURE)
    except Exception as error:
        if not is_out_of_memory(error):
            raise
        _exit_with_error(OUT_OF_MEMORY_MESSAGE, EXIT_SYSTEM_FAILURE)
    sys.exit(exit_status)


def _is_watch_argument(argument: str) -> bool:
    """Return whether a first `argument`, such as `--clues` or `10x10`, implies `watch`."""
    if argument.startswith("-"):
        return argument not in ROOT_OPTIONS
    return bool(find_bundled_name(argument)) or "." in argument or os.access(argument, os.F_OK)


def _exit_with_error(message: str, exit_status: int) -> NoReturn:
    print_warning(" ".join(message.splitlines()))
    sys.exit(exit_status)
