"""The panes that a method can list in its `MethodSpec`, and the slot in which each is shown."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from e2tui.rendering.canvas import Canvas
from e2tui.rendering.swap_rates import draw_swap_rates
from e2tui.runtime.snapshot import RunState
from e2tui.search.status import FrontStatus, LadderHealth, SearchStatus
from e2tui.tui.layout import PaneSlot
from e2tui.tui.panes.beam import draw_beam_board, draw_beam_progress, draw_beam_speed
from e2tui.tui.panes.chains import draw_chains
from e2tui.tui.panes.cooling import draw_cooling_progress
from e2tui.tui.panes.diagnostics import draw_diagnostics
from e2tui.tui.panes.front import draw_front_progress, draw_population, draw_row_energies
from e2tui.tui.panes.local_optima import draw_local_optima
from e2tui.tui.panes.statistics import draw_statistics
from e2tui.tui.widgets import Pane

if TYPE_CHECKING:
    from e2tui.tui.view_model import DashboardViewModel

SHORT_INTERVAL_SECONDS, LONG_INTERVAL_SECONDS = 0.45, 0.95
"""The intervals between redraws, each a little under a multiple of the frame interval."""


class PaneSpec(NamedTuple):
    slots: tuple[PaneSlot, ...]
    """The slots that suit the pane. It takes the first that is free."""
    create: Callable[[DashboardViewModel, SearchStatus], Pane | None]
    """A function that returns the pane, or None if the status has no data for it."""
    is_tall: bool = False
    """Whether the upper slot should have the height of a board rather than of the chain table."""


def _create_chains(view: DashboardViewModel, status: SearchStatus) -> Pane | None:
    draw = partial(draw_chains, status, view.history, view.selected_chain)
    return Pane(draw, None, SHORT_INTERVAL_SECONDS) if status.chains else None


def _create_swap_rates(view: DashboardViewModel, status: SearchStatus) -> Pane | None:
    if (ladder := status.ladder) is None:
        return None
    diagnosis = (ladder.health, ladder.diagnosis)
    if ladder.health == LadderHealth.MEASURING and view.snapshot.state == RunState.FINISHED:
        diagnosis = (ladder.health, "Too short a run to measure swap rates")
    arguments = (ladder.swap_rates, diagnosis, view.selected_chain)
    return Pane(partial(draw_swap_rates, *arguments), arguments, LONG_INTERVAL_SECONDS)


def _create_cooling(view: DashboardViewModel, status: SearchStatus) -> Pane | None:
    if status.cooling is None:
        return None
    draw = partial(draw_cooling_progress, status.cooling, status.chains[0], view.history)
    return Pane(draw, None, SHORT_INTERVAL_SECONDS)


def _create_local_optima(view: DashboardViewModel, status: SearchStatus) -> Pane | None:
    if status.climb is None:
        return None
    return Pane(partial(draw_local_optima, status.climb), status.climb, SHORT_INTERVAL_SECONDS)


def _create_beam_progress(view: DashboardViewModel, status: SearchStatus) -> Pane:
    draw = partial(draw_beam_progress, status.beam, view.snapshot.info.settings.width)
    return Pane(draw, status.beam, SHORT_INTERVAL_SECONDS)


def _create_beam_board(view: DashboardViewModel, status: SearchStatus) -> Pane | None:
    if status.beam is None:
        return None
    draw = partial(draw_beam_board, view.snapshot.info.puzzle, status.beam, view.style)
    return Pane(draw, (status.beam.board, view.style), LONG_INTERVAL_SECONDS)


def _create_beam_speed(view: DashboardViewModel, status: SearchStatus) -> Pane:
    return Pane(partial(draw_beam_speed, view.history), None, LONG_INTERVAL_SECONDS)


def _create_front_progress(view: DashboardViewModel, status: SearchStatus) -> Pane:
    return Pane(partial(draw_front_progress, status.front))


def _create_front_chart(
    draw: Callable[[FrontStatus, int, int], Canvas], view: DashboardViewModel, status: SearchStatus
) -> Pane | None:
    if status.front is None:
        return None
    return Pane(partial(draw, status.front), status.front, SHORT_INTERVAL_SECONDS)


def _create_statistics(view: DashboardViewModel, status: SearchStatus) -> Pane:
    labels, counters = view.method_spec.statistics, status.counters
    rows = [("rounds", status.rounds), *((labels[key], counters.get(key)) for key in labels)]
    return Pane(partial(draw_statistics, rows), rows, SHORT_INTERVAL_SECONDS)


def _create_diagnostics(view: DashboardViewModel, status: SearchStatus) -> Pane:
    hint = "close" if view.shows_diagnostics else "enlarge"
    arguments = (view.snapshot.diagnostics, view.selected_chain, hint, view.style.terminal)
    return Pane(partial(draw_diagnostics, *arguments), arguments, LONG_INTERVAL_SECONDS)


PANES: dict[str, PaneSpec] = {
    "chains": PaneSpec((PaneSlot.UPPER,), _create_chains),
    "swap_rates": PaneSpec((PaneSlot.MIDDLE,), _create_swap_rates),
    "diagnostics": PaneSpec((PaneSlot.MIDDLE,), _create_diagnostics),
    "cooling": PaneSpec((PaneSlot.MIDDLE,), _create_cooling),
    "local_optima": PaneSpec((PaneSlot.MIDDLE,), _create_local_optima),
    "beam_progress": PaneSpec((PaneSlot.PROGRESS,), _create_beam_progress),
    "beam_board": PaneSpec((PaneSlot.UPPER, PaneSlot.SIDE), _create_beam_board, is_tall=True),
    "beam_speed": PaneSpec((PaneSlot.MIDDLE,), _create_beam_speed),
    "front_progress": PaneSpec((PaneSlot.PROGRESS,), _create_front_progress),
    "row_energies": PaneSpec((PaneSlot.UPPER,), partial(_create_front_chart, draw_row_energies)),
    "population": PaneSpec((PaneSlot.MIDDLE,), partial(_create_front_chart, draw_population)),
    "statistics": PaneSpec((PaneSlot.UPPER, PaneSlot.MIDDLE, PaneSlot.SIDE), _create_statistics),
}


def assign_slots(pane_names: Iterable[str]) -> dict[PaneSlot, PaneSpec]:
    """Give each named pane, in order, the first of its slots that is still free."""
    assigned: dict[PaneSlot, PaneSpec] = {}
    for name in pane_names:
        free_slots = [slot for slot in PANES[name].slots if slot not in assigned]
        if not free_slots:
            raise ValueError(f"pane {name!r} has no free slot: earlier panes take all of its slots")
        assigned[free_slots[0]] = PANES[name]
    return assigned
