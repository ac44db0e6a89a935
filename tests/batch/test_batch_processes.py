import csv
import json
import signal

import psutil
import pytest

import e2tui
from e2tui.io.loading import load_board, load_puzzle

LONG_BATCH = "batch", "official", "--method", "anneal", "--seconds", 3600, "--workers", 1


def read_rows(directory):
    return [*csv.DictReader((directory / "results.csv").read_text().splitlines())]


def list_workers(process):
    return [*filter(is_live_worker, psutil.Process(process.pid).children())]


def is_live_worker(child):
    try:
        return "spawn_main" in str(child.cmdline())
    except psutil.NoSuchProcess:  # also raised for a zombie
        return False


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_batch_finishes_only_what_is_missing(cli, cli_main, tmp_path, wait_until):
    command = "batch", "10x10", "--method", "temper", "--method", "anneal", "--seeds", 4
    command += "--rounds", 10, "--workers", 1, "--out", tmp_path
    process = cli.start(*command, "--json")
    events = [json.loads(process.stdout.readline()) for _ in range(3)]
    (worker,) = list_workers(process)
    assert not [
        connection for p in (worker, worker.parent()) for connection in p.net_connections("inet")
    ]
    process.kill()
    wait_until(lambda: not is_alive(worker))
    before = (tmp_path / "results.jsonl").read_text()
    assert [line["event"] for line in events] == ["start", "run", "run"]

    result = cli_main(*command)
    after = (tmp_path / "results.jsonl").read_text()
    assert (result.returncode, after.count("\n"), after.startswith(before)) == (0, 8, True)
    assert "mean ± 95%" in result.stdout
    rows, puzzle = read_rows(tmp_path), load_puzzle("10x10")
    assert [(row["method"], int(row["seed"])) for row in rows] == [
        (method, seed) for method in ("temper", "anneal") for seed in (1, 2, 3, 4)
    ]
    boards = [load_board(str(tmp_path / row["board"]), puzzle) for row in rows]
    assert [*map(puzzle.compute_score, boards)] == [int(row["score"]) for row in rows]
    single_run = e2tui.solve("10x10", method="temper", seed=4, rounds=10, threads=1, save=False)
    assert boards[3] == single_run.board
    assert [line["runs"] for line in cli_main.json("report", tmp_path)] == [4, 4]


def test_a_job_that_kills_its_workers_fails_alone(cli, tmp_path, wait_until):
    process = cli.start(*LONG_BATCH, "--seconds", 0.01, "--seeds", 1, "--out", tmp_path)
    killed = []
    for _ in range(3):
        killed.extend(wait_until(lambda: set(list_workers(process)) - set(killed)))
        killed[-1].kill()
    _, errors = process.communicate()
    assert (process.returncode, len(read_rows(tmp_path))) == (1, 1)
    assert "3 workers died" in errors
    assert "official, anneal, seed 1" in (tmp_path / "failures.log").read_text()


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_batch_and_its_workers(cli, tmp_path, wait_until, signal_number):
    process = cli.start(*LONG_BATCH, "--out", tmp_path)
    (worker,) = wait_until(lambda: list_workers(process))
    process.send_signal(signal_number)
    _, errors = process.communicate()
    assert (process.returncode, is_alive(worker)) == (130, False)
    assert "5 runs to go" in errors


def test_every_repeated_option_is_swept(cli_main):
    options = "--clues", 1, "--clues", 5, "--pin", "1,0,0", "--pin", "2,0,15", "--rounds", 1
    options += "--method", "anneal", "--schedule", "linear", "--schedule", "geometric"
    lines = cli_main.json("batch", *options, "--seeds", 1, "--workers", 1)
    assert [(line["rules"], line["schedule"]) for line in lines if line["event"] == "run"] == [
        (rules, schedule) for schedule in ("linear", "geometric") for rules in ("3 pins", "7 pins")
    ]


def test_a_single_run_has_a_report(cli, tmp_path):
    run = e2tui.solve("10x10", method="temper", rounds=20, threads=1, out=tmp_path / "run")
    result = cli("report", tmp_path / "run", "--html", tmp_path / "page.html", "--ascii")
    assert result.stdout.isascii()
    assert f"Best: {run.score} by temper" in result.stdout
    assert "swaps with next" in result.stdout
    assert "swaps with next" in (tmp_path / "page.html").read_text()
