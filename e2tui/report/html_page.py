"""Renders a report as one self-contained HTML page, without scripts or external resources."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from itertools import cycle

from e2tui.analysis.figures import render_diagnostics
from e2tui.errors import UserError
from e2tui.io.formats.image import render_svg
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.rendering import theme
from e2tui.rendering.charts import Axis, Chart
from e2tui.rendering.html import CONTENT_STYLE, render_table
from e2tui.rendering.text import format_count, format_percent, sanitise_text
from e2tui.report.comparison import RUNG_HEADINGS, ArmResults, Comparison
from e2tui.report.source import ReportSource
from e2tui.search.status import HEALTHY_SWAP_RATES
from e2tui.storage.statistics import RunStatistics

CURVE_POINTS, CURVE_DECADES, HISTORY_POINTS = 120, 2, 400
_STYLE = f"""
body {{ background: {theme.BACKGROUND}; color: {theme.TEXT}; font: 16px/1.5 system-ui, sans-serif;
  max-width: 900px; margin: 2rem auto; padding: 0 1rem }}
h1, h2, h3 {{ color: {theme.WHITE}; overflow-wrap: anywhere }} h2, h3 {{ margin-top: 2.2rem }}
{CONTENT_STYLE}"""


def render_html_report(source: ReportSource, comparisons: Sequence[Comparison]) -> str:
    title = escape(sanitise_text(f"e2tui report: {source.directory.resolve().name}"))
    lines = [
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>",
        *(part for comparison in comparisons for part in _render_section(source, comparison)),
    ]
    return "\n".join([*lines, "</body></html>\n"])


def _render_section(source: ReportSource, comparison: Comparison) -> Iterator[str]:
    series = [*zip(comparison.groups, cycle(theme.SERIES))]
    rows = (
        [f'<span style="color:{colour}">●</span> {number}. {label}', *cells]
        for number, (group, colour) in enumerate(series, 1)
        for label, *cells in [map(escape, comparison.format_row(group))]
    )
    yield f"<h2>{escape(comparison.title)}</h2>"
    yield render_table(comparison.headings, rows)
    if comparison.conclusion:
        yield f"<p>{escape(comparison.conclusion)}</p>"
    yield _render_score_curves(series, comparison)
    if len(source.records) > 1:
        yield _render_final_scores(series)

    ladders = [(group, colour) for group, colour in series if group.diagnosis]
    if ladders:
        yield "<h3>The ladder at the end of each method's best run</h3>"
        yield _render_swap_rates(ladders)
    for group, _ in ladders:
        yield f"<details{' open' * (len(ladders) == 1)}>"
        yield f"<summary><b>{escape(group.label)}</b>. {escape(group.describe_ladder())}</summary>"
        yield render_table(RUNG_HEADINGS, group.format_rung_rows()) + "</details>"
    if history := [sample for sample in source.history if sample.energies][1:]:
        yield _render_energies(history[:: 1 + len(history) // HISTORY_POINTS])
    if source.diagnostics is not None:
        yield "<h3>Sampling diagnostics, with one standard error</h3>"
        yield from render_diagnostics(source.diagnostics, source.samples)

    yield f"<h3>The best board</h3><p>{escape(comparison.describe_best_run())}."
    try:
        puzzle, board = source.load_board(comparison.best)
    except UserError:
        board_path = escape(sanitise_text(comparison.best.board))
        yield f"Its file, {board_path}, is missing or damaged.</p>"
        return
    link = build_bucas_link(puzzle, board)
    viewer = f' <a href="{escape(link)}">Open it at e2.bucas.name</a>.' if link else ""
    image = render_svg(puzzle, board).decode()
    yield f"Bars mark mismatches, and squares pins.{viewer}</p>{image}"


def _create_integer_axis(title: str, values: Sequence[float], padding: float) -> Axis:
    return Axis(title, min(values) - padding, max(values) + padding, min_step=1)


def _render_score_curves(series: Sequence[tuple[ArmResults, str]], comparison: Comparison) -> str:
    max_seconds = comparison.max_seconds
    exponents = (CURVE_DECADES * (n / CURVE_POINTS - 1) for n in range(CURVE_POINTS + 1))
    times = [max_seconds * 10**exponent for exponent in exponents]
    curves = comparison.compute_curves(times)
    scores = [score for curve in curves for _, score in curve]
    score_axis = _create_integer_axis("Mean best score so far", scores, 0.5)
    min_seconds = min(max_seconds / 2, *(curve[0][0] for curve in curves))
    chart = Chart(Axis("seconds of search", min_seconds, max_seconds, logarithmic=True), score_axis)
    for (group, colour), curve in zip(series, curves, strict=True):
        chart.add_line(curve, colour, group.label)
    return chart.render_svg()


def _render_final_scores(series: Sequence[tuple[ArmResults, str]]) -> str:
    scores: list[float] = [score for group, _ in series for score in group.scores]
    scores += [group.mean + sign * (group.margin or 0) for group, _ in series for sign in (-1, 1)]
    chart = Chart(
        _create_integer_axis("row of the table", [1, len(series)], 0.5),
        _create_integer_axis("Final scores, with each mean and its 95% interval", scores, 1),
    )
    for number, (group, colour) in enumerate(series, 1):
        mean, margin = group.mean, group.margin or 0
        chart.add_band((number - 0.3, mean - margin), (number + 0.3, mean + margin), colour)
        chart.add_line([(number - 0.3, mean), (number + 0.3, mean)], colour, group.label)
        for score, count in Counter(group.scores).items():
            marker_count = min(count, 15)
            for index in range(marker_count):
                point = number + 0.035 * (index - (marker_count - 1) / 2), score
                chart.add_point(point, colour, f"{score}: {format_count(count, 'run')}")
    return chart.render_svg()


def _render_swap_rates(ladders: Sequence[tuple[ArmResults, str]]) -> str:
    pair_count = max(len(group.best.statistics.swap_rates) for group, _ in ladders)
    chart = Chart(
        _create_integer_axis("the colder rung of the pair", [1, pair_count], 0.5),
        Axis("Swap rates, with the healthy band", 0, 1, format_tick=format_percent),
    )
    chart.add_band((0, HEALTHY_SWAP_RATES[0]), (pair_count + 1, HEALTHY_SWAP_RATES[1]), theme.FAINT)
    for group, colour in ladders:
        rates = enumerate(group.best.statistics.swap_rates, 1)
        points = [(pair, rate) for pair, rate in rates if rate is not None]
        chart.add_line(points, colour, group.label)
        for point in points:
            chart.add_point(point, colour, f"{group.label}: {format_percent(point[1])}")
    return chart.render_svg()


def _render_energies(history: Sequence[RunStatistics]) -> str:
    rung_count = max(len(sample.energies) for sample in history)
    energies = [energy for sample in history for energy in sample.energies]
    y_axis = _create_integer_axis(
        "Mismatches of each chain, from cold blue to hot red", energies, 1
    )
    chart = Chart(Axis("seconds of search", 0, history[-1].seconds), y_axis)
    for rung in range(rung_count):
        samples = (sample for sample in history if rung < len(sample.energies))
        points = [(sample.seconds, sample.energies[rung]) for sample in samples]
        colour = theme.get_heat_colour(rung / max(rung_count - 1, 1))
        chart.add_line(points, colour, f"rung {rung + 1}")
    return chart.render_svg()
