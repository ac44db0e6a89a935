"""The `tune` command, for maintainers."""

from pathlib import Path
from typing import Annotated, Literal

import typer

lazy from e2tui.system.resources import get_cpu_count
lazy from e2tui.tuning.passes import TrainingShape
lazy from e2tui.tuning.tuner import tune_heuristic

commands = typer.Typer()


@commands.command(hidden=True)
def tune(
    method: Annotated[
        Literal["regression", "widths", "evolution"],
        typer.Argument(
            help="regression learns the weights, and widths the layers' widths; "
            "evolution tunes both on the soft score."
        ),
    ],
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="Where to write the heuristic.")
    ],
    sides: Annotated[
        list[int] | None,
        typer.Option("--side", min=8, max=32, help="The side of the puzzles, by default 16."),
    ] = None,
    pin_counts: Annotated[
        list[int] | None,
        typer.Option("--pins", min=0, max=16, help="Their pins, by default 1 and 6. Both repeat."),
    ] = None,
    width: Annotated[int, typer.Option(min=100, max=500_000, help="Of each pass.")] = 4000,
    pass_count: Annotated[int, typer.Option("--passes", min=2, help="In each step.")] = 48,
    step_count: Annotated[int, typer.Option("--steps", min=0)] = 4,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    worker_count: Annotated[int | None, typer.Option("--workers", min=1)] = None,
) -> None:
    """Fit the beam search's heuristic on generated puzzles, starting from the built-in one.

    The fitness is minus the soft count of mismatches, scaled to one CPU-second.

    \b
    Examples:
      e2tui tune regression --out heuristic.json
      e2tui tune evolution --out heuristic.json --width 20000 --passes 300 --steps 20
    """
    shapes = [
        TrainingShape(side, count) for side in sides or [16] for count in pin_counts or [1, 6]
    ]
    results = tune_heuristic(
        method,
        output_path,
        shapes,
        width=width,
        pass_count=pass_count,
        step_count=step_count,
        seed=seed,
        worker_count=worker_count or get_cpu_count(),
    )
    for step, (fitness, error) in enumerate(results):
        typer.echo(f"step {step}: fitness {fitness:.2f} ± {error:.2f}")
