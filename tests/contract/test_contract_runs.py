"""Checkpoint keys, event fields, command tags and seeded results of the first release."""

import json
import socket
from pathlib import Path

import pytest
from release_contract import (
    assert_names_kept,
    assert_value_kept,
    collect_key_paths,
    collect_line_fields,
    hash_board,
    read_json_lines,
)

import e2tui

LOCAL_CASES = {
    "temper": {"method": "temper", "clues": 5, "rounds": 30},
    "temper-ladder": {"method": "temper", "rounds": 30, "rungs": 5, "cold": 0.15, "hot": 0.4},
    "temper-ghost": {"method": "temper", "rounds": 30, "temperatures": [0.2, 0.3], "ghost": True},
    "anneal": {"method": "anneal", "rounds": 30},
    "anneal-linear": {"method": "anneal", "rounds": 30, "schedule": "linear", "reheat": True},
    "anneal-alpha": {"method": "anneal", "rounds": 30, "alpha": 0.95, "moves": 2000},
    "climb": {"method": "climb", "rounds": 100},
    "restart": {"method": "restart", "rounds": 3},
}
BEAM_CASES = {
    "build": {"method": "build", "clues": 5, "rounds": 2},
    "build-width": {"method": "build", "rounds": 2, "width": 500, "composition": False},
    "hybrid": {"method": "hybrid", "rounds": 4, "memory": 500},
}
COMMANDS = [
    {"command": "ScaleTemperatures", "factor": 1.5},
    {"command": "ScaleRung", "rung": 1, "factor": 1.02},
    {"command": "ScaleSpacing", "factor": 1.5},
    {"command": "AddRung", "rung": 0},
    {"command": "RemoveRung", "rung": 1},
    {"command": "ToggleTuning"},
    {"command": "Reheat"},
    {"command": "ToggleBuilder"},
    {"command": "TogglePause"},
    {"command": "Save"},
    {"command": "Stop", "reason": "quit"},
]


def run_and_check_keys(name, options):
    result = e2tui.solve("official", seed=7, threads=1, **options)
    run_directory = Path(result.run_dir)
    checkpoint = json.loads((run_directory / "checkpoint.json").read_bytes())
    # The release wrote null for the state of every other method. Those keys carry nothing.
    search_state = checkpoint["run"]["search"]
    checkpoint["run"]["search"] = {k: v for k, v in search_state.items() if v is not None}
    assert_names_kept("checkpoint", name, collect_key_paths(checkpoint))
    events = read_json_lines(run_directory / "events.jsonl")
    assert_names_kept("events", name, collect_line_fields(events))
    return result


@pytest.mark.parametrize("name", LOCAL_CASES)
def test_local_search_gives_the_released_board_and_keys(name):
    result = run_and_check_keys(name, LOCAL_CASES[name])
    assert_value_kept("boards", name, [result.score, hash_board(result.board)])


@pytest.mark.parametrize("name", BEAM_CASES)
def test_beam_search_keeps_the_released_keys(name):
    """Its boards for a seed differ from the release's, as the changelog says."""
    run_and_check_keys(name, BEAM_CASES[name])


def test_commands_are_logged_under_their_released_tags(cli, tmp_path, monkeypatch):
    process = cli.start("run", "--method", "temper", "--threads", 1, "--out", tmp_path, "--json")
    while json.loads(process.stdout.readline())["event"] != "improvement":
        pass
    monkeypatch.chdir(tmp_path)  # A socket's address is limited to about 100 bytes.
    with socket.socket(socket.AF_UNIX) as viewer:
        viewer.connect("socket")
        viewer.sendall("".join(json.dumps(command) + "\n" for command in COMMANDS).encode())
        process.communicate(timeout=120)
    events = read_json_lines(tmp_path / "events.jsonl")
    logged = [event for event in events if event["event"] == "command"]
    for event, command in zip(logged, COMMANDS, strict=True):
        assert event.items() >= command.items()
    assert any(event["event"] == "notice" and event["message"] for event in events)
    assert events[-1].items() >= {"event": "stop", "stopped": "quit"}.items()
