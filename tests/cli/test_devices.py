"""`--device` and `--memory` in every command, and what a run reports about its beam search."""

import csv
import json
import os
import threading
from pathlib import Path

import pytest

import e2tui
from e2tui.batch.jobs import share_memory
from e2tui.runtime.requests import ResumeRequest, open_run
from e2tui.runtime.result import create_result
from e2tui.search.memory import compute_memory_budget_mb

MISSING_GPU = "cuda:999"
BUILD_OPTIONS = ("--method", "build", "--threads", 1, "--seed", 1)


@pytest.fixture
def gpu_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("gpus")


@pytest.fixture
def gpu_environment(gpu_directory):
    paths = [str(Path(__file__).parent / "fake_gpu"), os.environ.get("PYTHONPATH")]
    python_path = os.pathsep.join(filter(None, paths))
    return os.environ | {"PYTHONPATH": python_path, "FAKE_GPU_DIRECTORY": str(gpu_directory)}


def read_files(path):
    return {each.name: each.read_bytes() for each in path.iterdir()}


def run_batch(cli, environment, path, *options):
    """Return the pairs of requested and used devices."""
    cli.json("batch", "--method", "build", "--out", path, *options, env=environment)
    with (path / "results.csv").open(newline="") as file:
        return {(row["device"], row["device_used"]) for row in csv.DictReader(file)}


def test_text_output_gives_the_device_width_and_soft_score(cli_main, directory, read_events):
    result = cli_main(
        "run", *BUILD_OPTIONS, "--width", 1234, "--rounds", 1, "--out", directory.path
    )
    assert result.stdout.splitlines()[1] == "Device cpu, 1 thread"
    assert (
        "build on 1 thread, seed 1\nBeam     effective width 1,234, soft score 4" in result.stdout
    )
    statistics = read_events("statistics")[-1]
    assert statistics["builder_width"] == 1234
    assert 0 <= statistics["soft_score"] - statistics["score"] < 3
    assert cli_main.json("report", directory.path)[0]["runs"] == 1


def test_a_stored_gpu_does_not_bind_a_resume(cli, cli_main, directory, gpu_environment):
    options = *BUILD_OPTIONS, "--device", "cuda:1", "--rounds", 1, "--out", directory.path
    start, *_, first = cli.json("run", *options, env=gpu_environment)
    assert start["device"] == first["device"] == "Fake GPU 1"
    start, *_, second = cli_main.json("resume", "--rounds", 1, "--memory", "500M")
    assert (start["settings"]["device"], start["settings"]["memory"]) == ("auto", 500)
    assert start["device"] == second["device"] == "cpu"
    assert second["effective_width"] >= first["effective_width"] > 0

    e2tui.resume(directory.path, rounds=1, device="cpu", memory=600)
    start, *_ = cli.json("resume", "--target", 400, env=gpu_environment)
    assert (start["device"], start["settings"]["memory"]) == ("cpu", 600)
    text = cli("resume", "--rounds", 1, "--device", "cuda:0", env=gpu_environment).stdout
    assert "\nDevice Fake GPU 0\n" in text
    assert "thread" not in text.replace(str(directory.path), "")


def test_a_missing_gpu_leaves_a_resumed_run_as_it_was(cli_main, directory):
    e2tui.solve(method="build", rounds=1, threads=1, out=directory.path)
    expected_files = read_files(directory.path)
    result = cli_main("resume", "--device", MISSING_GPU)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith(f"e2tui: --device {MISSING_GPU}: ")
    with pytest.raises(e2tui.UserError, match=f"--device {MISSING_GPU}: "):
        e2tui.resume(directory.path, device=MISSING_GPU)
    assert read_files(directory.path) == expected_files


def test_a_missing_gpu_opens_no_dashboard(start_cli_in_terminal, runs_directory):
    terminal = start_cli_in_terminal("watch", "--device", MISSING_GPU)
    assert terminal.wait_for_exit() == 2
    assert b"--device cuda:999: " in terminal.output
    assert b"\x1b[?1049h" not in terminal.output
    assert not any(runs_directory.iterdir())


