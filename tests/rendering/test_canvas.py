import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.capabilities import CellStyle, ColourDepth, TerminalCapabilities
from e2tui.rendering.components import get_visible_range
from e2tui.rendering.plot import Plot, Series, render_plot, to_step_points
from e2tui.rendering.swap_rates import draw_swap_rates
from e2tui.rendering.text import (
    format_duration,
    format_elapsed,
    format_percent,
    format_si,
    format_temperature,
)
from e2tui.rendering.theme import GREEN, RED
from e2tui.search.local.acceptance_rules import diagnose_ladder

UNUSUAL_TEXT = st.text("a é拼图🧩\u0301\u200d\ufe0f\x1b\n\u202e[", max_size=8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-4, 12), UNUSUAL_TEXT), max_size=4), st.booleans())
def test_any_text_keeps_a_row_printable_and_its_width_unchanged(writes, ascii_only):
    canvas = Canvas(10, 1)
    for x, text in writes:
        canvas.put_text(x, 0, text)
    row = canvas.to_text(TerminalCapabilities(ascii_only=ascii_only)).plain
    assert row.isprintable()
    assert cell_len(row) == 10
    assert row.isascii() or not ascii_only


def test_spaces_merge_into_the_previous_segment():
    canvas = Canvas(9, 1)
    canvas.put_text(0, 0, "a", CellStyle(RED))
    canvas.put_text(4, 0, "b", CellStyle(RED))
    assert [segment.text for segment in canvas.get_segments(0, TerminalCapabilities())] == [
        "a   b    "
    ]


def test_find_change_end_returns_the_column_after_the_change():
    old, new = Canvas(9, 2), Canvas(9, 2)
    new.put_text(2, 1, "ab")
    assert [new.find_change_end(old, y) for y in range(2)] == [0, 4]


def test_sixteen_colours_keep_the_hue_of_a_pastel():
    canvas = Canvas(1, 1)
    canvas.put_text(0, 0, "a", CellStyle(GREEN))
    assert (
        canvas.get_segments(0, TerminalCapabilities(ColourDepth.SIXTEEN))[0].style.color.name
        == "bright_green"
    )
    assert canvas.get_segments(0, TerminalCapabilities(ColourDepth.NONE))[0].style.color is None


def test_lines_and_areas_set_the_right_dots():
    line, area = (Plot(2, 1, (0, 3), (0, 3)) for _ in range(2))
    line.draw_line([(0, 0), (3, 3)], RED)
    area.draw_area([(0, 0), (3, 3)], RED)
    assert (line.glyphs, area.glyphs) == ([["⡠", "⠊"]], [["⣠", "⣾"]])


def test_step_points_hold_each_value_until_the_next():
    assert to_step_points([(0, 5), (2, 7)], 3) == [(0, 5), (2, 5), (2, 7), (3, 7)]


def test_printed_plot_has_axes_and_a_legend():
    series = [Series([(0.5, 440), (60, 465)], label="[b]hybrid"), Series([(1, 450)], label="one")]
    text = render_plot(series, TerminalCapabilities(ColourDepth.NONE, ascii_only=True), 40, 6).plain
    assert all(
        label in text for label in ("440", "465", "0.50s", "1:00", "1 - [b]hybrid", "2 - one")
    )


@pytest.mark.parametrize(("rate", "rows"), [(0.0, 1), (0.5, 4), (1.0, 8)])
def test_a_swap_bar_is_as_high_as_its_rate(rate, rows):
    text = (
        draw_swap_rates([rate], diagnose_ladder([rate]), 0, 60, 14)
        .to_text(TerminalCapabilities())
        .plain
    )
    assert sum("███" in line or "▁▁▁" in line for line in text.split("\n")) == rows
    assert diagnose_ladder([rate])[1] in text


def test_visible_range_contains_the_selected_index():
    assert [get_visible_range(64, 5, selected) for selected in (0, 30, 63)] == [
        range(5),
        range(28, 33),
        range(59, 64),
    ]


@pytest.mark.parametrize(
    ("format_value", "values", "expected"),
    [
        (format_duration, (7.9, 3599, 3600, 180_000), ("0:07", "59:59", "1:00:00", "2d 02:00")),
        (format_elapsed, (0.04, 9.99, 9.999, 75), ("0.04s", "9.99s", "0:10", "1:15")),
        (format_si, (999, 999.9, 6.14e6, 1e10), ("999", "1.0k", "6.1M", "10G")),
        (format_percent, (0, 0.0002, 0.004, 0.0999, 1), ("0%", ".02%", "0.4%", "10%", "100%")),
        (format_temperature, (0.1704, 13.126, 1000), ("0.170", "13.13", "1000")),
    ],
)
def test_number_formats(format_value, values, expected):
    assert tuple(map(format_value, values)) == expected
