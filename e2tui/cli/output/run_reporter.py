"""What a headless run prints while it searches: its start, notices, improvements and progress."""

from typing import Any

import msgspec

from e2tui.cli.output.progress import MIN_LOG_INTERVAL_SECONDS, ProgressBar, ProgressDisplay
from e2tui.cli.output.result import print_json, print_warning
from e2tui.rendering.text import format_si, format_temperature
from e2tui.runtime.loop import RunLoop
from e2tui.runtime.snapshot import RunState, Snapshot
from e2tui.runtime.totals import get_device_name
from e2tui.search.status import DeviceStatus, SearchStatus
from e2tui.storage.event_log import describe_improvement

_STATE_DESCRIPTIONS = {
    RunState.COMPILING: "compiling (the first time takes a while)",
    RunState.PAUSED: "paused",
}


class RunReporter:
    """A listener that prints what is new in each snapshot of `run`."""

    def __init__(self, run: RunLoop, display: ProgressDisplay, as_json: bool) -> None:
        self._run, self._display, self._as_json = run, display, as_json
        initial = run.take_snapshot(brief=True)
        self._start_seconds = initial.seconds
        self._improvement_count, self._notice_count = len(initial.improvements), 0
        self._has_started = False
        self._last_measurement: Snapshot | None = None
        self._speeds: dict[str, float] = {}

    def report_snapshot(self, snapshot: Snapshot) -> None:
        if not self._has_started and snapshot.state != RunState.COMPILING:
            self._has_started = True
            self._report_start()
        # The `start` event comes first, and its temperatures are fitted after compilation.
        if self._has_started or not self._as_json:
            self._report_events(snapshot)
            self._report_progress(snapshot)

    def _report_start(self) -> None:
        info, status = self._run.info, self._run.take_snapshot().status
        device, fitted = get_device_name(status), _get_temperature_settings(status)
        if self._as_json:
            event = {
                "event": "start",
                "puzzle": info.puzzle.name,
                "seed": info.seed,
                "threads": info.threads,
                "device": device,
                "run_dir": info.run_dir,
                "settings": msgspec.to_builtins(info.settings) | fitted,
            }
            print_json(event)
            return
        if status is not None and status.beam is not None:
            threads = f", {info.worker_description}" if device == DeviceStatus().name else ""
            print(f"Device {device}{threads}", flush=True)
        if "temperatures" in fitted:
            print("Temperatures", *map(format_temperature, fitted["temperatures"]), flush=True)
        elif fitted:
            hot, cold = (format_temperature(fitted[name]) for name in ("hot", "cold"))
            print(f"Cooling from {hot} to {cold}", flush=True)

    def _report_events(self, snapshot: Snapshot) -> None:
        for notice in snapshot.notices[self._notice_count :]:
            print_warning(notice)
            if self._as_json:
                print_json({"event": "notice", "message": notice})
        if self._as_json:
            for improvement in snapshot.improvements[self._improvement_count :]:
                print_json({"event": "improvement", **describe_improvement(improvement)})
            if report := self._run.take_pass_report():
                seconds, fields = round(snapshot.seconds, 3), msgspec.structs.asdict(report)
                print_json({"event": "pass", "seconds": seconds, **fields})
        self._notice_count = len(snapshot.notices)
        self._improvement_count = len(snapshot.improvements)

    def _report_progress(self, snapshot: Snapshot) -> None:
        display, is_running = self._display, snapshot.state == RunState.RUNNING
        is_bar = isinstance(display, ProgressBar)
        if not ((is_running or is_bar) and display.is_due(snapshot.seconds - self._start_seconds)):
            return
        if is_running:
            self._measure_speeds(snapshot.seconds)
        if description := _STATE_DESCRIPTIONS.get(snapshot.state):
            fraction = None if snapshot.state == RunState.COMPILING else snapshot.progress
            display.update(description, fraction, seconds=snapshot.seconds)
        elif self._speeds or is_bar:
            score, speeds = snapshot.improvements[-1].score, self._speeds.items()
            parts = [f"best {score}/{snapshot.info.puzzle.max_score}"]
            parts += [f"{format_si(speed)} {unit}/s" for unit, speed in speeds if speed]
            event = {
                "event": "progress",
                "seconds": round(snapshot.seconds, 3),
                "score": score,
                "rounds": snapshot.rounds,
                **{f"{unit}_per_second": round(speed) for unit, speed in speeds},
            }
            status = self._last_measurement.status if self._last_measurement else None
            if beam := status and status.beam:
                parts.append(f"width {format_si(beam.width)}")
                event |= {"effective_width": beam.width, "soft_score": beam.soft_score}
            display.update("  ".join(parts), snapshot.progress, event, snapshot.seconds)

    def _measure_speeds(self, seconds: float) -> None:
        previous = self._last_measurement
        if previous and seconds < previous.seconds + MIN_LOG_INTERVAL_SECONDS:
            return
        current = self._last_measurement = self._run.take_snapshot()
        if previous and previous.status and current.status:
            interval = current.seconds - previous.seconds
            self._speeds = {
                "moves": (current.status.moves - previous.status.moves) / interval,
                "placements": (current.status.placements - previous.status.placements) / interval,
            }


def _get_temperature_settings(status: SearchStatus | None) -> dict[str, Any]:
    """Return the temperatures in use, keyed by the names of their settings."""
    if status is not None and status.ladder is not None:
        ladder = [chain.temperature for chain in status.chains]
        return {"temperatures": ladder, "rungs": len(ladder), "cold": ladder[0], "hot": ladder[-1]}
    if status is not None and status.cooling is not None:
        return {"cold": status.cooling.curve[-1], "hot": status.cooling.curve[0]}
    return {}