def test_a_device_error_prints_the_best_board(cli, cli_main, gpu_environment, gpu_directory):
    process = cli.start("run", *BUILD_OPTIONS, "--device", "cuda:0", "--json", env=gpu_environment)
    while (line := json.loads(process.stdout.readline())).get("score", 0) < 400:
        pass
    (gpu_directory / "failed").touch()
    result = json.loads(process.stdout.readlines()[-1])
    assert process.wait() == 1
    assert process.stderr.read().count("the GPU failed: illegal address") == 1
    assert (result["stopped"], result["saved"]) == ("device failed", True)
    assert result["score"] >= line["score"]
    assert cli_main.json("runs")[0]["state"] == "failed"
    assert cli_main.json("resume", "--rounds", 1)[-1]["score"] >= result["score"]


def test_a_device_error_under_the_dashboard_prints_the_best_board(
    start_cli_in_terminal, gpu_environment, gpu_directory, monkeypatch
):
    for name in ("PYTHONPATH", "FAKE_GPU_DIRECTORY"):
        monkeypatch.setenv(name, gpu_environment[name])
    terminal = start_cli_in_terminal("watch", *BUILD_OPTIONS, "--device", "cuda:0")
    terminal.wait_for_text("Fake GPU 0 1.0/8 GiB")
    (gpu_directory / "failed").touch()
    terminal.wait_for_text("device failed")
    terminal.send(b"q")
    assert terminal.wait_for_exit() == 1
    assert b"e2tui: the GPU failed: illegal address" in terminal.output
    assert b"build on Fake GPU 0" in terminal.output


def test_a_resume_that_stops_while_compiling_reports_the_stored_totals():
    first = e2tui.solve(method="build", width=500, rounds=1, threads=1)
    is_released = threading.Event()

    def compile_until_released(*_):
        is_released.wait()
        raise TimeoutError

    run = open_run(ResumeRequest(run_dir=first.run_dir), compile_until_released)
    try:
        second = create_result(run.run_until_stopped(lambda _: run.stop("interrupted")))
    finally:
        is_released.set()
    assert (first.device, second.device) == ("cpu", None)
    assert (second.effective_width, second.placements) == (500, first.placements)
    assert second.soft_score == pytest.approx(first.soft_score)


def test_each_gpu_of_a_batch_belongs_to_one_process(cli, gpu_environment, tmp_path):
    options = "--seconds", 60, "--target", 400, "--seeds", 3, "--workers", 3
    device_options = "--device", "auto", "--device", "cuda:1", "--device", "cpu"
    assert run_batch(cli, gpu_environment, tmp_path, *options, *device_options) - {
        ("auto", "Fake GPU 1")
    } == {("auto", "Fake GPU 0"), ("cuda:1", "Fake GPU 1"), ("cpu", "cpu")}


def test_auto_in_a_batch_is_the_cpu_under_rounds(cli, gpu_environment, tmp_path):
    options = "--rounds", 1, "--seeds", 1
    assert run_batch(cli, gpu_environment, tmp_path, *options) == {("auto", "cpu")}


def test_auto_in_a_batch_avoids_an_unusable_gpu(cli, gpu_environment, gpu_directory, tmp_path):
    (gpu_directory / "unusable").touch()
    options = "--seconds", 60, "--target", 400, "--seeds", 1
    assert run_batch(cli, gpu_environment, tmp_path, *options) == {("auto", "cpu")}


def test_concurrent_jobs_share_the_default_memory(run_request, monkeypatch):
    monkeypatch.setattr("e2tui.system.resources.get_memory_limit_bytes", lambda: 16 * 10**9)
    assert share_memory(run_request, 8).settings.memory == compute_memory_budget_mb(None, 1) // 8
    assert share_memory(run_request, 40).settings.memory == 400
    assert share_memory(run_request, 1) == run_request
