"""The `bench` command."""

from itertools import chain
from typing import Annotated, Literal

import typer

from e2tui.cli.options.puzzle import PuzzleArgument
from e2tui.cli.options.run import JsonOption
from e2tui.errors import UserError
from e2tui.options import parse_clue_count, parse_duration
from e2tui.search.limits import Limits
from e2tui.search.registry import DEFAULT_METHOD, METHODS, Settings, takes_setting
lazy from e2tui.benchmark import suite
lazy from e2tui.cli.output.result import print_json
lazy from e2tui.runtime.requests import list_required_gpus

commands = typer.Typer()


@commands.command()
def bench(
    puzzle: PuzzleArgument = "official",
    clues: Annotated[
        int | None,
        typer.Option(metavar="0|1|5", parser=parse_clue_count, help="The official clues to pin."),
    ] = None,
    method: Annotated[
        list[Literal[*METHODS]] | None,  # type: ignore[valid-type]
        typer.Option(metavar="NAME", help="Repeat it for more. By default temper and hybrid."),
    ] = None,
    device: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="auto, cpu, cuda or cuda:N, for the soft scores. cuda skips the CPU's speeds.",
        ),
    ] = "auto",
    duration: Annotated[
        str,
        typer.Option(
            "--seconds", metavar="TIME", help="The length of each search, such as 90, 10s or 15m."
        ),
    ] = "5s",
    seeds: Annotated[int, typer.Option(min=1, metavar="N", help="Searches to average.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="The first seed.")] = 1,
    startup: Annotated[bool, typer.Option(help="Also time starting and compiling.")] = True,
    as_json: JsonOption = False,
) -> None:
    """Measure scores against work, speed, memory and start-up on this machine.

    \b
    Examples:
      e2tui bench                                        a quick look, in about a minute
      e2tui bench --method temper --seconds 60 --seeds 5
      e2tui bench --clues 5 --method hybrid --no-startup --json
      e2tui bench --clues 5 --device cuda --seconds 60 --no-startup
    """
    if puzzle == "-":
        raise UserError("bench reads the puzzle many times: give a name or a file, not -")
    puzzle_arguments = [puzzle] if clues is None else [puzzle, "--clues", str(clues)]
    methods = method or ["temper", DEFAULT_METHOD]
    beam_methods = [each for each in methods if takes_setting(each, "device")]
    seconds = parse_duration(duration)
    Limits(seconds=seconds)  # Checks the range.
    settings = Settings(method=(beam_methods or methods)[0], device=device)
    cpu_methods = [] if list_required_gpus(settings) else methods
    seed_range = range(seed, seed + seeds)
    for measurement in chain[suite.Measurement | suite.WorkMeasurement](
        suite.measure_searches(puzzle_arguments, cpu_methods, seconds, seed_range),
        *(
            suite.measure_soft_scores(puzzle_arguments, each, device, seconds, seed_range)
            for each in beam_methods
        ),
        suite.measure_startup(puzzle_arguments) if startup else (),
    ):
        if as_json:
            print_json(measurement._asdict())
        else:
            typer.echo(f"{measurement.name:44}{measurement.value:9.2f} {measurement.unit}".rstrip())
