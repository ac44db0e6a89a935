"""The coordinator of islands, with workers that run synchronously in this thread."""

import json
from concurrent.futures import Future

from e2tui.cluster import epochs
from e2tui.cluster.islands import IslandSearch
from e2tui.io.loading import load_puzzle
from e2tui.runtime.requests import NewRunRequest, open_run
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings

PUZZLE = load_puzzle("10x10")


class InProcessCluster:
    def __init__(self, *names, skip_cache=False):
        self.names, self.skip_cache, self.rejected, self.sources = [*names], skip_cache, {}, []

    def get_workers(self):
        return dict.fromkeys(self.names, 1)

    def submit(self, worker, task, message):
        epoch = json.loads(message)
        # One round per epoch, so that the result does not depend on the clock.
        epoch["rounds_left"] = min(epoch["rounds_left"], 1)
        if self.skip_cache:
            epoch["previous_id"] = None
        result, future = json.loads(task(json.dumps(epoch), lambda: False)), Future()
        self.sources.append(result["best"]["source"])
        if worker == "wrong score":
            result["best"]["score"] = PUZZLE.max_score
        if worker == "illegal board":
            result["best"]["board"][11] = result["best"]["board"][12]
        future.set_result(json.dumps(result).encode())
        return future

    def reject_worker(self, worker, cause):
        self.rejected[worker] = cause

    def close(self):
        pass


def run_islands(cluster, rounds, keep=None):
    settings = Settings(method="temper", moves=200, keep=keep)
    request = NewRunRequest(
        puzzle=PUZZLE,
        settings=settings,
        limits=Limits(rounds=rounds),
        seed=1,
        save=False,
        scheduler="in this thread",
    )
    return open_run(
        request, lambda checkpoint, _: IslandSearch(cluster, checkpoint, print)
    ).run_until_stopped()


def test_returned_boards_are_validated_and_rescored():
    cluster = InProcessCluster("wrong score", "illegal board")
    last = run_islands(cluster, rounds=3)
    assert (last.stopped, last.improvements[-1].score) == (
        "rounds",
        PUZZLE.compute_score(last.best),
    )
    assert [*cluster.rejected] == ["illegal board"]


def test_the_boards_of_all_islands_are_kept():
    one = run_islands(InProcessCluster("one"), rounds=3, keep=0)
    assert 3 < one.kept_count < run_islands(InProcessCluster("one", "two"), 3, keep=0).kept_count


def test_the_best_board_migrates_and_any_worker_can_continue_an_island():
    cluster = InProcessCluster("one", "two")
    last = run_islands(cluster, rounds=12)
    assert epochs.MIGRANT_SOURCE in cluster.sources
    assert run_islands(InProcessCluster("one", "two", skip_cache=True), rounds=12).best == last.best
