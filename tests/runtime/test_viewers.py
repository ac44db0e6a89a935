import json
import socket
import stat
import threading

import msgspec
import pytest

import e2tui
from e2tui.runtime.client import RunClient, connect_to_run
from e2tui.runtime.protocol import Detach, create_empty_snapshot, open_socket_address
from e2tui.runtime.requests import open_run
from e2tui.runtime.searcher import create_local_search
from e2tui.runtime.server import SEND_BUFFER_BYTES, ViewerServer
from e2tui.runtime.snapshot import RunState, Save, Stop, TogglePause
from e2tui.search.commands import ScaleTemperatures
from e2tui.storage.run_index import list_runs


def connect_raw_socket(run):
    connection = socket.socket(socket.AF_UNIX)
    with open_socket_address(run.directory.socket_path) as address:
        connection.connect(address)
    return connection


def get_coldest_temperature(viewer):
    status = viewer.get_snapshot().status
    return status and status.chains[0].temperature


def test_viewers_share_one_run_and_read_only_ones_send_nothing(
    start_live_run, run_request, wait_until
):
    run = start_live_run(run_request)
    controller, observer = (
        connect_to_run(run.directory),
        connect_to_run(run.directory, read_only=True),
    )
    before = wait_until(lambda: get_coldest_temperature(observer))
    observer.send(Stop())
    controller.send(ScaleTemperatures(2))
    wait_until(lambda: get_coldest_temperature(observer) == pytest.approx(2 * before))
    controller.close()
    rounds = observer.get_snapshot().rounds
    wait_until(lambda: observer.get_snapshot().rounds > rounds)
    connect_to_run(run.directory).send(Stop())
    snapshot = observer.wait_for_end()
    assert (snapshot.stopped, snapshot.improvements) == (
        "stopped",
        run.take_snapshot(brief=True).improvements,
    )
    events = map(json.loads, run.directory.events_path.read_text().splitlines())
    commands = [event["command"] for event in events if event["event"] == "command"]
    assert commands == ["ScaleTemperatures", "Stop"]


def test_a_pause_stops_the_search_and_its_clock(start_live_run, run_request, wait_until):
    viewer = connect_to_run(start_live_run(run_request).directory)
    viewer.send(TogglePause())
    wait_until(lambda: viewer.get_snapshot().state == RunState.PAUSED)
    paused = viewer.get_snapshot()
    assert viewer.get_snapshot().state == list_runs()[0].state
    viewer.send(Save())
    wait_until(lambda: viewer.get_snapshot().notices)
    assert (viewer.get_snapshot().seconds, viewer.get_snapshot().rounds) == (
        paused.seconds,
        paused.rounds,
    )
    viewer.send(TogglePause())
    wait_until(lambda: viewer.get_snapshot().rounds > paused.rounds)


def test_socket_is_private_and_works_under_a_long_path(start_live_run, run_request, tmp_path):
    run = start_live_run(
        msgspec.structs.replace(run_request, out=str(tmp_path.joinpath(*["deep" * 20] * 5)))
    )
    assert stat.S_IMODE(run.directory.socket_path.stat().st_mode) == 0o600
    viewer = connect_to_run(run.directory)
    viewer.send(Stop())
    assert viewer.wait_for_end().stopped == "stopped"
    assert not run.directory.socket_path.exists()


def test_live_run_rejects_a_second_writer(start_live_run, run_request, wait_until):
    viewer = connect_to_run(start_live_run(run_request).directory)
    viewer.send(TogglePause())
    with pytest.raises(e2tui.UserError, match="in use by a live run"):
        e2tui.resume(rounds=1)


