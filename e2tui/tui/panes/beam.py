"""Draws the beam search: its width and soft score, its leading partial board and its speed."""

import math

import numpy as np

from e2tui.puzzle.model import EMPTY, LEFT, UP, Board, Puzzle
from e2tui.puzzle.region import find_mismatched_sides
from e2tui.rendering.board import MAX_SCALE, BoardStyle, draw_board
from e2tui.rendering.canvas import Canvas, Span, measure_spans
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import (
    LABEL,
    build_key_hint,
    build_meter,
    draw_frame,
    fit_spans,
    truncate_text,
)
from e2tui.rendering.plot import AXIS_WIDTH, Plot, to_scrolling_points
from e2tui.rendering.text import format_si, format_temperature, sanitise_text
from e2tui.rendering.theme import AMBER, FAINT, GREEN, MUTED, PINK, RED, VIOLET, blend_colours
from e2tui.rendering.tiles import MISMATCH
from e2tui.search.status import BeamStatus, DeviceStatus
from e2tui.tui.history import StatusHistory

_SPEED_WINDOW_SAMPLES = 3
_MIN_BAR_WIDTH = 4
_METER_LABEL_WIDTH, _SOFT_SCORE_WIDTH = len("width 1.3M "), len("soft 463.2 · ")


def draw_beam_progress(
    beam: BeamStatus | None, target_width: int | None, width: int, height: int
) -> Canvas:
    """Draw the beam's totals in one to four rows, with a frame if there are three or more."""
    has_frame = height >= 3
    content = Canvas(width - 2, height - 2) if has_frame else Canvas(width, height)
    x = 1 if has_frame else content.put_text(1, 0, "builder ", CellStyle(VIOLET, bold=True))
    if beam is None:
        return draw_frame(content, VIOLET, "builder") if has_frame else content

    totals, line_width = _format_totals(beam), content.width - x - 1
    temperature = _format_temperature(beam)
    if height == 1:
        meter = _format_meter(beam, target_width, 0)
        groups = [meter, totals[0], temperature, *totals[1:]]
        if beam.steering:
            groups = [temperature, totals[0], meter]
        content.put_spans(x, 0, fit_spans(groups, line_width, " · "))
        return content
    content.put_spans(x, 0, _format_meter(beam, target_width, line_width))
    if height == 2:
        gpu = format_gpu(beam.device, width - 2 - _SOFT_SCORE_WIDTH)
        groups = [totals[0], *([] if beam.steering else [gpu]), temperature, *totals[1:]]
        content.put_spans(1, 1, fit_spans(groups, width - 2, " · "))
        return content
    content.put_spans(1, 1, fit_spans(totals, line_width, " · "))
    note = fit_spans(totals, width - 16, " · ") if height == 3 else []
    gpu = format_gpu(beam.device, width - 6)
    groups = [temperature, gpu] if beam.steering else [gpu, temperature]
    return draw_frame(content, VIOLET, "builder", note, fit_spans(groups, width - 6, " · "))


def _format_temperature(beam: BeamStatus) -> list[Span]:
    if beam.penalty is None:
        return []
    style = CellStyle(AMBER, bold=True) if beam.steering else CellStyle()
    temperature = format_temperature(1 / beam.penalty)
    return [("β ", LABEL), (f"{beam.penalty:.2f}", style), (" T ", LABEL), (temperature, style)]


def _format_meter(beam: BeamStatus, target_width: int | None, width: int) -> list[Span]:
    """Measure the effective width against --width or the next power of ten, if the bar fits.

    Passes are too many and too uneven in length for a bar of their own.
    """
    full_width = target_width or 10 ** len(str(beam.width))
    label = [("width ", LABEL), (format_si(beam.width), CellStyle())]
    fraction, end = beam.width / full_width, format_si(full_width)
    if beam.exact_solver:
        label = [(beam.exact_solver, CellStyle())]
        fraction, end = beam.progress, f"{int(100 * beam.progress)}%"
    if not beam.enabled:
        label.append((" off", CellStyle(AMBER, bold=True)))
    elif beam.steering:
        return fit_spans([label, build_key_hint("0", "restore")], width, " · ")
    padding = max(_METER_LABEL_WIDTH - measure_spans(label), 1)
    bar_width = width - measure_spans(label) - padding - len(end) - 1
    if bar_width < _MIN_BAR_WIDTH:
        return label
    bar = build_meter(fraction, bar_width, VIOLET if beam.enabled else MUTED)
    return [*label, (" " * padding, LABEL), *bar, (f" {end}", LABEL)]


