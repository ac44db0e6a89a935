"""Commands that search: watch, run, sample and resume."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from e2tui.cli.options.groups import (
    build_method_group,
    build_option_group,
    build_resume_group,
    with_options,
)
from e2tui.cli.options.puzzle import PuzzleArgument, puzzle_options
from e2tui.cli.options.run import (
    AsciiOption,
    DetachOption,
    HookOption,
    JsonOption,
    LatestRunArgument,
    SchedulerOption,
)
from e2tui.errors import UserError
from e2tui.options import PuzzleOptions, RunOptions
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings
lazy from e2tui.cli.execution.background import run_detached, run_with_dashboard
lazy from e2tui.cli.execution.foreground import run_in_foreground
lazy from e2tui.cli.output.result import OutputOptions, print_warning
lazy from e2tui.io.loading import load_board, load_puzzle
lazy from e2tui.runtime.requests import NewRunRequest, ResumeRequest
lazy from e2tui.storage.run_index import find_run, resolve_run_name

if TYPE_CHECKING:
    from e2tui.runtime.requests import RunRequest

commands = typer.Typer()
limit_options = build_option_group(Limits)


def _create_new_run_request(
    *,
    source: PuzzleArgument = "official",
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The run's directory. By default a new one."),
    ] = None,
    limits: Limits,
    run_options: RunOptions,
    scheduler: SchedulerOption = None,
    hook_command: HookOption = None,
    settings: Settings,
    puzzle_settings: PuzzleOptions,
) -> RunRequest:
    puzzle = load_puzzle(source, **puzzle_settings.to_keywords())
    start = run_options.start
    return NewRunRequest(
        puzzle=puzzle,
        settings=settings,
        limits=limits,
        seed=run_options.seed,
        threads=run_options.threads,
        scheduler=scheduler,
        start=None if start is None else load_board(resolve_run_name(start), puzzle, print_warning),
        free=run_options.free,
        hook_command=hook_command,
        out=out,
    )


_with_run_options = partial(
    with_options,
    limits=limit_options,
    run_options=build_option_group(RunOptions),
    puzzle_settings=puzzle_options,
)
build_new_run_request = _with_run_options(settings=build_option_group(Settings))(
    _create_new_run_request
)
_build_sample_request = _with_run_options(settings=build_method_group("sample"))(
    _create_new_run_request
)


@commands.command()
@with_options(request=build_new_run_request)
def watch(
    request: RunRequest, as_json: JsonOption = False, ascii_only: AsciiOption = False
) -> None:
    """Search a puzzle in the live dashboard.

    Press ? there for the keys. Quitting prints the result.

    \b
    Examples:
      e2tui watch
      e2tui watch official --clues 5
      e2tui watch 10x10 --method temper --rungs 6
    """
    _execute_request(request, as_json, ascii_only, use_dashboard=True, detach=False)


@commands.command()
@with_options(request=build_new_run_request)
def run(
    request: RunRequest,
    detach: DetachOption = False,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
) -> None:
    """Search a puzzle without the dashboard, and print the best board.

    It ends at a limit, a proved optimum or Ctrl-C, and can always be resumed.

    \b
    Examples:
      e2tui run --seconds 60
      e2tui run pieces.txt --method temper --rounds 5000 --seed 1 --json
      e2tui run --clues 5 --out overnight --detach
      e2tui run --clues 5 --start overnight --free 0-3,4-7
    """
    _execute_request(request, as_json, ascii_only, use_dashboard=False, detach=detach)


@commands.command()
@with_options(request=_build_sample_request)
def sample(
    request: RunRequest,
    use_dashboard: Annotated[bool, typer.Option("--watch", help="Show the dashboard.")] = False,
    detach: DetachOption = False,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
) -> None:
    """Sample in equilibrium, and estimate energies, heat capacity and the density of states.

    Energy and temperature are in mismatched seams. Samples go to trace.csv.

    \b
    Examples:
      e2tui sample 8x8 --temperatures 0.28,0.31,0.34,0.38,0.42 --rounds 2000
      e2tui sample official --temperatures 0.25 --seconds 60 --thin 10 --json
      e2tui sample 10x10 --watch
    """
    _execute_request(request, as_json, ascii_only, use_dashboard=use_dashboard, detach=detach)


@commands.command()
@with_options(
    limits=limit_options,
    run_options=build_resume_group(RunOptions),
    settings=build_resume_group(Settings),
)
def resume(
    *,
    run: LatestRunArgument = None,
    use_dashboard: Annotated[
        bool, typer.Option("--watch", help="Continue in the dashboard.")
    ] = False,
    detach: DetachOption = False,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
    limits: Limits,
    run_options: dict[str, Any],
    settings: dict[str, object],
    scheduler: SchedulerOption = None,
    hook_command: HookOption = None,
) -> None:
    """Continue a run from its checkpoint.

    Limits count from now. With none, a run that was interrupted continues to its own limit, and
    any other continues until you stop it.

    \b
    Examples:
      e2tui resume
      e2tui resume overnight --seconds 8h --json
      e2tui resume --watch
    """
    run_dir = str(find_run(run).path)
    request = ResumeRequest(
        run_dir=run_dir,
        limits=limits,
        settings=settings,
        scheduler=scheduler,
        hook_command=hook_command,
        **run_options,
    )
    _execute_request(request, as_json, ascii_only, use_dashboard=use_dashboard, detach=detach)


def _execute_request(
    request: RunRequest, as_json: bool, ascii_only: bool, *, use_dashboard: bool, detach: bool
) -> None:
    if use_dashboard and detach:
        raise UserError("give --watch or --detach, but not both")
    output = OutputOptions(as_json, ascii_only)
    # JSON Lines for a file or a pipe are a log of the whole run, which only a headless run writes.
    if use_dashboard and (sys.stdout.isatty() or not as_json):
        run_with_dashboard(request, output)
    elif detach:
        run_detached(request, output)
    else:
        run_in_foreground(request, output)
