"""The commands that viewers send to a run, and the snapshots that they receive."""

from enum import StrEnum
from typing import Protocol

import msgspec

from e2tui.analysis.estimates import Diagnostics
from e2tui.puzzle.model import Board, Puzzle
from e2tui.rendering.text import format_count
from e2tui.runtime.forecast import Forecast
from e2tui.runtime.totals import SearchTotals
from e2tui.search.commands import SearchCommand
from e2tui.search.registry import Settings, takes_setting
from e2tui.search.status import DeviceStatus, Improvement, SearchStatus, StopReason

_VIEWER_STOP_REASONS = {
    StopReason.STOPPED,
    StopReason.QUIT,
    StopReason.HANG_UP,
    StopReason.TERMINATED,
}


class RunState(StrEnum):
    COMPILING = "compiling"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"


class RunInfo(msgspec.Struct, frozen=True):
    """The properties of a run that stay constant while its process lives."""

    puzzle: Puzzle
    settings: Settings
    seed: int
    threads: int
    run_dir: str | None
    rules: str
    """The clue rules, such as "starter only", "five clues" or "3 pins"."""
    record: int | None
    """The best published score under the same rules."""
    is_on_cluster: bool = msgspec.field(default=False, name="islands")
    free_cells: tuple[int, ...] = ()
    """The region that the search may change. If it is empty, no cell is held."""

    @property
    def region_description(self) -> str:
        return format_count(len(self.free_cells), "free cell") if self.free_cells else ""

    @property
    def worker_description(self) -> str:
        return "a cluster" if self.is_on_cluster else format_count(self.threads, "thread")

    def describe_workers(self, device: str | None) -> str | None:
        """Return what does the work, or None while `device` is None and may become a GPU."""
        method, cpu_name = self.settings.method, DeviceStatus().name
        can_use_gpu = takes_setting(method, "device") and self.settings.device != cpu_name
        if self.is_on_cluster:  # Only a shared beam describes its workers.
            return device if device and device != cpu_name else self.worker_description
        if not can_use_gpu or device == cpu_name:
            return self.worker_description
        has_chains = takes_setting(method, "moves")
        return f"{device} and {self.worker_description}" if device and has_chains else device


class SnapshotFields(msgspec.Struct, frozen=True):
    """The fields of a snapshot that change during a run."""

    state: RunState
    seconds: float
    """The search time, without compilation or pauses."""
    progress: float | None
    """The fraction of the time or round limit that has been used."""
    status: SearchStatus | None
    best: Board | None
    improvements: tuple[Improvement, ...]
    notices: tuple[str, ...] = ()
    """Append-only messages for the user, such as where a save went or that the disk is full."""
    stopped: str | None = None
    """The `StopReason` or error message of a finished run."""
    rounds: int = 0
    saved: bool = True
    """False without a run directory, or while the disk rejects writes."""
    totals: SearchTotals = SearchTotals()
    """It is set in the snapshot of a finished run."""
    kept_count: int = 0
    """The number of boards in the run's `boards.jsonl`."""
    diagnostics: Diagnostics | None = None
    """Those of a method that records samples. They can lag `status` until the run finishes."""
    forecast: Forecast | None = None


class Snapshot(SnapshotFields, frozen=True, kw_only=True):
    """The state of a run at one instant."""

    info: RunInfo


class _ControlCommand(msgspec.Struct, frozen=True, tag=True, tag_field="command"):
    pass


class TogglePause(_ControlCommand, frozen=True):
    pass


class Save(_ControlCommand, frozen=True):
    """Write a checkpoint and the best board now."""


class Stop(_ControlCommand, frozen=True):
    reason: StopReason = StopReason.STOPPED

    def __post_init__(self) -> None:
        if self.reason not in _VIEWER_STOP_REASONS:
            raise ValueError(f"a viewer cannot stop a run with reason {self.reason!r}")


type Command = SearchCommand | TogglePause | Save | Stop


class RunConnection(Protocol):
    """A viewer's connection to a run. Neither method blocks."""

    def get_snapshot(self) -> Snapshot: ...

    def send(self, command: Command) -> None: ...