def test_invalid_message_disconnects_only_its_sender(start_live_run, run_request, wait_until):
    run = start_live_run(run_request)
    viewer = connect_to_run(run.directory)
    for invalid_message in (
        b"\xff\x00\n",
        b"x" * 5000,
        b'{"x":' + b"[" * 1000 + b"\n",
        b'{"command": "ScaleTemperatures", "factor": -1}\n',
        b'{"command": "Stop", "reason": "solved"}\n',
    ):
        with connect_raw_socket(run) as connection, pytest.raises(ConnectionError):
            connection.sendall(invalid_message)
            while connection.recv(1 << 16):
                pass
            connection.sendall(b"\n")
    rounds = viewer.get_snapshot().rounds
    wait_until(lambda: viewer.get_snapshot().rounds > rounds)


def test_stalled_viewer_blocks_neither_search_nor_stop(start_live_run, run_request, wait_until):
    many_rungs = msgspec.structs.replace(run_request.settings, rungs=64)
    run = start_live_run(msgspec.structs.replace(run_request, settings=many_rungs))
    with connect_raw_socket(run):
        viewer = connect_to_run(run.directory)
        wait_until(lambda: get_coldest_temperature(viewer))
        for save_count in range(
            1, 9
        ):  # Each save sends a snapshot, until the socket's buffer is full.
            viewer.send(Save())
            wait_until(
                lambda save_count=save_count: len(viewer.get_snapshot().notices) == save_count
            )
        viewer.send(Stop())
        assert viewer.wait_for_end().stopped == "stopped"


def test_no_snapshot_is_taken_without_a_viewer_that_reads(run_request):
    snapshot = create_empty_snapshot(
        open_run(msgspec.structs.replace(run_request, save=False)).info
    )
    calls = []

    def count_snapshots(server):
        calls.clear()
        # No update is under 100 bytes, and Linux doubles the buffer that it is asked for.
        for _ in range(2 * SEND_BUFFER_BYTES // 100):
            server.publish_snapshot(lambda: calls.append(1) or snapshot, urgent=True)
        return len(calls)

    assert count_snapshots(ViewerServer()) == 0
    client_end, server_end = socket.socketpair()
    with client_end, server_end:
        stalled_server = ViewerServer(server_end)
        assert count_snapshots(stalled_server) > 0
        assert count_snapshots(stalled_server) == 0
        assert client_end.recv(1 << 20).count(b'"pieces"') == 1


@pytest.mark.parametrize("detach", [False, True])
def test_a_run_ends_with_its_owner_unless_detached(start_live_run, run_request, wait_until, detach):
    client_end, server_end = socket.socketpair()
    run = start_live_run(run_request, owner=server_end)
    owner, other = RunClient(client_end), connect_to_run(run.directory)
    if detach:
        owner.send(Detach())
    owner.close()
    if detach:
        rounds = other.get_snapshot().rounds
        wait_until(lambda: other.get_snapshot().rounds > rounds)
        other.send(Stop())
    assert other.wait_for_end().stopped == ("stopped" if detach else "hang-up")


def test_run_stopped_while_compiling_has_a_legal_board(start_live_run, run_request, run_tempering):
    compiled = threading.Event()

    def create_search_slowly(checkpoint, threads):
        compiled.wait()
        return create_local_search(checkpoint, threads)

    run = start_live_run(run_request, create_search_slowly)
    viewer = connect_to_run(run.directory)
    assert viewer.get_snapshot().state == RunState.COMPILING
    viewer.send(Stop())
    snapshot = viewer.wait_for_end()
    is_compiling = run.is_compiling
    compiled.set()
    assert is_compiling
    run_request.puzzle.check_board(snapshot.best)
    assert e2tui.resume(rounds=5, threads=1).rounds == 5


def test_startup_error_is_sent_to_the_owner(run_request):
    def raise_user_error(checkpoint, threads):
        raise e2tui.UserError("too wide")

    client_end, server_end = socket.socketpair()
    with pytest.raises(e2tui.UserError):
        open_run(run_request, raise_user_error, server_end).run_until_stopped()
    assert RunClient(client_end).get_snapshot().stopped == "too wide"
