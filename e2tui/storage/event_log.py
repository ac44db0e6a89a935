"""The event log: flat JSON Lines with one event per line, which stay valid after a crash."""

import os
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from e2tui.search.status import Improvement
from e2tui.storage.run_directory import RunDirectory

type Event = dict[str, object]
MAX_LINE_BYTES = 1 << 16


class _EventHeader(msgspec.Struct):
    event: str


def make_event(name: str, seconds: float, rounds: int, details: Event) -> Event:
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    header = {"event": name, "timestamp": now, "seconds": round(seconds, 3), "rounds": rounds}
    return header | details


def describe_improvement(improvement: Improvement) -> Event:
    return msgspec.structs.asdict(improvement) | {"seconds": round(improvement.seconds, 3)}


def read_events(directory: RunDirectory, name: str) -> list[Event]:
    """Return the events called `name`, skipping corrupt and incomplete lines."""
    events = []
    with suppress(FileNotFoundError), directory.events_path.open("rb") as lines:
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeDecodeError):
                if msgspec.json.decode(line, type=_EventHeader).event == name:
                    events.append(msgspec.json.decode(line))
    return events


def append_event(directory: RunDirectory, event: Event) -> None:
    directory.append_lines(directory.events_path, msgspec.json.encode(event) + b"\n")


def truncate_partial_line(directory: RunDirectory) -> None:
    """Remove an incomplete last line, which a power failure can leave and pandas rejects."""
    with suppress(FileNotFoundError), directory.open(directory.events_path, "r+b") as file:
        start = file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_LINE_BYTES))
        file.truncate(start + file.read().rfind(b"\n") + 1)
