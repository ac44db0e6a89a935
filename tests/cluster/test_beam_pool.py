"""The pool of a shared beam, with workers that run synchronously in this thread."""

import math
from concurrent.futures import BrokenExecutor, Future

import msgspec
import numpy as np
import pytest

from e2tui.cluster import beam_tasks
from e2tui.cluster.beam_tasks import BeamReply, BeamRequest, WorkerSetup
from e2tui.cluster.shared_beam import SharedBeamSearch
from e2tui.io.loading import load_puzzle
from e2tui.runtime.requests import NewRunRequest, open_run
from e2tui.search.beam.deferral import encode_paths
from e2tui.search.beam.state import DeferredStates
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings
from e2tui.system import resources

PUZZLE = load_puzzle("official")
CORRUPTIONS = {
    "board": lambda result: result.finalists.append((0,) * PUZZLE.cell_count),
    "pressure": lambda result: result.addition.log_pressures.__setitem__(40, math.nan),
    "layer count": lambda result: result.addition.log_pressures.pop(),
    "width": lambda result: setattr(result.addition, "width", 10**9),
    "score": lambda result: result.final_counts.update({481: 1}),
    "compression": lambda result: result.addition.deferred.append(DeferredStates(32, 1.0, b"x")),
    "path": lambda result: result.addition.deferred.append(
        encode_paths(np.zeros((1, 32), np.int16), 1.0)
    ),
}


class InProcessCluster:
    """The worker "faulty" passes each result to `corrupt`. It sorts first, so it gets a job."""

    def __init__(self, corrupt=None):
        self.names = ["faulty", "healthy"] if corrupt else ["healthy", "other"]
        self.corrupt, self.rejected, self.requests, self.placement_count = corrupt, {}, [], 0

    def get_workers(self):
        return dict.fromkeys(self.names, 1)

    def submit(self, worker, task, message):
        future, reply = Future(), task(message, lambda: False)
        if task is beam_tasks.serve_request:
            self.requests.append(msgspec.msgpack.decode(message, type=BeamRequest))
            decoded = msgspec.msgpack.decode(reply, type=BeamReply)
            if decoded.result and worker == "faulty":
                if self.corrupt is BrokenExecutor:
                    self.names = ["healthy"]
                    future.set_exception(BrokenExecutor())
                    return future
                self.corrupt(decoded.result)
            elif decoded.result:
                self.placement_count += decoded.result.placement_count
            reply = msgspec.msgpack.encode(decoded)
        future.set_result(reply)
        return future

    def reject_worker(self, worker, cause):
        self.rejected[worker] = cause

    def close(self):
        pass


def run_beam(cluster):
    request = NewRunRequest(
        puzzle=PUZZLE,
        settings=Settings(method="build", width=200, composition=False),
        limits=Limits(rounds=1),
        seed=1,
        save=False,
        scheduler="in this thread",
    )
    return open_run(
        request, lambda checkpoint, threads: SharedBeamSearch(cluster, checkpoint, threads, print)
    ).run_until_stopped()


@pytest.mark.parametrize("name", CORRUPTIONS)
def test_an_invalid_result_rejects_its_worker_and_the_job_is_repeated(name):
    cluster = InProcessCluster(CORRUPTIONS[name])
    totals = run_beam(cluster).totals
    assert [*cluster.rejected] == ["faulty"]
    assert (totals.effective_width, totals.placements) == (200, cluster.placement_count)


def test_a_lost_job_is_repeated_and_counts_once():
    cluster = InProcessCluster(BrokenExecutor)
    totals = run_beam(cluster).totals
    assert not cluster.rejected
    assert (totals.effective_width, totals.placements) == (200, cluster.placement_count)


def test_workers_on_one_host_get_distinct_gpu_ranks_and_are_released():
    cluster = InProcessCluster()
    run_beam(cluster)
    assert [request.setup.gpu_rank for request in cluster.requests[:2]] == [0, 1]
    assert cluster.requests[-1].setup.host_worker_count == 2
    assert cluster.requests[-1].setup.run_id not in beam_tasks._sessions


def test_an_idle_session_is_freed(monkeypatch, wait_until):
    monkeypatch.setattr(beam_tasks, "IDLE_TIMEOUT_SECONDS", 0.01)
    setup = WorkerSetup(run_id="idle", puzzle=PUZZLE, device="cpu", requested_mb=None)
    assert beam_tasks.serve_request(msgspec.msgpack.encode(BeamRequest(setup)), lambda: False)
    wait_until(lambda: "idle" not in beam_tasks._sessions)


@pytest.mark.parametrize(("requested_mb", "expected_mb"), [(None, 2000), (500, 500), (9000, 3000)])
def test_workers_divide_their_hosts_memory(monkeypatch, requested_mb, expected_mb):
    monkeypatch.setattr(resources, "get_memory_limit_bytes", lambda: 16_000_000_000)
    setup = WorkerSetup(
        run_id="", puzzle=PUZZLE, device="cpu", requested_mb=requested_mb, host_worker_count=4
    )
    assert beam_tasks.compute_worker_memory_mb(setup) == expected_mb
