import json
import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest

import e2tui
from e2tui.runtime.client import connect_to_run
from e2tui.search.commands import ScaleTemperatures
from e2tui.storage.run_directory import RunDirectory

pytest.importorskip("distributed")

BATCH = (
    "batch",
    "official",
    "--method",
    "temper",
    "--method",
    "anneal",
    "--rounds",
    25,
    "--seeds",
    3,
)


def read_boards(directory):
    return {path.name: json.loads(path.read_text())["board"] for path in directory.glob("boards/*")}


def read_until(process, predicate):
    line = next(filter(predicate, map(json.loads, process.stdout)), None)
    assert line is not None, process.stderr.read()
    return line


def test_a_batch_survives_a_worker_failure_and_matches_a_local_one(
    cli, cli_main, start_cluster, wait_until, tmp_path
):
    cluster = start_cluster()
    first_worker = cluster.add_worker()
    batch = cli.start(
        *BATCH, "--scheduler", cluster.address, "--out", tmp_path / "remote", "--json"
    )
    # The only worker has its second job before the first is reported.
    read_until(batch, lambda line: line["event"] == "run")
    first_worker.kill()
    cluster.add_worker()
    assert read_until(batch, lambda line: line["event"] == "batch")["runs"] == 6
    assert batch.wait() == 0
    assert " left" in batch.stderr.read()
    cli_main.json(*BATCH, "--workers", 1, "--out", tmp_path / "local")
    assert read_boards(tmp_path / "remote") == read_boards(tmp_path / "local")
    assert len(read_boards(tmp_path / "remote")) == 6


def test_islands_apply_commands_and_survive_worker_failures(
    cli, start_cluster, wait_until, tmp_path
):
    cluster, directory = start_cluster(), RunDirectory(tmp_path / "run")
    first = cluster.add_worker()
    options = "--method", "temper", "--temperatures", "0.2,0.3", "--out", directory.path, "--json"
    run = cli.start("run", "official", "--scheduler", cluster.address, *options)
    wait_until(lambda: directory.contains_run() and directory.is_live())
    viewer = connect_to_run(directory, read_only=False)

    def get_coldest_temperature():
        status = viewer.get_snapshot().status
        return status and status.chains[0].temperature

    assert wait_until(get_coldest_temperature) == 0.2
    viewer.send(ScaleTemperatures(0.5))
    wait_until(lambda: get_coldest_temperature() == 0.1)
    cluster.add_worker()
    wait_until(lambda: any("takes island 2" in notice for notice in viewer.get_snapshot().notices))
    first.kill()
    wait_until(lambda: any(" left" in notice for notice in viewer.get_snapshot().notices))
    rounds = viewer.get_snapshot().rounds
    wait_until(lambda: viewer.get_snapshot().rounds > rounds + 20)
    assert get_coldest_temperature() == 0.1
    reported_score = viewer.get_snapshot().improvements[-1].score

    run.kill()
    run.wait()
    assert "--scheduler" in cli("resume", directory.path, "--rounds", 1).stderr
    before = directory.read_checkpoint()[0].rounds
    last = cli.json("resume", directory.path, "--rounds", 5, "--scheduler", cluster.address)[-1]
    assert (last["stopped"], last["rounds"]) == ("rounds", before + 5)
    assert last["score"] >= reported_score

    run = cli.start("resume", directory.path, "--scheduler", cluster.address, "--json")
    read_until(run, lambda line: line["event"] == "progress")
    cluster.scheduler.kill()
    result = read_until(run, lambda line: line["event"] == "result")
    assert (result["stopped"], result["saved"]) == ("cluster lost", True)


def test_another_version_is_refused(cli, start_cluster, wait_until, tmp_path, runs_directory):
    (tmp_path / "e2tui-0.0.1.dist-info").mkdir()
    (tmp_path / "e2tui-0.0.1.dist-info/METADATA").write_text("Name: e2tui\nVersion: 0.0.1\n")
    cluster = start_cluster()
    wait_until(cluster.add_worker(PYTHONPATH=str(tmp_path)).count_registrations)
    for command in (BATCH, ("run", "--seconds", 1)):
        process = cli(*command, "--scheduler", cluster.address)
        assert (process.returncode, process.stderr.count("\n")) == (2, 1)
        assert "is refused: it has e2tui 0.0.1" in process.stderr
    assert not [*runs_directory.iterdir()]


