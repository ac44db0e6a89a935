"""The client through which a viewer connects to a run in another process."""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from e2tui.errors import UserError
from e2tui.runtime import protocol
from e2tui.runtime.protocol import ClientMessage, ServerMessage
from e2tui.runtime.snapshot import RunState, Snapshot
from e2tui.search.status import StopReason
from e2tui.storage.run_directory import RunDirectory

RESPONSE_TIMEOUT_SECONDS = 30.0

_MESSAGE_DECODER: msgspec.json.Decoder[ServerMessage] = msgspec.json.Decoder(ServerMessage)


class RunClient:
    """A `RunConnection` over a socket. The constructor waits for the first snapshot."""

    def __init__(self, connection: socket.socket, *, read_only: bool = False) -> None:
        connection.setblocking(False)
        self.error_message: str | None = None
        self._connection = connection
        self._read_only = read_only
        self._receive_buffer = bytearray()
        self._empty_snapshot: Snapshot | None = None
        self._snapshot: Snapshot | None = None
        self._has_ended = False
        self._wait_until(lambda: self._snapshot is not None)
        if self._snapshot is None:
            self.close()
            message = self.error_message or "the run ended, or has reached its limit of viewers"
            raise UserError(message)

    def get_snapshot(self) -> Snapshot:
        self._receive_messages()
        assert self._snapshot is not None
        return self._snapshot

    def send(self, command: ClientMessage) -> None:
        if not self._read_only:
            # A run that has ended accepts no commands, and `get_snapshot` reports its end.
            with suppress(OSError):
                self._connection.sendall(protocol.encode_line(command))

    def wait_for_end(self) -> Snapshot:
        """Return the final snapshot, once the run is saved and its directory is unlocked."""
        self._wait_until(lambda: self._has_ended)
        return self.get_snapshot()

    def close(self) -> None:
        self._connection.close()

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._connection, selectors.EVENT_READ)
            while not condition() and not self._has_ended:
                if not selector.select(RESPONSE_TIMEOUT_SECONDS):
                    raise UserError("the run does not answer: is its process suspended?")
                self._receive_messages()

    def _receive_messages(self) -> None:
        if self._has_ended:
            return
        is_open = self._read_available()
        *lines, self._receive_buffer = self._receive_buffer.split(b"\n")
        try:
            for line in lines:
                self._handle_message(_MESSAGE_DECODER.decode(line))
        except msgspec.DecodeError:
            self.error_message = (
                "the run is of another e2tui version: end its process, then resume it"
            )
        if self.error_message or not is_open:
            self._mark_ended()

    def _read_available(self) -> bool:
        """Buffer the available bytes, and return whether the connection is still open."""
        try:
            while data := self._connection.recv(1 << 18):
                self._receive_buffer += data
        except BlockingIOError:
            return True
        except ConnectionError:
            pass
        return False

    def _handle_message(self, message: ServerMessage) -> None:
        if isinstance(message, protocol.Hello):
            self._empty_snapshot = protocol.create_empty_snapshot(message.info)
        elif isinstance(message, protocol.ErrorResponse):
            self.error_message = message.message
        elif previous := self._snapshot or self._empty_snapshot:
            self._snapshot = protocol.apply_update(previous, message)

    def _mark_ended(self) -> None:
        self._has_ended = True
        if self._snapshot is not None and self._snapshot.state != RunState.FINISHED:
            stopped = self.error_message or StopReason.SOLVER_DIED
            self._snapshot = replace(self._snapshot, state=RunState.FINISHED, stopped=stopped)


def connect_to_run(directory: RunDirectory, *, read_only: bool = False) -> RunClient:
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(RESPONSE_TIMEOUT_SECONDS)
    try:
        with protocol.open_socket_address(directory.socket_path) as address:
            connection.connect(address)
    except OSError as error:
        connection.close()
        if not directory.is_live():
            message = f"{directory.path} is not running: `e2tui resume` continues it"
        elif isinstance(error, PermissionError):
            message = f"{directory.path} is another user's run"
        else:
            message = f"cannot reach {directory.path}: does it run on another machine?"
        raise UserError(message) from error
    return RunClient(connection, read_only=read_only)
