"""Unusual input, locales, signals and job control: real commands on a real pseudo-terminal."""

import os
import shlex
import signal

import pytest

CTRL_Z = b"\x1a"
KEYPAD_PLUS, KEYPAD_MINUS = b"\x1b[57413;129;43u", b"\x1b[57412;129;45u"
IGNORED_INPUT = (
    b"\xe9",  # Latin-1
    b"\xff\xfe\x80",
    "é拼".encode(),
    b"\x1b[MC\x90\x25",  # X10 mouse reports
    b"\x1b[Maqq",
    b"\x1b[Ma\xc3\xa9",
    b"\x1b[Maq\xc8",
)


@pytest.fixture
def read_commands(read_events):
    return lambda: [event["command"] for event in read_events("command")]


@pytest.fixture
def suspended_shell(start_in_terminal, cli, run_options, read_commands):
    """A shell whose job, a dashboard under a wrapper process, was suspended with Ctrl-Z."""
    shell = start_in_terminal("bash", "--norc", "-i", variables={"HISTFILE": os.devnull})
    command = shlex.join(["sh", "-c", '"$@"; exit', "sh", *cli.COMMAND, *map(str, run_options)])
    shell.send(f"{command}\n".encode())
    shell.wait_for_text("● running")
    shell.send(CTRL_Z)
    shell.wait_for_text("Stopped")
    shell.wait_until(lambda: read_commands() == ["TogglePause"])
    return shell


@pytest.mark.parametrize("attached", [False, True])
def test_invalid_bytes_are_ignored_and_the_keypad_sends_commands(
    start_cli_in_terminal, run_options, directory, read_events, cli, attached
):
    if attached:
        assert cli("run", *run_options, "--detach").returncode == 0
    arguments = ("attach", directory.path) if attached else run_options
    terminal = start_cli_in_terminal(*arguments)
    terminal.wait_for_text("● running")
    terminal.send(b"".join(data + b"+" for data in IGNORED_INPUT) + KEYPAD_PLUS + KEYPAD_MINUS)
    terminal.send(b" ")
    terminal.wait_for_text("paused")
    *heating, cooling, pause = read_events("command")
    assert [event["factor"] for event in heating] == [1.05] * (len(IGNORED_INPUT) + 1)
    assert (cooling["factor"], pause["command"]) == (pytest.approx(1 / 1.05), "TogglePause")
    terminal.send(b"q")
    assert terminal.wait_for_exit() == 0


def test_lab_ignores_invalid_bytes_and_accepts_the_keypad(start_cli_in_terminal):
    terminal = start_cli_in_terminal("lab")
    terminal.wait_for_text("speed ×1")
    terminal.send(b"".join(IGNORED_INPUT) + KEYPAD_PLUS)
    terminal.wait_for_text("speed ×2")
    terminal.send(KEYPAD_MINUS + b"\x1b[57402;129;51u")  # Keypad 3
    terminal.wait_for_text("cooling")
    terminal.wait_for_text("speed ×1")
    terminal.send(b"\x1b[57409;129;46u")  # Keypad full stop
    terminal.wait_for_text("space play")
    terminal.send(b"\x1b[99999999u")  # Not a code point. The rest of that read is discarded.
    terminal.wait_until(lambda: terminal.send(b"q") or terminal.process.poll() is not None)
    assert terminal.process.returncode == 0


def test_ctrl_z_pauses_the_search_and_fg_restores_the_dashboard(suspended_shell, read_commands):
    suspended_shell.screen.reset()
    suspended_shell.send(b"fg\n")
    suspended_shell.wait_for_text("best so far")
    suspended_shell.wait_until(lambda: read_commands() == ["TogglePause"] * 2)
    suspended_shell.send(b"q")
    suspended_shell.wait_for_text("quit, after")


def test_bg_continues_the_search_without_drawing(suspended_shell, read_commands):
    suspended_shell.screen.reset()
    suspended_shell.send(b"bg\n")
    suspended_shell.wait_until(lambda: read_commands() == ["TogglePause"] * 2)
    suspended_shell.send(b"echo $((6 * 7))th\n")
    suspended_shell.wait_for_text("42th")
    assert "best so far" not in suspended_shell.get_text()
    suspended_shell.send(b"fg\n")
    suspended_shell.wait_for_text("best so far")


def test_killing_a_suspended_job_terminates_the_run(suspended_shell, read_events):
    suspended_shell.send(b"kill %1\n")
    suspended_shell.wait_until(lambda: read_events("stop"))
    assert [event["stopped"] for event in read_events("stop")] == ["terminated"]


def test_ctrl_z_without_a_shell_and_a_stray_sigcont_change_nothing(start_cli_in_terminal):
    terminal = start_cli_in_terminal("lab")
    terminal.wait_for_text("three peaks")
    terminal.process.send_signal(signal.SIGCONT)
    terminal.screen.reset()
    terminal.send(CTRL_Z)
    terminal.wait_for_text("e2tui lab")
    terminal.send(b"q")
    assert terminal.wait_for_exit() == 0
    assert terminal.is_echoing()


@pytest.mark.parametrize("stalled", [False, True])
def test_sigterm_is_recorded_as_terminated(
    start_cli_in_terminal, run_options, read_events, stalled
):
    terminal = start_cli_in_terminal(*run_options)
    terminal.wait_for_text("● running")
    if stalled:
        terminal.stall_output()
    terminal.process.terminate()
    terminal.wait_for_exit()
    terminal.wait_until(lambda: read_events("stop"))
    assert [event["stopped"] for event in read_events("stop")] == ["terminated"]


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["lab"], "quit"),
        (["lab", "--table", "--seeds", "10"], "ladder decoupled"),
        (["watch", "4x4"], "finished"),
        (["run", "4x4"], "Saved"),
    ],
)
def test_the_character_set_follows_the_locale(start_cli_in_terminal, locale, arguments, text):
    terminal = start_cli_in_terminal(*arguments, variables={"LC_ALL": locale})
    terminal.wait_for_text(text)
    assert terminal.output.isascii() == (locale == "C")
