"""Prints diagnostics in a terminal or a log."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from e2tui.analysis import tables
from e2tui.analysis.estimates import Diagnostics
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.theme import AMBER

MAX_LISTED_SCORES = 20


def print_diagnostics(
    console: Console, diagnostics: Diagnostics, terminal: TerminalCapabilities, *, scores: bool
) -> None:
    """Print the table of rungs and the summary. `scores` adds the highest scores' counts."""

    def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        columns = (
            Column(tables.spell_symbols(name, terminal), justify="right", overflow="fold")
            for name in headings
        )
        table = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(tables.spell_symbols(cell, terminal) for cell in row))
        console.print()
        console.print(table, soft_wrap=False)

    if diagnostics.ladder.samples:
        print_table(tables.RUNG_ESTIMATE_HEADINGS, tables.format_rung_estimates(diagnostics.rungs))
    console.print()
    for line in tables.describe_diagnostics(diagnostics):
        console.print(Text(tables.spell_symbols(line, terminal)))
    for warning in tables.list_warnings(diagnostics):
        console.print(Text(tables.spell_symbols(warning, terminal), AMBER))
    if scores and diagnostics.landscape and diagnostics.landscape.scores:
        counts = diagnostics.landscape.scores[:MAX_LISTED_SCORES]
        print_table(tables.SCORE_HEADINGS, tables.format_score_counts(counts))
