"""The dashboard as a real process on a real pseudo-terminal."""

import re
import signal
import sys
from pathlib import Path

import pytest

DASHBOARD_SCRIPT = """
import sys
from fake_run import FakeRun
from e2tui.tui.app import show_dashboard

class LiveRun(FakeRun):
    def get_snapshot(self):
        return self.advance().snapshot

run = LiveRun() if "live" in sys.argv else FakeRun().advance()
print(show_dashboard(run, read_only=False, attached=False, ascii_only="ascii" in sys.argv).name)
"""


@pytest.fixture
def start_dashboard(start_in_terminal):
    def start(*arguments, **options):
        command = (sys.executable, "-c", DASHBOARD_SCRIPT, *arguments)
        return start_in_terminal(*command, size=(120, 40), cwd=Path(__file__).parent, **options)

    return start


@pytest.mark.parametrize("controlling", [True, False], ids=["with SIGHUP", "without"])
def test_a_hang_up_ends_the_dashboard(start_dashboard, controlling):
    terminal = start_dashboard("live", is_controlling=controlling)
    terminal.read_until(b"quit")
    terminal.hang_up()
    assert terminal.wait_for_exit() in (0, 128 + signal.SIGHUP)


@pytest.mark.parametrize(
    ("signal_number", "exit_reason"), [(signal.SIGTERM, b"TERMINATED"), (signal.SIGINT, b"QUIT")]
)
def test_a_signal_restores_the_terminal(start_dashboard, signal_number, exit_reason):
    terminal = start_dashboard()
    terminal.read_until(b"quit")
    terminal.process.send_signal(signal_number)
    assert b"\x1b[?1049l" in terminal.read_until(exit_reason)
    assert terminal.wait_for_exit() == 0


def test_signal_ends_a_dashboard_whose_terminal_has_stalled(start_dashboard):
    terminal = start_dashboard("live", variables={"COLORTERM": "truecolor"})
    terminal.read_until(b"e2tui")
    terminal.stall_output()
    terminal.process.terminate()
    assert terminal.wait_for_exit() == 128 + signal.SIGTERM


@pytest.mark.parametrize(
    ("environment", "used", "unused"),
    [
        ({"COLORTERM": "truecolor"}, rb"38;2;", None),
        ({}, rb"38;5;", rb"[34]8;2;\d+;\d+;\d+"),
        ({"TERM": "xterm"}, rb"[\[;]9\dm", rb"[34]8;[25];"),
        ({"NO_COLOR": "1"}, rb"\[1;7m", rb"[\[;](3[0-8]|4[0-8]|9\d|10\d)(;[\d;]*)?m"),
    ],
    ids=["true", "256", "16", "none"],
)
def test_only_the_colours_that_the_terminal_has_are_sent(
    start_dashboard, environment, used, unused
):
    output = start_dashboard(variables=environment).read_until(b"quit")
    assert re.search(used, output)
    assert unused is None or not re.search(unused, output)


def test_a_key_repaints_only_what_it_changes_and_ascii_mode_sends_only_ascii(start_dashboard):
    terminal = start_dashboard("ascii")
    initial_output = terminal.read_until(b"quit")
    for rung in (2, 3, 4):  # The first keys may arrive while the whole screen is still being sent.
        terminal.send(b"k")
        update_output = terminal.read_until(b"> %d" % rung)
    terminal.send(b"q")
    update_output += terminal.read_until(b"QUIT")
    assert (initial_output + update_output).isascii()
    assert b"best so far" not in update_output
