"""What `count` prints: its estimate, its progress and its result."""

import math

import msgspec

from e2tui.cli.output.progress import ProgressDisplay
from e2tui.cli.output.result import print_json
from e2tui.count.runner import COMPLETE, LIMIT_REACHED, CountRunner
from e2tui.puzzle.model import Puzzle
from e2tui.puzzle.official import get_rules
from e2tui.rendering.text import format_count, format_elapsed, format_si, sanitise_text
from e2tui.search.exact.estimate import SearchEstimate, format_log10_seconds, format_magnitude
from e2tui.search.status import StopReason

INFEASIBLE = "infeasible"
EQUIVALENCE = "turning the whole board and exchanging identical pieces"
_STOP_DESCRIPTIONS = {LIMIT_REACHED: "--limit is reached", StopReason.SECONDS: "time is up"}


class CountResult(msgspec.Struct, frozen=True, kw_only=True, tag="result", tag_field="event"):
    solutions: int = 0
    complete: bool = False
    nodes: int = 0
    seconds: float = 0.0
    stopped: str
    log10_seconds_left: float | None = None
    up_to: str = EQUIVALENCE
    puzzle: str
    out: str | None = None


def print_estimate(puzzle: Puzzle, estimate: SearchEstimate, as_json: bool) -> None:
    if as_json:
        figures = estimate._asdict() | {"log10_seconds": estimate.log10_seconds}
        print_json({"event": "start", "puzzle": puzzle.name, **figures})
        return
    print(f"{sanitise_text(puzzle.name)}, {get_rules(puzzle)[0]}")
    if estimate.log10_solutions > -math.inf:
        nodes, duration = estimate.log10_nodes, format_log10_seconds(estimate.log10_seconds)
        print(f"Estimate {format_magnitude(nodes)} nodes: {duration} on one core", flush=True)


def report_progress(runner: CountRunner, display: ProgressDisplay, initial_seconds: float) -> None:
    state, log10_seconds_left = runner.state, runner.estimate_log10_seconds_left()
    if log10_seconds_left is None or not display.is_due(state.seconds - initial_seconds):
        return
    event = {
        "event": "progress",
        "solutions": state.solution_count,
        "nodes": state.node_count,
        "seconds": round(state.seconds, 3),
        "fraction": runner.fraction,
        "log10_seconds_left": log10_seconds_left,
    }
    description = (
        f"{format_count(state.solution_count, 'solution')}, {format_si(state.node_count)} nodes, "
        f"{format_log10_seconds(log10_seconds_left)} left"
    )
    display.update(description, runner.fraction, event, state.seconds)


def print_count_result(result: CountResult, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    if result.stopped == INFEASIBLE:
        print("Stopped  that is too long to start; give --seconds or --limit to search anyway")
        return
    solutions = format_count(result.solutions, "solution")
    print(f"Count    {'exactly' if result.complete else 'at least'} {solutions}")
    print(f"         up to {EQUIVALENCE}")
    print(f"Search   {result.nodes:,} nodes in {format_elapsed(result.seconds)}")
    if result.stopped != COMPLETE:
        left = result.log10_seconds_left
        remaining = "" if left is None else f", with {format_log10_seconds(left)} left"
        print(f"Stopped  {_STOP_DESCRIPTIONS.get(result.stopped, result.stopped)}{remaining}")
    resumption = "" if result.complete else "; counting again continues from there"
    if result.out:
        print(f"Saved    {sanitise_text(result.out)}{resumption}")
