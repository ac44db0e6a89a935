"""Prints warnings, JSON lines, and the summary of a run that has ended or was detached."""

import shlex
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec
import typer
from rich.console import Console
from rich.text import Text

from e2tui.rendering.board import get_wrap_columns, render_board
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.text import format_count, format_elapsed, format_si, sanitise_text
from e2tui.rendering.theme import GREEN
from e2tui.runtime.forecast_text import EXTRAPOLATED_NOTE, list_forecast_lines
from e2tui.runtime.result import Result, create_result
from e2tui.runtime.snapshot import RunInfo, Snapshot
from e2tui.search.registry import METHODS
from e2tui.search.status import StopReason
from e2tui.storage.run_index import get_runs_directory
lazy from e2tui.analysis.terminal import print_diagnostics

STOP_DESCRIPTIONS: dict[str, str] = {
    StopReason.SECONDS: "time is up",
    StopReason.ROUNDS: "all rounds are done",
    StopReason.TARGET: "the target is reached",
    StopReason.STOPPED: "on request",
    StopReason.SOLVED: "every seam matches",
    StopReason.OPTIMAL: "proved optimal",
}
SUMMARY_ROWS, LABEL_WIDTH = 12, 9


class OutputOptions(NamedTuple):
    as_json: bool = False
    ascii_only: bool = False


def print_json(message: object) -> None:
    """Print `message` as one line of UTF-8 JSON, whatever the locale."""
    typer.echo(msgspec.json.encode(message))


def print_warning(message: str) -> None:
    print(f"e2tui: {sanitise_text(message)}", file=sys.stderr)


def describe_run(info: RunInfo, device: str | None = None) -> str:
    workers = info.describe_workers(device)
    name, size = sanitise_text(info.puzzle.name), f"{info.puzzle.width}x{info.puzzle.height}"
    rules = ", ".join(filter(None, (info.rules, info.region_description)))
    return (
        f"{name if size in name else f'{name}, {size}'}, {rules}: "
        f"{info.settings.method}{f' on {workers}' if workers else ''}, seed {info.seed}"
    )


def print_result(snapshot: Snapshot, output: OutputOptions) -> None:
    result = create_result(snapshot)
    if output.as_json:
        print_json(result)
        return
    console = Console(soft_wrap=True)
    terminal = TerminalCapabilities.detect(console, ascii_only=output.ascii_only)
    rows = console.height - SUMMARY_ROWS if console.is_terminal else None
    # What the run was for comes last, where it stays on the screen.
    diagnostics, is_optimiser = snapshot.diagnostics, METHODS[result.method].is_optimiser
    if diagnostics is not None and is_optimiser:
        print_diagnostics(console, diagnostics, terminal, scores=False)
        console.print()
    if result.url:
        console.print(Text(result.url), end="\n\n")
    puzzle, wrap_columns = snapshot.info.puzzle, get_wrap_columns(console)
    console.print(
        render_board(puzzle, result.board, terminal, console.width, rows, wrap_columns=wrap_columns)
    )
    best = result.improvements[-1]
    record = f"; the record is {result.record}" if result.record else ""
    stopped = STOP_DESCRIPTIONS.get(result.stopped, result.stopped)
    if result.stopped == StopReason.OPTIMAL and result.free_cells:
        stopped += " for this region"
    lines: dict[str, str | Text] = {
        "Score": Text.assemble(
            (f"{result.score}/{result.max_score}", f"bold {GREEN}"),
            f", from {sanitise_text(best.source)} at {format_elapsed(best.seconds)}{record}",
        ),
        "Search": describe_run(snapshot.info, result.device),
        "Beam": _describe_beam(result),
        "Forecast": _describe_forecast(result),
        "Stopped": f"{stopped}, "
        f"after {format_elapsed(result.seconds)} and {format_count(result.rounds, 'round')}",
        "Kept": _describe_kept_boards(result, snapshot.info.settings.keep),
        "Saved": sanitise_text(result.run_dir) if result.run_dir and result.saved else "no",
    }
    for label, line in lines.items():
        if line:
            console.print(Text.assemble((f"{label:{LABEL_WIDTH}}", "dim"), line))
    if diagnostics is not None and not is_optimiser:
        print_diagnostics(console, diagnostics, terminal, scores=False)
    sys.stdout.flush()


def _describe_kept_boards(result: Result, keep_score: int | None) -> str:
    if not result.saved or (keep_score is None and result.kept_count < 2):
        return ""
    scores = f"{result.score}" if keep_score is None else f"{keep_score} or more"
    return f"{format_count(result.kept_count, 'board')} of {scores}, in boards.jsonl"


def _describe_forecast(result: Result) -> str:
    if result.forecast is None:
        return ""
    *scores, wait = list_forecast_lines(result.forecast)
    return f"{', '.join(scores)}\n{'':{LABEL_WIDTH}}{wait}; {EXTRAPOLATED_NOTE}"


def _describe_beam(result: Result) -> str:
    if result.effective_width is None or not result.placements:
        return ""
    width = f"effective width {result.effective_width:,}, " if result.effective_width else ""
    soft_score = "" if result.soft_score is None else f"soft score {result.soft_score:.2f}, "
    placements = format_si(result.placements)
    return f"{width}{soft_score}{placements} placements"


def print_detached(info: RunInfo, output: OutputOptions, pid: int | None = None) -> None:
    assert info.run_dir is not None
    if output.as_json:
        print_json({"event": "detached", "run_dir": info.run_dir, "seed": info.seed, "pid": pid})
        return
    print(describe_run(info))
    print_attach_commands(Path(info.run_dir))


def print_attach_commands(directory: Path) -> None:
    name = sanitise_text(shlex.quote(_get_shortest_name(directory)))
    print(f"Running in {sanitise_text(str(directory))}")
    print(f"  e2tui attach {name}\n  e2tui stop {name}")


def _get_shortest_name(directory: Path) -> str:
    is_listed = (get_runs_directory() / directory.name).resolve() == directory.resolve()
    return directory.name if is_listed else str(directory)
