"""The server for a run's viewers. It never blocks on a viewer during the search."""

import selectors
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from e2tui.runtime import protocol
from e2tui.runtime.protocol import ClientMessage, Detach, ErrorResponse, encode_line
from e2tui.runtime.snapshot import Command, Snapshot

MAX_VIEWERS = 64
MAX_REQUEST_BYTES = 1024
"""This is also the most that is read from one viewer between two slices."""
SNAPSHOT_INTERVAL_SECONDS = 0.2
MAX_SNAPSHOT_TIME_FRACTION = 0.01
"""Snapshots are spaced so that they take at most this fraction of the run's time."""
CLOSE_TIMEOUT_SECONDS = 0.5
OWNER_TIMEOUT_SECONDS = 3.0
"""A terminated run waits this long for its owner to accept more of the last snapshot."""
SEND_BUFFER_BYTES = 1 << 21
"""The buffer holds the largest snapshot, so that one slice can send all of it."""

_MESSAGE_DECODER: msgspec.json.Decoder[ClientMessage] = msgspec.json.Decoder(ClientMessage)


class _ViewerConnection:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        self.connection = connection
        self.last_snapshot: Snapshot | None = None
        self.send_buffer = bytearray()
        self._receive_buffer = b""

    def receive_messages(self) -> list[ClientMessage]:
        """Return the messages received. Raise `ConnectionError` on EOF or an invalid message."""
        data = self.connection.recv(MAX_REQUEST_BYTES)
        *lines, self._receive_buffer = (self._receive_buffer + data).split(b"\n")
        if not data or len(self._receive_buffer) > MAX_REQUEST_BYTES:
            raise ConnectionAbortedError
        try:
            return [_MESSAGE_DECODER.decode(line) for line in lines]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise ConnectionAbortedError from error

    def enqueue_snapshot(self, snapshot: Snapshot) -> None:
        if self.last_snapshot is None:
            self.send_buffer += encode_line(protocol.Hello(snapshot.info))
        self.send_buffer += encode_line(protocol.create_update(self.last_snapshot, snapshot))
        self.last_snapshot = snapshot

    def flush(self) -> None:
        # A full buffer waits for the next slice, and `receive_messages` detects a disconnection.
        with suppress(OSError):
            while self.send_buffer:
                del self.send_buffer[: self.connection.send(self.send_buffer)]

    def flush_until(self, must_exit: Callable[[], bool]) -> None:
        self.connection.settimeout(OWNER_TIMEOUT_SECONDS)
        while self.send_buffer:
            try:
                del self.send_buffer[: self.connection.send(self.send_buffer)]
            except OSError as error:
                if must_exit() or not isinstance(error, TimeoutError):
                    return


class ViewerServer:
    """A server for viewers. The owner is the viewer that started the run, until it detaches."""

    def __init__(self, owner: socket.socket | None = None) -> None:
        self.owner_disconnected = False
        """Whether the owner has disconnected without detaching."""
        self._selector = selectors.DefaultSelector()
        self._viewers: list[_ViewerConnection] = []
        self._listener: socket.socket | None = None
        self._next_snapshot_time = 0.0
        self._owner = None if owner is None else self._add_viewer(owner)

    @property
    def has_owner(self) -> bool:
        return self._owner is not None

    @property
    def has_viewers(self) -> bool:
        return bool(self._viewers)

    def listen(self, path: Path) -> None:
        listener = socket.socket(socket.AF_UNIX)
        try:
            with protocol.open_socket_address(path) as address:
                listener.bind(address)
            path.chmod(0o600)  # Before listening, so that no other user can ever connect.
            listener.listen(MAX_VIEWERS)
        except OSError:
            listener.close()
            raise
        listener.setblocking(False)
        self._selector.register(listener, selectors.EVENT_READ)
        self._listener = listener

    def receive_commands(self, timeout: float) -> list[Command]:
        """Accept new viewers and return the commands received, waiting up to `timeout` seconds."""
        commands: list[Command] = []
        for key, _ in self._selector.select(timeout):
            if key.data is None:
                self._accept_viewer()
            else:
                commands += self._read_commands(key.data)
        return commands

    def publish_snapshot(self, take_snapshot: Callable[[], Snapshot], *, urgent: bool) -> None:
        """Send a snapshot to each viewer whose buffer is empty. If there is none, take none."""
        start_time = time.monotonic()
        recipients = [viewer for viewer in self._viewers if not viewer.send_buffer]
        if not urgent and start_time < self._next_snapshot_time:
            recipients = [viewer for viewer in recipients if viewer.last_snapshot is None]
        if recipients:
            snapshot = take_snapshot()
            for viewer in recipients:
                viewer.enqueue_snapshot(snapshot)
            interval = (time.monotonic() - start_time) / MAX_SNAPSHOT_TIME_FRACTION
            self._next_snapshot_time = start_time + max(SNAPSHOT_INTERVAL_SECONDS, interval)
        for viewer in self._viewers:
            viewer.flush()

    def close(
        self, final_message: Snapshot | ErrorResponse | None, must_exit: Callable[[], bool]
    ) -> None:
        """Send `final_message` and disconnect. Wait only for the owner, which prints the result."""
        if self._listener is not None:
            self._listener.close()
        deadline = time.monotonic() + CLOSE_TIMEOUT_SECONDS
        for viewer in self._viewers:
            if isinstance(final_message, Snapshot):
                viewer.enqueue_snapshot(final_message)
            elif final_message is not None:
                viewer.send_buffer += encode_line(final_message)
            viewer.flush()
        for viewer in reversed(self._viewers):
            timeout = max(deadline - time.monotonic(), 0)
            if viewer is self._owner:
                viewer.flush_until(must_exit)
            else:
                viewer.connection.settimeout(timeout)
                viewer.flush()
            viewer.connection.close()
        self._viewers.clear()
        self._selector.close()

    def _accept_viewer(self) -> None:
        assert self._listener is not None
        with suppress(OSError):
            connection, _ = self._listener.accept()
            if len(self._viewers) < MAX_VIEWERS:
                self._add_viewer(connection)
            else:
                connection.close()

    def _add_viewer(self, connection: socket.socket) -> _ViewerConnection:
        viewer = _ViewerConnection(connection)
        self._selector.register(connection, selectors.EVENT_READ, viewer)
        self._viewers.append(viewer)
        return viewer

    def _read_commands(self, viewer: _ViewerConnection) -> list[Command]:
        try:
            messages = viewer.receive_messages()
        except OSError:
            self._selector.unregister(viewer.connection)
            self._viewers.remove(viewer)
            viewer.connection.close()
            self.owner_disconnected |= viewer is self._owner
            return []
        if viewer is self._owner and Detach() in messages:
            self._owner = None
        return [message for message in messages if not isinstance(message, Detach)]
