import json
import os
import random
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

import e2tui
from e2tui.puzzle.model import count_matched_seams
from e2tui.runtime.client import connect_to_run
from e2tui.runtime.snapshot import Save
from e2tui.storage.run_index import list_runs
from e2tui.storage.run_writer import recover_best


def read_event(process, event):
    return next(line for line in map(json.loads, process.stdout) if line["event"] == event)


def test_json_result_matches_the_python_api(cli, run_options, directory):
    *lines, result = cli.json("run", *run_options, "--rounds", 20, "--clues", 5)
    expected = e2tui.solve(method="temper", seed=1, rounds=20, clues=5)
    assert (result["edges"], result["url"]) == (expected.edges, expected.url)
    assert count_matched_seams(np.array(result["edges"]), result["width"]) == result["score"]
    assert (result["max_score"], result["height"], result["seed"]) == (480, 16, 1)
    assert (result["stopped"], result["run_dir"]) == ("rounds", str(directory.path))
    scores = [line["score"] for line in lines if line["event"] == "improvement"]
    assert scores[-1] == result["score"]


@pytest.mark.parametrize("method", ["temper", "anneal", "restart"])
def test_resume_gives_the_same_board_as_an_uninterrupted_run(cli, cli_main, method):
    options = {"method": method, "seed": 1, "threads": 1}
    if method == "anneal":
        options["alpha"] = 0.9  # Otherwise the schedule depends on --rounds.
    cli_main.json("run", *(f"--{name}={value}" for name, value in options.items()), "--rounds", 5)
    resumed = cli.json("resume", "--rounds", 10)[-1]
    expected = e2tui.solve(**options, rounds=15, save=False)
    assert (resumed["rounds"], tuple(resumed["board"])) == (15, expected.board)


def test_a_log_gets_plain_periodic_lines_and_the_board(cli, run_options):
    completed = cli("run", *run_options, "--seconds", 1.3, "--ascii")
    assert (completed.returncode, completed.stderr) == (0, "")
    assert completed.stdout.isascii() and "\x1b" not in completed.stdout
    for expected in ("seed 1", "moves/s", "time is up", "https://e2.bucas.name"):
        assert expected in completed.stdout


@pytest.mark.parametrize(
    ("signal_number", "reason"),
    [(signal.SIGINT, "interrupted"), (signal.SIGTERM, "terminated"), (signal.SIGHUP, "hang-up")],
)
def test_a_signal_ends_with_the_result_and_a_checkpoint(
    cli, run_options, directory, signal_number, reason
):
    process = cli.start("run", *run_options, "--json", preexec_fn=reset_sighup_handler)
    read_event(process, "improvement")
    process.send_signal(signal_number)
    result = read_event(process, "result")
    stored, _ = directory.read_checkpoint()
    assert (process.wait(), result["stopped"]) == (0, reason)
    assert (stored.stopped, stored.rounds, stored.score) == (
        reason,
        result["rounds"],
        result["score"],
    )


def reset_sighup_handler():
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


def test_nohup_is_honoured_and_a_closed_pipe_saves_the_run(cli, run_options, directory):
    process = cli.start("run", *run_options, "--json", prefix=["nohup"])
    read_event(process, "improvement")
    process.send_signal(signal.SIGHUP)
    process.stdout.close()
    process.wait()
    assert process.stderr.read() == ""
    assert directory.read_checkpoint()[0].stopped == "output closed"


def test_ctrl_c_does_not_wait_for_the_compiler(cli, run_options, directory, tmp_path, wait_until):
    empty_cache_environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    process = cli.start("run", *run_options, "--json", env=empty_cache_environment)
    wait_until(directory.contains_run)
    connect_to_run(directory).close()  # It answers once its signal handlers are installed.
    process.send_signal(signal.SIGINT)
    result = read_event(process, "result")
    assert (process.wait(), result["rounds"], len(result["edges"])) == (0, 0, 256)
    assert not list(tmp_path.glob("cache/**/*.nbc"))


def test_sigkill_at_random_times_loses_no_reported_board(
    cli, run_options, directory, read_events, wait_until
):
    rng = random.Random(1)
    reported_score = 0
    for attempt in range(5):
        process = cli.start(*(("resume",) if attempt else ("run", *run_options)), "--json")
        wait_until(lambda pid=process.pid: pid in [event["pid"] for event in read_events("start")])
        viewer = connect_to_run(directory)
        # The first process is killed while it loads, and the others while they search and save.
        wait_until(lambda viewer=viewer, first=not attempt: first or viewer.get_snapshot().status)
        for _ in range(rng.randrange(20)):
            viewer.send(Save())
            time.sleep(rng.uniform(0, 0.02))
        process.kill()
        lines = [json.loads(line) for line in process.stdout]
        reported_score = max([reported_score, *(line.get("score", 0) for line in lines)])
        process.wait()
        assert recover_best(directory, directory.read_checkpoint()[0]).score >= reported_score
        assert list_runs()[0].state == "killed"
    assert e2tui.resume(rounds=1).score >= reported_score > 0


def test_full_disk_is_reported_and_the_board_is_still_printed(cli, tmp_path):
    mount = f"mount -t tmpfs -o size=8k full {tmp_path}"
    namespace_command = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if not shutil.which("unshare") or subprocess.run([*namespace_command, mount]).returncode:
        pytest.skip("needs unprivileged mount namespaces")
    options = ("--method", "temper", "--rounds", 5, "--threads", 1, "--out", tmp_path / "run")
    completed = cli(
        "run", *options, "--json", prefix=[*namespace_command, f'{mount} && exec "$@"', "-"]
    )
    result = json.loads(completed.stdout.splitlines()[-1])
    assert completed.stderr.count("No space left on device") == 1
    assert (completed.returncode, result["saved"], len(result["edges"])) == (0, False, 256)


def test_a_detached_run_is_listed_and_stopped(cli, run_options, directory, read_events, wait_until):
    (started,) = cli.json("run", *run_options, "--detach")
    assert os.getsid(started["pid"]) != os.getsid(0)
    wait_until(lambda: read_events("improvement"))
    row = cli("runs").stdout.splitlines()[1]
    assert row.split()[:6] == ["trial", "running", "official", "starter", "only", "temper"]
    rejected = cli("resume", "trial", "--detach")
    assert (rejected.returncode, rejected.stderr.count("\n")) == (2, 1)
    (result,) = cli.json("stop")
    (listed,) = cli.json("runs")
    assert result["stopped"] == "stopped"
    assert (listed["state"], listed["score"]) == ("finished", result["score"])
    assert "not running" in cli("stop", "trial").stderr


def test_a_run_that_cannot_be_saved_is_not_detached(cli, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("E2TUI_RUNS", str(tmp_path / "file" / "runs"))
    completed = cli("run", "--detach", "--method", "temper")
    assert completed.returncode == 2
    assert "--detach needs a writable run directory" in completed.stderr