def _format_totals(beam: BeamStatus) -> list[list[Span]]:
    scores, style = beam.steering or beam, CellStyle(AMBER) if beam.steering else CellStyle()
    soft_score = "–" if scores.soft_score is None else f"{scores.soft_score:.1f}"
    totals = [[("soft ", LABEL), (soft_score, style)]]
    if scores.best_score is not None:
        totals.append([("best ", LABEL), (str(scores.best_score), style)])
    return [*totals, [("passes ", LABEL), (format_si(beam.passes), CellStyle())]]


def format_gpu(device: DeviceStatus, width: int) -> list[Span]:
    """Return the name and memory of the GPUs, if any, with the name shortened to fit `width`."""
    if device.used_bytes is None or device.total_bytes is None:
        return []
    memory = f" {device.used_bytes / 2**30:.1f}/{device.total_bytes / 2**30:.0f} GiB"
    name = sanitise_text(device.name).replace("NVIDIA ", "").replace("GeForce ", "")
    return [(truncate_text(name, width - len(memory)), CellStyle(GREEN)), (memory, LABEL)]


def draw_beam_board(
    puzzle: Puzzle, beam: BeamStatus, style: BoardStyle, width: int, height: int
) -> Canvas:
    """Draw the leading partial board if it fits, and otherwise a map of its filled cells."""
    content = Canvas(width - 2, height - 2)
    style = style._replace(scale=MAX_SCALE).shrink_to_fit(puzzle, content.width, content.height)
    columns, rows = style.get_size(puzzle)
    if columns <= content.width and rows <= content.height:
        board_canvas = draw_board(puzzle, beam.board, style)
    else:
        board_canvas = _draw_fill_map(puzzle, beam.board, content.width, content.height)
    content.paste_centred(board_canvas)
    placed = f"{puzzle.cell_count - beam.board.count(EMPTY)}/{puzzle.cell_count}"
    mismatches = [("✕", CellStyle(RED, bold=True)), (f" {beam.mismatches}", LABEL)]
    footer = fit_spans([[(placed, LABEL)], mismatches], width - 6)
    return draw_frame(content, VIOLET, "being built", footer=footer)


def _draw_fill_map(puzzle: Puzzle, board: Board, width: int, height: int) -> Canvas:
    """Draw half a character for each cell, or for each square block of cells on a large board."""
    block_size = math.ceil(max(puzzle.width / width, puzzle.height / (2 * height)))
    shape = (puzzle.height, puzzle.width)
    is_filled = np.reshape(board, shape) != EMPTY
    for axis, length in enumerate(shape):
        is_filled = np.logical_or.reduceat(is_filled, range(0, length, block_size), axis)
    filled_rows = is_filled.tolist()
    filled_rows.append([False] * len(filled_rows[0]))
    canvas = Canvas(len(filled_rows[0]), len(filled_rows) // 2)
    for y in range(canvas.height):
        filled_style = CellStyle(blend_colours(VIOLET, PINK, y / canvas.height))
        pairs = zip(filled_rows[2 * y], filled_rows[2 * y + 1], strict=True)
        for x, (upper, lower) in enumerate(pairs):
            style = filled_style if upper or lower else CellStyle(FAINT)
            canvas.put_text(x, y, "·⠛⣤⣿"[upper + 2 * lower], style)
    if block_size == 1:  # Nearly every block of a coarser map would contain a mismatch.
        # Each seam is the upper or the left side of one cell.
        mismatched = find_mismatched_sides(puzzle, board)[:, [UP, LEFT]].any(1).reshape(shape)
        for row, column in np.argwhere(mismatched).tolist():
            canvas.put_text(column, row // 2, *MISMATCH)
    return canvas


def draw_beam_speed(history: StatusHistory, width: int, height: int) -> Canvas:
    plot_width = width - 2 - AXIS_WIDTH
    samples = history.get_recent_samples(2 * plot_width + _SPEED_WINDOW_SAMPLES)
    pairs = zip(samples, samples[_SPEED_WINDOW_SAMPLES:], strict=False)
    speeds = [new.compute_speeds_since(old)[1] for old, new in pairs]
    plot = Plot.create_scrolling(plot_width, height - 2, (0, max([*speeds, 1])))
    plot.draw_area(to_scrolling_points(speeds), PINK)
    return draw_frame(plot.draw_with_axes((), format_si), PINK, "placements a second")