def test_nothing_listens_beyond_loopback(cli, start_cluster, wait_until):
    cluster = start_cluster()
    workers = cluster.add_documented_workers()
    wait_until(lambda: workers.count_registrations() == 2)
    batch = cli.start(*BATCH, "--scheduler", cluster.address, "--json")
    read_until(batch, lambda line: line["event"] == "start")
    listeners = cluster.list_listeners(batch)
    # The scheduler and each worker have an HTTP server too, and each worker a nanny.
    assert [address.ip for address in listeners] == ["127.0.0.1"] * 8


def test_every_documented_server_has_loopback_or_tls(manual):
    commands = re.findall(r"dask (?:scheduler|worker) .*", manual)
    assert len(commands) == 7
    for command in commands:
        assert "--dashboard-address 127.0.0.1:" in command
        assert re.search("--host 127.0.0.1|--protocol tls|tls://", command)


@pytest.mark.skipif(not shutil.which("openssl"), reason="the manual's certificate needs openssl")
def test_tls_is_honoured_and_a_stopped_batch_frees_its_worker(cli, start_cluster, wait_until):
    cluster = start_cluster(tls=True)
    worker = psutil.Process(cluster.add_worker().pid)
    job = "batch", "official", "--method", "anneal", "--seeds", 1, "--scheduler", cluster.address
    refused = cli(*job, "--rounds", 1)
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)

    environment = os.environ | cluster.environment
    batch = cli.start(*job, "--seconds", 0.01, "--seconds", 3600, "--json", env=environment)
    read_until(batch, lambda line: line["event"] == "run")
    idle = worker.cpu_times().user
    wait_until(lambda: worker.cpu_times().user > idle + 0.2)
    batch.send_signal(signal.SIGINT)
    assert batch.wait() == 130

    batch = cli.start(*job, "--seconds", 0.02, "--seconds", 3600, "--json", env=environment)
    read_until(batch, lambda line: line["event"] == "run")
    cluster.scheduler.kill()
    assert batch.wait() == 2
    assert batch.stderr.read() == f"e2tui: lost the scheduler at {cluster.address}\n"


def test_an_empty_address_starts_no_cluster(cli):
    process = cli(*BATCH, "--scheduler", "")
    assert (process.returncode, "takes an address" in process.stderr) == (2, True)


def test_a_worker_with_the_same_version_but_other_source_is_refused(
    cli, start_cluster, wait_until, tmp_path
):
    shutil.copytree(Path(e2tui.__file__).parent, tmp_path / "e2tui")
    with (tmp_path / "e2tui/search/local/acceptance_rules.py").open("a") as file:
        file.write("WASTED_SWAP_RATE = 0.5\n")
    cluster = start_cluster()
    wait_until(cluster.add_worker(PYTHONPATH=str(tmp_path), PYTHONSAFEPATH="1").count_registrations)
    process = cli(*BATCH, "--scheduler", cluster.address)
    assert process.returncode == 2
    assert len(set(re.findall(r"\(source (\w+)\)", process.stderr))) == 2


def test_frozen_workers_and_schedulers_are_detected(cli, start_cluster, tmp_path):
    cluster = start_cluster()
    worker = cluster.add_worker()
    environment = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"}
    options = "official", "--method", "temper", "--scheduler", cluster.address, "--json"
    limits = "--seeds", 1, "--seconds", 0.01, "--seconds", 3600
    batch = cli.start("batch", *options, *limits, env=environment)
    read_until(batch, lambda line: line["event"] == "run")
    worker.send_signal(signal.SIGSTOP)
    assert any("has not responded for 3 s" in line for line in batch.stderr)
    worker.send_signal(signal.SIGCONT)
    cluster.scheduler.send_signal(signal.SIGSTOP)
    assert batch.wait(60) == 2
    assert "no response in 3 s" in batch.stderr.read()
    cluster.scheduler.send_signal(signal.SIGCONT)

    directory = RunDirectory(tmp_path / "run")
    run = cli.start("run", *options, "--out", directory.path, env=environment)
    read_until(run, lambda line: line["event"] == "progress")
    worker.send_signal(signal.SIGSTOP)
    read_until(run, lambda line: "has not responded" in str(line))
    worker.send_signal(signal.SIGCONT)
    read_until(run, lambda line: "takes island 1" in str(line))
    cluster.scheduler.send_signal(signal.SIGSTOP)
    result = read_until(run, lambda line: line["event"] == "result")
    assert (result["stopped"], result["saved"]) == ("cluster lost", True)


def test_the_documented_tunnel_has_a_keep_alive(manual):
    assert "-o ServerAliveInterval=" in re.search(r"^ssh .*", manual, re.MULTILINE)[0]
