from concurrent.futures import Future

import msgspec
import pytest

from e2tui.batch.directory import BatchDirectory
from e2tui.batch.plan import expand_jobs
from e2tui.batch.runner import BatchRunner, JobFailure
from e2tui.errors import UserError


class FaultyPool:
    """A pool with one worker, in this thread, that injects `fault` on seed 7."""

    def __init__(self, fault):
        self.fault, self.bundles = fault, []

    def get_workers(self):
        return {"worker": 1}

    def submit(self, worker, task, message):
        seeds = [request["seed"] for request in msgspec.msgpack.decode(message)]
        self.bundles.append(seeds)
        results, future = msgspec.msgpack.decode(task(message)), Future()
        for seed, result in zip(seeds, results, strict=True):
            result["improvements"][-1]["score"] = 999
            if seed == 7 and self.fault == "is placed twice":
                result["board"][5] = result["board"][6]
        if 7 in seeds and self.fault == "MemoryError":
            future.set_exception(MemoryError())
        else:
            future.set_result(msgspec.msgpack.encode(results))
        return future


@pytest.mark.parametrize("fault", ["MemoryError", "is placed twice"])
def test_a_bad_job_fails_alone_even_in_a_bundle(tmp_path, monkeypatch, fault):
    monkeypatch.setattr("e2tui.batch.runner.BUNDLE_SECONDS", 3600)
    jobs = expand_jobs([{"puzzle": "4x4", "method": "anneal", "rounds": 1, "moves": 1, "seeds": 9}])
    pool, directory = FaultyPool(fault), BatchDirectory(tmp_path)
    with directory.open_for_writing():
        (failure,) = (
            r
            for r in BatchRunner(jobs, pool, directory).iterate_results()
            if isinstance(r, JobFailure)
        )
    assert pool.bundles[:2] == [[1], [2, 3, 4, 5, 6, 7, 8, 9]]
    assert (failure.job.seed, fault in failure.cause) == (7, True)
    assert [record.seed for record in directory.read_records()] == [1, 2, 3, 4, 5, 6, 8, 9]
    assert max(record.score for record in directory.read_records()) <= 24


@pytest.mark.parametrize("foreign_results", ['{"loss": 0.1}\n{"loss": 0.2}', ""])
def test_another_tools_results_are_not_modified(tmp_path, foreign_results):
    files = {"results.jsonl": foreign_results, "results.csv": "loss\n0.1\n", "failures.log": "mine"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with (
        pytest.raises(UserError, match="is not a batch's"),
        BatchDirectory(tmp_path).open_for_writing(),
    ):
        pass
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_batch_is_recognised_before_its_first_result_and_without_its_lock(tmp_path):
    directory = BatchDirectory(tmp_path)
    with directory.open_for_writing():
        pass
    jobs = expand_jobs([{"puzzle": "4x4", "method": "anneal", "rounds": 1, "moves": 1, "seeds": 1}])
    with directory.open_for_writing():
        list(BatchRunner(jobs, FaultyPool(None), directory).iterate_results())
    directory.lock_path.unlink()
    with directory.open_for_writing() as existing:
        assert [record.seed for record in existing] == [1]
