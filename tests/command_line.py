"""Two ways to run the `e2tui` command: in a subprocess, and in the test's own process."""

import json
import os
import subprocess
import sys
import warnings
from contextlib import chdir
from unittest.mock import patch

import pytest

from e2tui.cli.app import main

TIMEOUT_SECONDS = 120
"""This is long enough for a first kernel compilation on a loaded machine."""


class BaseCli:
    def json(self, *arguments, **options):
        """Run a command with --json, assert that it succeeds and return its parsed lines."""
        result = self(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]


class SubprocessCli(BaseCli):
    """Runs commands in subprocesses, which are killed when the test ends."""

    COMMAND = (sys.executable, "-m", "e2tui")

    def __init__(self, cleanup):
        self._cleanup = cleanup

    def start(self, *arguments, prefix=(), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [*prefix, *self.COMMAND, *map(str, arguments)]
        process = subprocess.Popen(command, text=True, **pipes | options)
        self._cleanup.enter_context(process)
        self._cleanup.callback(process.kill)
        return process

    def __call__(self, *arguments, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)


class InProcessCli(BaseCli):
    """Calls `main`, which saves a second of imports where the process is not under test."""

    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *arguments, cwd="."):
        self._capfd.readouterr()
        with (
            patch.object(sys, "argv", ["e2tui", *map(str, arguments)]),
            patch.dict(os.environ),
            chdir(cwd),
            # A subprocess would print these on standard error, but here pytest would hide them.
            warnings.catch_warnings(action="error", category=RuntimeWarning),
            warnings.catch_warnings(action="error", category=UserWarning),
            pytest.raises(SystemExit) as raised,
        ):
            main()
        exit_status = raised.value.code or 0
        return subprocess.CompletedProcess(arguments, exit_status, *self._capfd.readouterr())
