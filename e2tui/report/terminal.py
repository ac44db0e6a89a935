"""Prints a comparison in a terminal or a log."""

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from e2tui.analysis.terminal import print_diagnostics
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.plot import Series, render_plot
from e2tui.rendering.text import sanitise_text
from e2tui.rendering.theme import SERIES
from e2tui.report.comparison import RUNG_HEADINGS, ArmResults, Comparison
from e2tui.report.source import ReportSource

PLOT_POINTS, PLOT_COLUMNS = 100, 100


def print_comparison(
    console: Console, source: ReportSource, comparison: Comparison, *, ascii_only: bool
) -> None:
    terminal = TerminalCapabilities.detect(console, ascii_only=ascii_only)

    def create_text(text: str, style: str = "") -> Text:
        text = text.replace("±", "+-") if terminal.ascii_only else text
        return Text(terminal.transliterate(text), style)

    first_heading, *numeric_headings = map(create_text, comparison.headings)
    numeric_columns = (Column(name, justify="right") for name in numeric_headings)
    columns = Column(first_heading, overflow="fold"), *numeric_columns
    table = Table(*columns, box=None, pad_edge=False)
    for group in comparison.groups:
        table.add_row(*map(create_text, comparison.format_row(group)))
    console.print(create_text(f"\n{comparison.title}\n", "bold"), table, sep="")
    if comparison.conclusion:
        console.print(create_text(f"\n{comparison.conclusion}"))

    times = [comparison.max_seconds * (n / PLOT_POINTS) for n in range(PLOT_POINTS + 1)]
    curves = comparison.compute_curves(times)
    series = [
        Series(curve, colour, group.label)
        for curve, colour, group in zip(curves, SERIES, comparison.groups, strict=False)
    ]
    suffix = f", of the first {len(series)}" if len(series) < len(comparison.groups) else ""
    prefix = "Mean best" if len(source.records) > 1 else "Best"
    console.print(create_text(f"\n{prefix} score against search time{suffix}", "dim"))
    plot_width = max(20, min(console.width, PLOT_COLUMNS))
    console.print(render_plot(series, terminal, plot_width), soft_wrap=True)

    if len(source.records) == 1 and comparison.groups[0].diagnosis:
        console.print(create_text(f"\n{comparison.groups[0].describe_ladder()}"))
        console.print(_build_ladder_table(comparison.groups[0]))
    if source.diagnostics is not None:
        print_diagnostics(console, source.diagnostics, terminal, scores=True)
    best = comparison.best
    console.print(create_text(f"\nBest: {comparison.describe_best_run()}"))
    console.print(Text(sanitise_text(str(source.directory / best.board))), soft_wrap=True)


def _build_ladder_table(group: ArmResults) -> Table:
    columns = (Column(name, justify="right") for name in RUNG_HEADINGS)
    table = Table(*columns, box=None, pad_edge=False)
    for cells in group.format_rung_rows():
        table.add_row(*cells)
    return table
