"""The estimates in `info`: the number of solutions, and the cost of a complete search."""

import math

from e2tui.puzzle.model import Puzzle
from e2tui.report.summaries import Finding
from e2tui.search.exact.estimate import estimate_search, format_log10_seconds, format_magnitude


def summarise_difficulty(puzzle: Puzzle) -> dict[str, object]:
    """The fields are logarithms, since those of a large board overflow a float."""
    estimate = estimate_search(puzzle)
    is_solvable = math.isfinite(estimate.log10_solutions)
    return {
        "log10_expected_solutions": round(estimate.log10_solutions, 3) if is_solvable else None,
        "log10_search_nodes": round(estimate.log10_nodes, 3),
        "log10_search_seconds": round(estimate.log10_seconds, 3),
    }


def describe_difficulty(puzzle: Puzzle) -> list[Finding]:
    estimate = estimate_search(puzzle)
    if not math.isfinite(estimate.log10_solutions):
        return [Finding("solutions", "none: the colour counts rule them out")]
    solutions = f"about {format_magnitude(estimate.log10_solutions)} by chance (Owen's estimate)"
    if estimate.log10_solutions < 0:
        solutions += ", so probably only one that was designed in"
    nodes = format_magnitude(estimate.log10_nodes)
    noun = "node" if nodes == "1" else "nodes"
    seconds = format_log10_seconds(estimate.log10_seconds)
    return [
        Finding("solutions", solutions),
        Finding("complete search", f"about {nodes} {noun}, {seconds} on one thread"),
    ]
