"""The next owner of a directory removes the temporary files of a killed one."""

import subprocess
import sys

import pytest

from e2tui.storage.run_directory import RunDirectory
from e2tui.system.atomic_write import stage_output_file

KILLED_WRITER = """
import os, pathlib, sys
from e2tui.system.atomic_write import write_atomically

os.replace = lambda *_, **__: os.kill(os.getpid(), 9)
write_atomically(pathlib.Path(sys.argv[1], "file"), b"data")
"""
BATCH = "batch", "4x4", "--method", "climb", "--rounds", 1, "--seeds", 1, "--workers", 1


@pytest.mark.parametrize(
    ("first_command", "next_command", "subdirectories"),
    [
        (("run", "8x8", "--method", "temper", "--rounds", 1), ("resume", "--rounds", 1), ["."]),
        (("count", "4x4"), None, ["."]),
        (BATCH, None, [".", "boards", "kept"]),
    ],
    ids=["run", "count", "batch"],
)
def test_temporary_files_are_removed(
    cli_main, tmp_path, first_command, next_command, subdirectories
):
    first_command = *first_command, "--out", tmp_path
    cli_main.json(*first_command)
    for name in subdirectories:
        (tmp_path / name).mkdir(exist_ok=True)
        subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / name])
    assert len(list(tmp_path.rglob(".*"))) == len(subdirectories)
    cli_main.json(*next_command or first_command)
    assert list(tmp_path.rglob(".*")) == []


def test_locking_keeps_an_output_file_that_is_being_written(tmp_path):
    directory = RunDirectory(tmp_path)
    with stage_output_file(tmp_path / "output.txt", b"data"):
        directory.lock()
        directory.unlock()
    assert (tmp_path / "output.txt").read_bytes() == b"data"
