"""Renders diagnostics as HTML tables and SVG charts, for reports and notebooks."""

from collections.abc import Iterator, Sequence
from html import escape

from e2tui.analysis import tables
from e2tui.analysis.estimates import Diagnostics, LandscapeEstimate
from e2tui.analysis.samples import SampleArrays
from e2tui.rendering import theme
from e2tui.rendering.charts import Axis, Chart
from e2tui.rendering.html import render_table
from e2tui.search.local.sample_state import SampleState

type Measurement = tuple[float, float, float]
"""A position, a value and its standard error."""
CONFIDENCE_FACTOR = 1.96
MAX_PLOTTED_RUNGS, MAX_PLOTTED_REPLICAS = 16, 4


def render_diagnostics(diagnostics: Diagnostics, state: SampleState | None = None) -> Iterator[str]:
    """Yield HTML fragments. With `state`, they include the samples' own charts."""
    for warning in tables.list_warnings(diagnostics):
        yield f'<p style="color:{theme.AMBER}">{escape(warning)}.</p>'
    yield render_table(
        tables.RUNG_ESTIMATE_HEADINGS, tables.format_rung_estimates(diagnostics.rungs)
    )
    yield f"<p>{'<br>'.join(map(escape, tables.describe_diagnostics(diagnostics)))}</p>"
    if state is not None and diagnostics.ladder.samples > 1:
        yield _render_energy_trace(state)
        yield _render_histograms(SampleArrays(state))
        if len(state.temperatures) > 1:
            yield _render_replica_paths(state)
    yield from _render_heat_capacity(diagnostics)
    if diagnostics.landscape and diagnostics.landscape.scores:
        yield from _render_landscape(diagnostics.landscape)


def _select_rungs(rung_count: int, maximum: int) -> list[tuple[int, str]]:
    """Return at most `maximum` evenly spread indices, each with its heat colour."""
    gap_count = max(min(rung_count, maximum) - 1, 1)
    indices = sorted({round(step * (rung_count - 1) / gap_count) for step in range(gap_count + 1)})
    return [(index, theme.get_heat_colour(index / max(rung_count - 1, 1))) for index in indices]


