"""Commands on a real pseudo-terminal: progress, quitting, detaching and hang-ups."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from e2tui.storage.run_index import list_runs

CTRL_C = b"\x03"
PUZZLES = Path(__file__).parents[2] / "puzzles"


def test_headless_shows_its_progress_and_then_the_board(start_cli_in_terminal, run_options):
    terminal = start_cli_in_terminal("run", *run_options)
    terminal.wait_for_text("best ")
    terminal.send(CTRL_C)
    terminal.wait_for_text("interrupted, after")
    assert terminal.wait_for_exit() == 0


def test_dashboard_sends_commands_and_prints_the_result_on_quit(
    start_cli_in_terminal, run_options, directory, read_events
):
    terminal = start_cli_in_terminal(*run_options)
    terminal.wait_for_text("running")
    terminal.send(b"+ ")
    terminal.wait_for_text("paused")
    terminal.send(b"q")
    terminal.wait_for_text("quit, after")
    assert terminal.wait_for_exit() == 0
    commands = [event["command"] for event in read_events("command")]
    assert commands == ["ScaleTemperatures", "TogglePause", "Stop"]
    assert (directory.is_live(), directory.read_checkpoint()[0].stopped) == (False, "quit")


def test_viewers_attach_to_a_detached_run_and_see_it_finish(
    start_cli_in_terminal, run_options, directory, cli_main
):
    first = start_cli_in_terminal("watch", *run_options)
    first.wait_for_text("running")
    first.send(b"d")
    first.wait_for_text("e2tui attach trial")
    assert first.wait_for_exit() == 0
    first.hang_up()

    controller, observer = (
        start_cli_in_terminal("attach"),
        start_cli_in_terminal("attach", "trial", "--read-only"),
    )
    controller.wait_for_text("running")
    controller.send(b" ")
    observer.wait_for_text("paused")
    controller.send(b"q")
    assert controller.wait_for_exit() == 0
    assert list_runs()[0].state == "paused"

    cli_main("stop", "trial")
    observer.wait_for_text("finished")
    observer.send(b"q")
    observer.wait_for_text("on request, after")


@pytest.mark.parametrize("state", ["compiling", "running"])
def test_hang_up_saves_the_run_and_ends_the_solver(
    start_cli_in_terminal,
    run_options,
    directory,
    read_events,
    wait_until,
    monkeypatch,
    tmp_path,
    state,
):
    if state == "compiling":
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    terminal = start_cli_in_terminal("watch", *run_options)
    terminal.wait_for_text(state)
    terminal.hang_up()
    terminal.process.wait(60)
    wait_until(lambda: has_exited(read_events("start")[0]["pid"]))
    stored, _ = directory.read_checkpoint()
    assert stored.stopped == "hang-up"
    assert (stored.rounds > 0) == (state == "running")


def has_exited(pid):
    ps_result = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    )
    return ps_result.stdout.strip()[:1] in ("", "Z")


def test_a_killed_solver_is_reported_and_resumes_in_the_dashboard(
    start_cli_in_terminal, run_options, read_events
):
    terminal = start_cli_in_terminal("watch", *run_options)
    terminal.wait_for_text("running")
    os.kill(read_events("start")[0]["pid"], signal.SIGKILL)
    terminal.wait_for_text("finished")
    terminal.send(CTRL_C)
    terminal.wait_for_text("The solver died")
    assert terminal.wait_for_exit() == 1

    resumed = start_cli_in_terminal("resume", "--watch", "--rounds", 5)
    resumed.wait_for_text("finished")
    resumed.send(b"q")
    resumed.wait_for_text("all rounds are done")


def test_a_piped_puzzle_leaves_the_keys_working(start_cli_in_terminal, run_options):
    with next(PUZZLES.glob("4x4.*")).open() as puzzle:
        terminal = start_cli_in_terminal("watch", "-", *run_options, stdin=puzzle)
    terminal.wait_for_text("finished")
    terminal.send(b"q")
    terminal.wait_for_text("24/24, from")


def test_the_list_of_runs_fits_80_columns(start_cli_in_terminal, cli_main):
    result = cli_main.json("run", "--method", "climb")[-1]
    terminal = start_cli_in_terminal("runs")
    assert terminal.wait_for_exit() == 0
    row = terminal.get_text().splitlines()[1].split()
    assert (row[0], row[-1]) == (Path(result["run_dir"]).name, f"{result['score']}/480")
    assert "search" in cli_main("runs").stdout.splitlines()[0]
