import json

import psutil


def test_a_detached_batch_is_listed_attached_and_stopped(
    cli, cli_main, tmp_path, wait_until, start_in_terminal, request
):
    out, log = tmp_path / "night", tmp_path / "scores"
    command = "batch", "10x10", "--method", "anneal", "--seconds", "0.01s", "--seconds", "1h"
    command += "--seeds", 1, "--workers", 1, "--out", out, "--detach"
    (detached,) = cli.json(*command, "--on-improvement", f'echo "$E2TUI_SCORE" >> {log}')
    process = psutil.Process(detached["pid"])
    request.addfinalizer(lambda: process.is_running() and process.kill())
    assert (detached["event"], detached["runs"], detached["missing"]) == ("detached", 2, 2)
    wait_until(lambda: json.loads((out / "batch-status.json").read_text())["finished"])

    (listed,) = cli_main.json("runs")
    assert (listed["name"], listed["kind"], listed["state"]) == ("night", "batch", "running")
    assert (listed["finished_runs"], listed["total_runs"]) == (1, 2)
    duplicate = cli(*command)
    assert (duplicate.returncode, duplicate.stdout) == (2, "")
    assert "another batch is running" in duplicate.stderr

    terminal = start_in_terminal(*cli.COMMAND, "attach")
    terminal.wait_for_text("1/2 done, 1 running")
    terminal.send(b"q")
    terminal.wait_for_text("e2tui stop night")

    comparison, summary = cli_main.json("stop")
    assert (summary["event"], summary["runs"], summary["missing"]) == ("batch", 1, 1)
    assert comparison["best"] == listed["score"] == int(log.read_text())
    assert json.loads((out / "batch-status.json").read_text())["stopped"] == "stopped"
