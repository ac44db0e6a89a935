"""The totals that a result reports about the search, whether or not it got as far as starting."""

import msgspec

from e2tui.search.beam.summary import compute_soft_score
from e2tui.search.state import BeamState
from e2tui.search.status import DeviceStatus, SearchStatus


class SearchTotals(msgspec.Struct, frozen=True):
    device: str | None = None
    """The device that searched in this process, or None if the run stopped while compiling."""
    placements: int = 0
    effective_width: int | None = None
    soft_score: float | None = None


class _StoredSections(msgspec.Struct):
    builder: BeamState | None = None


def get_device_name(status: SearchStatus | None) -> str | None:
    if status is None:
        return None
    return (status.beam.device if status.beam else DeviceStatus()).name


def collect_totals(status: SearchStatus) -> SearchTotals:
    beam_totals = (status.beam.width, status.beam.soft_score) if status.beam else ()
    return SearchTotals(get_device_name(status), status.placements, *beam_totals)


def read_stored_totals(search_state: msgspec.Raw, device: str | None) -> SearchTotals:
    """Return the totals in a checkpoint's `search_state`."""
    try:
        state = msgspec.json.decode(search_state, type=_StoredSections).builder
    except msgspec.DecodeError:  # The state is null until the search has started once.
        state = None
    if state is None:
        return SearchTotals(device)
    width = state.beam.summary.width if state.beam else state.width
    return SearchTotals(device, state.placements, width, compute_soft_score(state.final_counts))
