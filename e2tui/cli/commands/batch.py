"""The commands about many runs: batch and report."""

from pathlib import Path
from typing import Annotated

import typer

from e2tui.cli.options.groups import build_batch_group, with_options
from e2tui.cli.options.puzzle import PUZZLE_HELP, ForceOption
from e2tui.cli.options.run import AsciiOption, DetachOption, HookOption, JsonOption, SchedulerOption
from e2tui.options import PuzzleOptions, RunOptions
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings
lazy from e2tui.cli.execution.background_batch import run_batch_detached
lazy from e2tui.cli.execution.batch_runner import BatchOptions, plan_batch, print_report, run_batch
lazy from e2tui.cli.output.result import OutputOptions
lazy from e2tui.io.export import check_overwrite, write_output
lazy from e2tui.report.comparison import compare_arms
lazy from e2tui.report.html_page import render_html_report
lazy from e2tui.report.source import open_report_source

commands = typer.Typer()
batch_options = build_batch_group(Limits, RunOptions, Settings, PuzzleOptions, exclude="seed")


@commands.command()
@with_options(options=batch_options)
def batch(
    *,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="PUZZLE|PLAN.toml", help=f"{PUZZLE_HELP} Or a plan file."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The batch's directory. By default one among the runs."),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each combination. By default 5.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The first seed. By default 1.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, help="Runs at a time. By default, as cores and memory allow."
        ),
    ] = None,
    scheduler: SchedulerOption = None,
    hook_command: HookOption = None,
    detach: DetachOption = False,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
    options: dict[str, object],
) -> None:
    """Run puzzles × methods × settings × seeds, and compare them.

    Repeat an option to try each of its values; a setting goes only to the methods that take it.
    The same command again finishes what is missing.

    \b
    Examples:
      e2tui batch --method temper --method anneal --seconds 10 --out duel
      e2tui batch 10x10 12x12 --method temper --rungs 4 --rungs 8 --rounds 2000
      e2tui batch --clues 5 --seeds 16 --seconds 30m --out night --detach
      e2tui batch plan.toml --scheduler tcp://127.0.0.1:8786
    """
    seed_options = {"seeds": seeds, "seed": seed}
    options |= {name: value for name, value in seed_options.items() if value is not None}
    jobs, directory = plan_batch(sources or [], options, out)
    output = OutputOptions(as_json, ascii_only)
    process_options = BatchOptions(workers, scheduler, hook_command)
    if detach:
        run_batch_detached(jobs, directory, process_options, output)
    else:
        raise typer.Exit(run_batch(jobs, directory, process_options, output))


@commands.command()
def report(
    path: Annotated[
        str | None,
        typer.Argument(
            metavar="PATH",
            help="A batch's directory, or a run's directory or name. By default the latest run.",
        ),
    ] = None,
    target: Annotated[
        int | None, typer.Option(metavar="SCORE", min=1, help="Time the runs to this score.")
    ] = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write one self-contained page.")
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
    ascii_only: AsciiOption = False,
) -> None:
    """Compare the runs of a batch, or summarise one run.

    \b
    Examples:
      e2tui report duel --target 440
      e2tui report overnight --html overnight.html
    """
    check_overwrite(html, force=force)
    source = open_report_source(path)
    comparisons = compare_arms(source.records, target)
    if html:
        write_output(render_html_report(source, comparisons).encode(), html)
    if html != Path("-"):
        print_report(source, comparisons, OutputOptions(as_json, ascii_only))
