"""The protocol between a run and a viewer: one JSON message per line, over a Unix socket."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from e2tui.runtime.snapshot import Command, RunInfo, RunState, Snapshot, SnapshotFields
from e2tui.search.status import Improvement

MAX_ADDRESS_BYTES = 100
"""A socket path is limited to 104 bytes on macOS and 108 on Linux."""


class Hello(msgspec.Struct, tag=True):
    """The first message, and the only one that carries the puzzle."""

    info: RunInfo


class Update(SnapshotFields, frozen=True, tag=True):
    """A snapshot without its `info`, and without the list items that were sent before."""

    improvements: tuple[Improvement, ...] = msgspec.field(name="new_improvements")
    notices: tuple[str, ...] = msgspec.field(default=(), name="new_notices")


class ErrorResponse(msgspec.Struct, tag=True):
    """A message that the request failed and the run has ended."""

    message: str


class Detach(msgspec.Struct, tag=True, tag_field="command"):
    """A command from the viewer that started a run, so that the run continues without it."""


type ServerMessage = Hello | Update | ErrorResponse
type ClientMessage = Command | Detach


def encode_line(message: msgspec.Struct) -> bytes:
    return msgspec.json.encode(message) + b"\n"


def create_update(previous: Snapshot | None, snapshot: Snapshot) -> Update:
    fields = msgspec.structs.asdict(snapshot)
    del fields["info"]
    if previous is not None:
        fields["improvements"] = snapshot.improvements[len(previous.improvements) :]
        fields["notices"] = snapshot.notices[len(previous.notices) :]
    return Update(**fields)


def create_empty_snapshot(info: RunInfo) -> Snapshot:
    return Snapshot(RunState.COMPILING, 0.0, None, None, None, (), info=info)


def apply_update(previous: Snapshot, update: Update) -> Snapshot:
    fields = msgspec.structs.asdict(update)
    fields["improvements"] = previous.improvements + update.improvements
    fields["notices"] = previous.notices + update.notices
    return Snapshot(**fields, info=previous.info)


@contextmanager
def open_socket_address(path: Path) -> Iterator[str]:
    """Yield an address for the socket at `path` that is short enough to bind or connect to."""
    if len(os.fsencode(path)) <= MAX_ADDRESS_BYTES:
        yield str(path)
        return
    # TMPDIR is not used, since its own path may be too long.
    with TemporaryDirectory(prefix="e2tui-", dir="/tmp") as private_directory:
        link = Path(private_directory, "run")
        link.symlink_to(path.parent)
        yield str(link / path.name)
