"""Shared fixtures: an isolated runs directory, and real `e2tui` processes."""

import threading
import time
from contextlib import ExitStack

import pytest
from command_line import TIMEOUT_SECONDS, InProcessCli, SubprocessCli
from precompilation import compile_bytecode, compile_kernels
from pseudo_terminal import PseudoTerminal

import e2tui
from e2tui.cli.startup import optimise_startup
from e2tui.runtime.requests import NewRunRequest, open_run
from e2tui.search.registry import Settings


def pytest_configure(config):
    optimise_startup()
    compile_bytecode()
    if config.getoption("numprocesses"):  # The workers of `-n` have not started yet.
        compile_kernels()


@pytest.fixture(autouse=True)
def runs_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("runs")
    monkeypatch.setenv("E2TUI_RUNS", str(directory))
    return directory


@pytest.fixture
def cli():
    with ExitStack() as cleanup:
        yield SubprocessCli(cleanup)


@pytest.fixture
def cli_main(capfd):
    return InProcessCli(capfd)


@pytest.fixture
def start_in_terminal():
    """Return a function that starts a command on a `PseudoTerminal`, which ends with the test."""
    with ExitStack() as cleanup:

        def start(*command, **options):
            terminal = PseudoTerminal(command, **options)
            cleanup.callback(terminal.close)
            return terminal

        yield start


@pytest.fixture
def wait_until():
    """Return a function that polls a condition and returns its first true value."""

    def poll(condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition timed out"
            time.sleep(0.01)
        return value

    return poll


@pytest.fixture
def run_tempering():
    """Return a function that runs a short, deterministic search, too short to solve its puzzle."""

    def solve(**options):
        defaults = {
            "method": "temper",
            "rungs": 4,
            "moves": 50,
            "rounds": 20,
            "seed": 1,
            "threads": 1,
        }
        return e2tui.solve("10x10", **defaults | options)

    return solve


@pytest.fixture
def short_lookahead(monkeypatch):
    """Look ahead over two seams only, since larger tables would dominate many tiny passes."""
    monkeypatch.setattr("e2tui.search.beam.evaluation.ENTRIES_PER_PLACEMENT", {2: 16})


@pytest.fixture
def run_request():
    settings = Settings(method="temper", rungs=4)
    return NewRunRequest(puzzle=e2tui.load_puzzle("official"), settings=settings, seed=1, threads=1)


@pytest.fixture
def start_live_run(wait_until):
    """Return a function that starts a run on a thread and waits for its first checkpoint."""
    with ExitStack() as cleanup:

        def start(*arguments, **options):
            run = open_run(*arguments, **options)
            thread = threading.Thread(target=run.run_until_stopped)
            thread.start()
            cleanup.callback(thread.join)
            cleanup.callback(run.stop, "stopped")
            wait_until(run.directory.contains_run)
            return run

        yield start
