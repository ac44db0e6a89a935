import json
import os
import signal

import pytest

from e2tui.storage.run_directory import RunDirectory


@pytest.fixture
def start_cli_in_terminal(cli, start_in_terminal):
    return lambda *arguments, **options: start_in_terminal(*cli.COMMAND, *arguments, **options)


@pytest.fixture
def directory(tmp_path):
    return RunDirectory(tmp_path / "trial")


@pytest.fixture
def run_options(directory, read_events):
    """Yield the options of a run without limits, and kill its solver after the test."""
    yield ("--method", "temper", "--threads", 1, "--seed", 1, "--out", directory.path)
    if directory.is_live():
        os.kill(read_events("start")[-1]["pid"], signal.SIGKILL)


@pytest.fixture
def read_events(directory):
    def read(name):
        path = directory.events_path
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [event for event in map(json.loads, lines) if event["event"] == name]

    return read