def _render_energy_trace(state: SampleState) -> str:
    size, start_round = state.batch_size, state.start_round or 0
    sums = state.energy_sums[: state.sample_count // size]
    rounds = [start_round + (index + 1) * size * state.thin for index in range(len(sums))]
    averaging = f", averaged over {size:,} samples" if size > 1 else ""
    title = f"Energy of each rung{averaging}, from cold blue to hot red"
    low, high = min(map(min, sums)) / size, max(map(max, sums)) / size
    x_axis = Axis("round", start_round, rounds[-1], format_tick="{:,.0f}".format, min_step=1)
    chart = Chart(x_axis, Axis(title, max(low - 1, 0), high + 1))
    for rung, colour in _select_rungs(len(state.temperatures), MAX_PLOTTED_RUNGS):
        points = [(x, batch[rung] / size) for x, batch in zip(rounds, sums, strict=True)]
        chart.add_line(points, colour, f"rung {rung + 1}", width=1)
    return chart.render_svg()


def _render_histograms(samples: SampleArrays) -> str:
    frequencies, energies = samples.histograms / samples.count, samples.energies.tolist()
    chart = Chart(
        Axis("energy (mismatched seams)", energies[0] - 0.5, energies[-1] + 0.5, min_step=1),
        Axis("Energy histogram of each rung, as a fraction of its samples", 0, frequencies.max()),
    )
    for rung, colour in _select_rungs(len(frequencies), MAX_PLOTTED_RUNGS):
        (sampled,) = frequencies[rung].nonzero()
        steps = [
            (energies[index] + side, frequencies[rung, index])
            for index in range(sampled[0], sampled[-1] + 1)
            for side in (-0.5, 0.5)
        ]
        chart.add_line([(steps[0][0], 0), *steps, (steps[-1][0], 0)], colour, f"rung {rung + 1}")
    return chart.render_svg()


def _render_replica_paths(state: SampleState) -> str:
    rung_count, paths = len(state.temperatures), state.paths
    replicas = [paths[0][rung] for rung, _ in _select_rungs(rung_count, MAX_PLOTTED_REPLICAS)]
    title = f"Paths of {len(replicas)} replicas through the ladder, whose coldest rung is 1"
    chart = Chart(
        Axis("rounds before the latest", 1 - len(paths), 0, min_step=1),
        Axis(title, 0.5, rung_count + 0.5, min_step=1),
    )
    for replica, colour in zip(replicas, theme.SERIES, strict=False):
        points = [(x, step.index(replica) + 1) for x, step in enumerate(paths, 1 - len(paths))]
        chart.add_line(points, colour, f"replica {replica + 1}")
    return chart.render_svg()


def _create_temperature_chart(title: str, measurements: Sequence[Measurement]) -> Chart:
    temperatures = [temperature for temperature, _, _ in measurements]
    cold, hot = min(temperatures), max(temperatures)
    ends = [end for each in measurements for end in _get_interval(each)]
    return Chart(
        Axis("temperature (seams)", cold / 1.02, hot * 1.02, logarithmic=hot > 10 * cold),
        Axis(title, max(min(ends), 0), max(ends)),
    )


def _get_interval(measurement: Measurement) -> tuple[float, float]:
    _, value, error = measurement
    return value - CONFIDENCE_FACTOR * error, value + CONFIDENCE_FACTOR * error


def _add_curve(chart: Chart, curve: Sequence[Measurement], label: str) -> None:
    lower, upper = ([(each[0], _get_interval(each)[end]) for each in curve] for end in (0, 1))
    chart.add_polygon(lower + upper[::-1], theme.GREEN)
    chart.add_line([(x, value) for x, value, _ in curve], theme.GREEN, label)


def _render_heat_capacity(diagnostics: Diagnostics) -> Iterator[str]:
    rungs = [
        (rung.temperature, rung.heat_capacity, rung.heat_capacity_error or 0)
        for rung in diagnostics.rungs
        if rung.heat_capacity is not None
    ]
    points = diagnostics.landscape.curve if diagnostics.landscape else ()
    curve = [(each.temperature, each.heat_capacity, each.heat_capacity_error) for each in points]
    if not rungs:
        return
    title = "Heat capacity of each rung, and reweighted between them, with 95% intervals"
    chart = _create_temperature_chart(title, rungs + curve)
    _add_curve(chart, curve, "reweighted")
    for number, rung in enumerate(rungs, 1):
        label = f"rung {number}: {tables.format_estimate(*rung[1:])}"
        chart.add_line([(rung[0], end) for end in _get_interval(rung)], theme.TEXT, label, width=1)
        chart.add_point(rung[:2], theme.TEXT, label)
    yield chart.render_svg()


def _render_landscape(landscape: LandscapeEstimate) -> Iterator[str]:
    entropies = [(p.temperature, p.entropy or 0, p.entropy_error or 0) for p in landscape.curve]
    if len(entropies) > 1:
        chart = _create_temperature_chart("Entropy in nats, with its 95% interval", entropies)
        _add_curve(chart, entropies, "entropy")
        yield chart.render_svg()
    counts = [(each.score, each.log10_boards, each.log10_boards_error) for each in landscape.scores]
    title = "Density of states: log10 of the number of legal boards"
    chart = Chart(
        Axis("score", counts[-1][0], counts[0][0], min_step=1),
        Axis(title, 0, landscape.log10_legal_boards),
    )
    _add_curve(chart, counts, "log10 boards")
    yield chart.render_svg()
    table = render_table(tables.SCORE_HEADINGS, tables.format_score_counts(landscape.scores))
    yield f"<details><summary>The number of boards at each score</summary>{table}</details>"
