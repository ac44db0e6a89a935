"""Time that a worker spends suspended counts against neither a batch job nor an island's epoch."""

import os
import signal
import subprocess
import sys
import time

import pytest

SCRIPT = """
import os, signal
import msgspec
from e2tui.batch.jobs import run_bundle
from e2tui.cluster.epochs import EpochRequest, run_epoch
from e2tui.io.loading import load_puzzle
from e2tui.runtime.requests import NewRunRequest
from e2tui.search.engine import Search
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings
from e2tui.search.state import NO_STATE

advance, slice_count = Search.advance, 0

def suspend_in_first_slice(*arguments):
    global slice_count
    slice_count += 1
    if slice_count == 1:
        os.kill(os.getpid(), signal.SIGSTOP)
    return advance(*arguments)

Search.advance = suspend_in_first_slice
puzzle = load_puzzle("official")
common = dict(puzzle=puzzle, settings=Settings(method="temper", moves=5), seed=1, threads=1)
{task}
print(slice_count)
"""
BATCH_JOB = """
request = NewRunRequest(**common, limits=Limits(seconds=1), save=False)
run_bundle(msgspec.msgpack.encode([request]))
"""
ISLAND_EPOCH = """
for previous_id, epoch_id, seconds in [(None, "compile", 0), ("compile", "search", 1)]:
    epoch = EpochRequest(
        **common, previous_id=previous_id, epoch_id=epoch_id, start=None, state=NO_STATE,
        migrant=None, commands=[], seconds=seconds, seconds_left=seconds, rounds_left=None,
    )
    run_epoch(msgspec.json.encode(epoch), lambda: False)
"""


@pytest.mark.parametrize("task", [BATCH_JOB, ISLAND_EPOCH], ids=["job", "epoch"])
def test_a_one_second_search_continues_after_a_longer_suspension(task):
    command = [sys.executable, "-c", SCRIPT.format(task=task)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as worker:
        assert os.WIFSTOPPED(os.waitpid(worker.pid, os.WUNTRACED)[1])
        time.sleep(1.5)
        worker.send_signal(signal.SIGCONT)
        assert int(worker.stdout.read()) > 1
