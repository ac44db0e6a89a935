"""Runs in real processes under suspension, stalled readers and failing file systems."""

import fcntl
import json
import os
import resource
import signal
import sys
import time
from datetime import datetime

import pytest

import e2tui
from e2tui.runtime.client import connect_to_run
from e2tui.storage.run_index import list_runs

PIPE_BYTES = 4096
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit or F_SETPIPE_SZ")


def read_event(process, name):
    return next(line for line in map(json.loads, process.stdout) if line["event"] == name)


def get_states():
    return {run.name: run.state for run in list_runs()}


@pytest.fixture
def inject_fault(tmp_path):
    """Return an environment whose Python processes run `code` at startup."""

    def create_environment(code):
        directory = tmp_path / "site"
        directory.mkdir()
        (directory / "sitecustomize.py").write_text(code)
        paths = [str(directory), *filter(None, [os.environ.get("PYTHONPATH")])]
        return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    return create_environment


@pytest.fixture
def full_pipe():
    read_fd, write_fd = os.pipe()
    size = fcntl.fcntl(write_fd, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    os.write(write_fd, b"\n" * size)
    with os.fdopen(read_fd) as reader, os.fdopen(write_fd, "w") as writer:
        yield reader, writer


def test_suspension_is_not_search_time(cli, run_options, read_events, wait_until):
    process = cli.start("run", *run_options, "--json")
    wait_until(lambda: read_events("statistics"))
    process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    process.send_signal(signal.SIGCONT)
    read_event(process, "progress")
    process.terminate()
    result = read_event(process, "result")
    first, last = read_events("statistics")[0], read_events("stop")[0]
    start_time, end_time = (datetime.fromisoformat(event["timestamp"]) for event in (first, last))
    wall_time = end_time - start_time
    assert result["seconds"] - first["seconds"] < wall_time.total_seconds() - 1.5


@linux_only
def test_stalled_reader_blocks_neither_search_nor_stop(
    cli, cli_main, run_options, read_events, wait_until, full_pipe
):
    reader, writer = full_pipe
    process = cli.start("run", *run_options, "--json", stdout=writer, stderr=writer)
    writer.close()
    wait_until(lambda: len(read_events("statistics")) >= 2)
    (result,) = cli_main.json("stop")
    lines = [json.loads(line) for line in reader if line.strip()]
    assert (process.wait(), lines[0]["event"], lines[-1]) == (0, "start", result)
    scores = [line["score"] for line in lines if line["event"] == "improvement"]
    assert scores == [entry["score"] for entry in result["improvements"]]


@linux_only
def test_sigterm_ends_a_run_whose_reader_stalls(
    cli, run_options, directory, read_events, wait_until, full_pipe
):
    process = cli.start("run", *run_options, stdout=full_pipe[1])
    wait_until(lambda: read_events("statistics"))
    process.terminate()
    assert process.wait(60) == 1
    assert directory.read_checkpoint()[0].stopped == "terminated"
    assert get_states() == {"trial": "killed"}


def test_sigterm_before_the_dashboard_opens_is_recorded_as_terminated(
    start_cli_in_terminal, run_options, inject_fault, read_events, wait_until
):
    environment = inject_fault(
        "import signal, sys\n"
        "def terminate(event, arguments):\n"
        "    if event == 'import' and arguments[0].startswith('textual'):\n"
        "        signal.raise_signal(signal.SIGTERM)\n"
        "sys.addaudithook(terminate)\n"
    )
    terminal = start_cli_in_terminal(*run_options, variables=environment)
    assert (terminal.wait_for_exit(), terminal.output) == (128 + signal.SIGTERM, b"")
    assert wait_until(lambda: read_events("stop"))[0]["stopped"] == "terminated"


def test_watch_writes_json_lines_to_a_file(start_cli_in_terminal, run_options, tmp_path):
    with (tmp_path / "log").open("w") as log:
        terminal = start_cli_in_terminal("watch", *run_options, "--rounds", 5, "--json", stdout=log)
    assert terminal.wait_for_exit() == 0
    lines = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert (lines[0]["event"], lines[-1]["rounds"]) == ("start", 5)


def test_fitted_temperatures_are_reported(cli_main, run_options, read_events):
    settings = cli_main.json("run", *run_options, "--rounds", 1)[0]["settings"]
    ladder = read_events("statistics")[0]["temperatures"]
    assert settings["temperatures"] == pytest.approx(ladder, rel=1e-3)
    assert [settings["cold"], settings["hot"]] == pytest.approx([ladder[0], ladder[-1]], rel=1e-3)
    line = cli_main("resume", "--rounds", 1).stdout.splitlines()[1]
    assert line.split() == ["Temperatures", *(f"{t:.3f}" for t in settings["temperatures"])]
    annealing = cli_main.json("run", "10x10", "--method", "anneal", "--rounds", 1)[0]["settings"]
    assert 0 < annealing["cold"] < annealing["hot"]


def test_run_killed_after_a_resume_that_could_not_save(
    cli, cli_main, run_options, directory, wait_until
):
    cli_main.json("run", *run_options, "--rounds", 1, "--clues", 5)
    (listing,) = cli_main.json("runs")
    assert (listing["state"], listing["rules"]) == ("finished", "five clues")
    process = cli.start(
        "resume", "--json", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    )
    read_event(process, "start")
    process.kill()
    process.wait()
    assert get_states() == {"trial": "killed"}


def test_bare_stop_refuses_to_choose_between_runs(cli, cli_main):
    for _ in range(2):
        read_event(cli.start("run", "--method", "temper", "--threads", 1, "--json"), "start")
    rejected = cli_main("stop")
    assert (rejected.returncode, list(get_states().values())) == (2, ["running", "running"])
    assert all(name in rejected.stderr for name in get_states())


@pytest.mark.parametrize("error", ["ENOLCK", "EOPNOTSUPP"])
def test_run_is_saved_and_locked_without_flock(
    cli, cli_main, run_options, directory, inject_fault, error
):
    environment = inject_fault(
        "import errno, fcntl\n"
        f"def fail(*_): raise OSError(errno.{error}, 'no locks')\n"
        "fcntl.flock = fail\n"
    )
    process = cli.start("run", *run_options, "--json", env=environment)
    read_event(process, "improvement")
    assert cli.json("runs", env=environment)[0]["state"] == "running"
    assert "in use by a live run" in cli("resume", "--rounds", 1, env=environment).stderr
    assert "in use by a live run" in cli_main("resume", "--rounds", 1).stderr
    process.kill()
    process.wait()
    assert get_states() == {"trial": "killed"}
    assert cli.json("resume", "--rounds", 1, env=environment)[-1]["saved"]
    assert (get_states(), directory.lease_path.exists()) == ({"trial": "finished"}, False)


def test_lease_of_another_host_expires(cli_main, run_options, directory):
    cli_main.json("run", *run_options, "--rounds", 1)
    directory.lease_path.write_text('{"host": "another-host", "pid": 1, "start_time": 0}')
    assert directory.is_live()
    os.utime(directory.lease_path, (0, time.time() - 100))
    assert not directory.is_live()


def test_stale_nfs_handle_ends_the_run(cli, run_options, inject_fault):
    environment = inject_fault(
        "import errno, os\n"
        "stat = os.stat\n"
        "def fail(path, **options):\n"
        "    if path == 'lock': raise OSError(errno.ESTALE, 'stale')\n"
        "    return stat(path, **options)\n"
        "os.stat = fail\n"
    )
    assert cli.json("run", *run_options, env=environment)[-1]["stopped"] == "folder deleted"


@linux_only
@pytest.mark.parametrize("action", ["free_space", "stop"])
def test_detached_run_keeps_its_result_on_a_full_disk(
    cli, cli_main, run_options, directory, wait_until, action
):
    (started,) = cli.json("run", *run_options, "--seconds", 1.5, "--detach")
    viewer = connect_to_run(directory)
    wait_until(lambda: viewer.get_snapshot().status)
    limits = resource.prlimit(started["pid"], resource.RLIMIT_FSIZE)
    resource.prlimit(started["pid"], resource.RLIMIT_FSIZE, (0, limits[1]))
    wait_until(
        lambda: any("waits for disk space" in notice for notice in viewer.get_snapshot().notices)
    )
    listed = cli_main("runs")
    assert "unsaved" in listed.stdout and "e2tui stop trial" in listed.stderr
    if action == "stop":
        (result,) = cli_main.json("stop")
        assert (tuple(result["board"]), result["saved"]) == (viewer.wait_for_end().best, False)
        assert get_states() == {"trial": "failed"}
    else:
        resource.prlimit(started["pid"], resource.RLIMIT_FSIZE, limits)
        assert viewer.wait_for_end().best == directory.read_checkpoint()[0].best
        assert get_states() == {"trial": "finished"}


def test_terminated_detached_run_is_copied_off_a_full_disk(
    cli, cli_main, run_options, directory, inject_fault, wait_until, tmp_path
):
    flag = tmp_path / "full"
    environment = inject_fault(
        "import errno, os\n"
        "replace = os.replace\n"
        "def fail(*paths, **options):\n"
        "    fd = options.get('dst_dir_fd')\n"
        f"    if fd and os.path.exists({str(flag)!r}):\n"
        f"        if os.path.samestat(os.fstat(fd), os.stat({str(directory.path)!r})):\n"
        "            raise OSError(errno.ENOSPC, 'No space left on device')\n"
        "    replace(*paths, **options)\n"
        "os.replace = fail\n"
    )
    (started,) = cli.json(
        "run", *run_options, "--detach", env=environment | {"TMPDIR": str(tmp_path)}
    )
    viewer = connect_to_run(directory)
    wait_until(lambda: viewer.get_snapshot().rounds)
    flag.touch()
    os.kill(started["pid"], signal.SIGTERM)
    result = viewer.wait_for_end()
    (copy,) = (run for run in list_runs() if run.name.startswith("trial-rescued"))
    assert copy.run_dir in result.notices[-1]
    resumed = cli_main.json("resume", copy.name, "--rounds", 1)[-1]
    expected = e2tui.solve(method="temper", seed=1, rounds=result.rounds + 1, save=False)
    assert (resumed["rounds"], tuple(resumed["board"])) == (expected.rounds, expected.board)


@pytest.mark.parametrize("error", ["MemoryError()", """RuntimeError("can't start new thread")"""])
def test_running_out_of_memory_keeps_the_run(
    cli, cli_main, run_options, directory, inject_fault, error
):
    environment = inject_fault(
        "from e2tui.search.engine import Search\n"
        "advance = Search.advance\n"
        "def fail(self, *limits):\n"
        f"    if self.rounds: raise {error}\n"
        "    return advance(self, *limits)\n"
        "Search.advance = fail\n"
    )
    completed = cli("run", *run_options, "--json", env=environment)
    result = json.loads(completed.stdout.splitlines()[-1])
    assert (completed.returncode, result["stopped"], result["saved"]) == (1, "out of memory", True)
    assert completed.stderr.count("\n") == 1 and "--memory" in completed.stderr
    assert get_states() == {"trial": "failed"}
    assert directory.read_checkpoint()[0].best == tuple(result["board"])
    resumed_improvements = cli_main.json("resume", "--rounds", 1)[-1]["improvements"]
    assert resumed_improvements[: len(result["improvements"])] == result["improvements"]


@linux_only
def test_default_run_and_resume_fit_an_address_space_limit(cli):
    prefix = ["sh", "-c", 'ulimit -v 1200000 && exec "$@"', "-"]
    first = cli.json("run", "--rounds", 2, prefix=prefix)[-1]
    second = cli.json("resume", "--rounds", 2, prefix=prefix)[-1]
    assert (first["stopped"], second["stopped"], second["rounds"]) == ("rounds", "rounds", 4)
