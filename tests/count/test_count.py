"""The count command: its totals across threads, limits, stops and damaged files."""

import json
import signal
from concurrent.futures import BrokenExecutor, Future
from contextlib import closing
from functools import cache

import pytest

from e2tui.count import directory as count_directory
from e2tui.count import runner as count_runner
from e2tui.count.directory import CountDirectory
from e2tui.count.runner import CountRunner
from e2tui.count.tasks import ThreadWorkerPool
from e2tui.errors import UserError
from e2tui.io.loading import load_puzzle
from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.exact import counting

PUZZLE = generate_puzzle(5, 4, 2, 3, seed=3)[0]


@cache
def count_expected_solutions():
    return counting.count_solutions(PUZZLE).solutions


class UnreliablePool(ThreadWorkerPool):
    """Runs every task twice, and loses every third reply."""

    task_count = 0

    def submit(self, worker, task, message):
        self.task_count += 1
        task(message)
        if self.task_count % 3:
            return super().submit(worker, task, message)
        future = Future()
        future.set_exception(BrokenExecutor())
        return future


@pytest.fixture
def run_count(tmp_path, monkeypatch):
    """Return a function that counts in tiny tasks, and returns the stop reason, state and lines."""
    monkeypatch.setattr(counting, "NODES_PER_CALL", 1)
    monkeypatch.setattr(count_runner, "LOCAL_TASK_SECONDS", 0)

    def run(limit=None, pool_type=ThreadWorkerPool, puzzle=PUZZLE, on_progress=lambda runner: None):
        directory = CountDirectory(tmp_path, puzzle)
        with directory.lock(), closing(pool_type(3)) as pool:
            runner = CountRunner(puzzle, directory, limit)
            reason = runner.run(pool, None, lambda: on_progress(runner), pytest.fail)
            return reason, runner.state, directory.encode_solutions().splitlines()

    return run


def count_distinct_boards(lines):
    return len({json.loads(line)["board_edges"] for line in lines})


def test_repeated_and_lost_tasks_leave_the_count_exact(run_count):
    reason, state, lines = run_count(pool_type=UnreliablePool)
    assert reason == "complete"
    assert state.solution_count == count_distinct_boards(lines) == count_expected_solutions() > 20


def test_a_count_that_stops_after_each_poll_resumes_to_the_same_total(run_count):
    stop_count = 0
    while (result := run_count(on_progress=lambda runner: runner.stop("stopped")))[0] == "stopped":
        stop_count += 1
    assert stop_count > 2
    assert (
        result[1].solution_count == count_distinct_boards(result[2]) == count_expected_solutions()
    )


def test_a_limit_is_exact_and_tiles_after_the_checkpoint_are_dropped(run_count, tmp_path):
    for limit in (1, 2, 17):
        reason, state, lines = run_count(limit)
        assert (reason, state.solution_count, len(lines)) == ("limit", limit, limit)
        with (tmp_path / "count.tiles").open("ab") as file:
            file.write(b"torn write")
    assert count_distinct_boards(run_count()[2]) == count_expected_solutions()


def test_counting_continues_past_the_cap_on_stored_solutions(run_count, monkeypatch):
    monkeypatch.setattr(count_directory, "MAX_STORED_CELLS", 5 * PUZZLE.cell_count)
    run_count(9)
    _, state, lines = run_count()
    assert (state.solution_count, len(lines)) == (count_expected_solutions(), 5)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("count.json", lambda data: data[:50], "cannot resume"),
        ("count.json", lambda data: data.replace(b'"order":[', b'"order":[999,'), "fill order"),
        (
            "count.json",
            lambda data: data.replace(b'"pending":[', b'"pending":[[7,[0],0],'),
            "subtree",
        ),
        (
            "count.json",
            lambda data: data.replace(b'"version":1', b'"version":2'),
            "another version",
        ),
        ("count.tiles", lambda data: data[:-1], "lacks some"),
    ],
)
def test_a_damaged_directory_is_refused_and_left_alone(name, damage, message, run_count, tmp_path):
    run_count(2)
    (tmp_path / name).write_bytes(damaged := damage((tmp_path / name).read_bytes()))
    with pytest.raises(UserError, match=message):
        run_count()
    assert (tmp_path / name).read_bytes() == damaged


def test_the_directory_of_another_puzzle_is_refused(run_count):
    run_count(1)
    with pytest.raises(UserError, match="other pieces or pins"):
        run_count(puzzle=load_puzzle("4x4"))


def test_a_hopeless_count_gives_its_estimate_and_stores_nothing(cli, runs_directory):
    result = cli("count", "official")
    assert "e31 years" in result.stdout
    assert (result.returncode, list(runs_directory.iterdir())) == (0, [])


def test_a_killed_count_resumes_and_writes_its_solutions(cli, cli_main, tmp_path, wait_until):
    path, solutions, out = tmp_path / "puzzle.toml", tmp_path / "solutions.jsonl", tmp_path / "out"
    cli_main(
        "generate", "6x6", "--frame-colours", 3, "--inner-colours", 4, "--seed", 1, "--out", path
    )
    arguments = ("count", path, "--threads", 2, "--out", out, "--solutions", solutions)
    process = cli.start(*arguments)
    wait_until((out / "count.json").exists)
    process.send_signal(signal.SIGKILL)
    process.wait()
    result = cli_main.json(*arguments, "--limit", 300)[-1]
    assert (result["solutions"], result["complete"], result["stopped"]) == (300, False, "limit")
    assert result["nodes"] > 0 and result["seconds"] > 0
    assert count_distinct_boards(solutions.read_text().splitlines()) == 300
    scores = cli("score", solutions).stdout
    assert scores.count("60/60") == 300 and "unchecked" not in scores
    solutions.write_text("notes")
    assert "--force" in cli_main(*arguments).stderr
    assert solutions.read_text() == "notes"
