"""Draws the header: the puzzle, the run's state, the best score, the speeds and any warning."""

from e2tui.rendering.canvas import PLAIN, Canvas, Span, measure_spans
from e2tui.rendering.capabilities import CellStyle
from e2tui.rendering.components import EMPHASIS, LABEL, build_meter, fit_spans, truncate_text
from e2tui.rendering.text import format_duration, format_si
from e2tui.rendering.theme import AMBER, BLUE, GOLD, GREEN, RED, VIOLET
from e2tui.runtime.snapshot import RunState, Snapshot
from e2tui.runtime.totals import get_device_name
from e2tui.search.status import StopReason
from e2tui.tui.panes.beam import format_gpu

_STATE_SYMBOLS = {
    RunState.COMPILING: ("○", VIOLET),
    RunState.RUNNING: ("●", GREEN),
    RunState.PAUSED: ("■", AMBER),
    RunState.FINISHED: ("◆", BLUE),
}


def draw_header(
    snapshot: Snapshot,
    speeds: tuple[float, float],
    role: str,
    shows_gpu: bool,
    width: int,
    height: int,
) -> Canvas:
    canvas, info, puzzle = Canvas(width, height), snapshot.info, snapshot.info.puzzle
    state = _format_state(snapshot, width)
    canvas.put_spans(width - measure_spans(state) - 1, 0, state)
    x = canvas.put_text(0, 0, " e2tui ", CellStyle(GOLD, bold=True, reverse=True)) + 1
    free_width = width - measure_spans(state) - x - 3
    is_named_by_size = puzzle.name == f"{puzzle.width}x{puzzle.height}"
    size = "" if is_named_by_size else f" {puzzle.width}×{puzzle.height}"
    required_width = len(f"{size} · {info.rules} · {info.settings.method}")
    name = truncate_text(puzzle.name, max(free_width - required_width, 8))
    workers = info.describe_workers(get_device_name(snapshot.status))
    details: list[list[Span]] = [
        [(name, EMPHASIS), (size, CellStyle())],
        [(info.rules, CellStyle())],
        [(info.settings.method, CellStyle(BLUE))],
        [(info.region_description, CellStyle(AMBER))] if info.free_cells else [],
        [(f"seed {info.seed}", LABEL)],
        [(workers, LABEL)] if workers else [],
    ]
    canvas.put_spans(x, 0, fit_spans(details, free_width, " · "))

    x = canvas.put_spans(1, 1, _format_score(snapshot))
    groups = _format_speeds(snapshot, speeds, width - x - 3)
    if shows_gpu and snapshot.status and (beam := snapshot.status.beam):
        speeds_width = sum(measure_spans(group) + 3 for group in groups)
        groups.append(format_gpu(beam.device, width - x - 3 - speeds_width))
    if role:
        groups.insert(0, [(role, CellStyle(AMBER))])
    if not snapshot.saved:
        groups.insert(0, [(" not saved ", CellStyle(RED, bold=True, reverse=True))])
    line = fit_spans(groups, width - x - 3, " · ")
    canvas.put_spans(width - measure_spans(line) - 1, 1, line)

    if warnings := puzzle.warnings:
        help_hint = "  (? for all)" if len(warnings) > 1 or len(warnings[0]) > width - 5 else ""
        canvas.put_text(0, 2, " ! ", CellStyle(AMBER, bold=True, reverse=True))
        warning = truncate_text(warnings[0], width - 5 - len(help_hint))
        x = canvas.put_text(4, 2, warning, CellStyle(AMBER))
        canvas.put_text(x, 2, help_hint, LABEL)
    return canvas


def _format_state(snapshot: Snapshot, width: int) -> list[Span]:
    glyph, colour = _STATE_SYMBOLS[snapshot.state]
    spans = [(f"{glyph} {snapshot.state} ", CellStyle(colour, bold=True))]
    spans.append((format_duration(snapshot.seconds), EMPHASIS))
    if snapshot.progress is not None and snapshot.state != RunState.FINISHED:
        if width >= 110:
            spans += [(" ", LABEL), *build_meter(snapshot.progress, 10, colour)]
        spans.append((f" {int(100 * snapshot.progress)}%", LABEL))
    return spans


def _format_score(snapshot: Snapshot) -> list[Span]:
    info = snapshot.info
    best = snapshot.improvements[-1].score if snapshot.improvements else None
    spans = [
        ("best ", LABEL),
        ("–" if best is None else str(best), CellStyle(GREEN, bold=True)),
        (f"/{info.puzzle.max_score}", CellStyle()),
    ]
    if best == info.puzzle.max_score:
        spans += [(" ", LABEL), (" ★ perfect ", CellStyle(GREEN, bold=True, reverse=True))]
    elif info.record is not None:
        spans += [("  record ", LABEL), (str(info.record), CellStyle(GOLD, bold=True))]
        if best is not None and best >= info.record:
            comparison = "beaten" if best > info.record else "equalled"
            spans += [(" ", LABEL), (f" ★ {comparison} ", CellStyle(GOLD, bold=True, reverse=True))]
    return spans


def _format_speeds(snapshot: Snapshot, speeds: tuple[float, float], width: int) -> list[list[Span]]:
    if snapshot.stopped:
        is_region_proof = snapshot.stopped == StopReason.OPTIMAL and snapshot.info.free_cells
        reason = "optimal for this region" if is_region_proof else snapshot.stopped
        return [[(truncate_text(reason, width), CellStyle(BLUE, bold=True))]]
    if snapshot.state != RunState.RUNNING:
        return []
    rates = zip(speeds, ("moves/s", "placements/s"), strict=True)
    return [[(format_si(rate), PLAIN), (f" {unit}", LABEL)] for rate, unit in rates if rate > 0]
