"""Option names, JSON fields and Python names of the first release still exist."""

import inspect
import json
import re

import pytest
from release_contract import FORMAT_1, assert_names_kept, collect_line_fields

import e2tui

COMMANDS = [
    *("watch", "run", "resume", "attach", "stop", "runs", "info", "puzzles", "generate"),
    *("score", "show", "diff", "export", "batch", "report", "lab", "bench"),
]
BOARD, OTHER_BOARD = FORMAT_1 / "boards/official.json", FORMAT_1 / "boards/other.json"
TEMPER = ("10x10", "--method", "temper", "--threads", 1, "--seed", 1)


@pytest.mark.parametrize("command", ["e2tui", *COMMANDS])
def test_option_names(cli_main, command):
    help_text = cli_main(*{command} - {"e2tui"}, "--help").stdout
    option_columns = re.findall(r"^  (-.*?)(?:  |$)", help_text, re.MULTILINE)
    assert_names_kept("options", command, re.findall(r"--?[a-z][-a-z]*", " ".join(option_columns)))


@pytest.mark.parametrize(
    "arguments",
    [
        ("info", "official", "--clues", 5),
        ("puzzles",),
        ("score", BOARD),
        ("diff", BOARD, OTHER_BOARD),
        ("report", FORMAT_1 / "batch"),
        ("batch", "10x10", "--method", "climb", "--rounds", 1, "--seeds", 1, "--workers", 1),
        ("bench", "10x10", "--method", "temper", "--seconds", 0.05, "--no-startup"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_json_fields(cli_main, arguments):
    assert_names_kept("json", arguments[0], collect_line_fields(cli_main.json(*arguments)))


def test_json_fields_of_run_runs_and_resume(cli, cli_main):
    process = cli.start("run", *TEMPER, "--rounds", 10**9, "--json")
    lines = []
    while not {"progress", "improvement"} <= {line["event"] for line in lines}:
        lines.append(json.loads(process.stdout.readline()))
    process.terminate()
    lines += map(json.loads, process.stdout)
    process.wait()
    assert_names_kept("json", "run", collect_line_fields(lines))
    assert_names_kept("json", "runs", collect_line_fields(cli_main.json("runs")))
    resumed = cli_main.json("resume", "--rounds", 1)
    assert_names_kept(
        "json", "resume", collect_line_fields(x for x in resumed if x["event"] != "improvement")
    )


def test_json_fields_of_detach_and_stop(cli, cli_main, tmp_path):
    detached = cli.json("run", *TEMPER, "--seconds", 120, "--out", tmp_path / "run", "--detach")
    stopped = cli_main.json("stop", tmp_path / "run")
    assert_names_kept("json", "detach", collect_line_fields(detached))
    assert_names_kept("json", "stop", collect_line_fields(stopped))


def test_python_names():
    improvements = []
    puzzle = e2tui.load_puzzle("10x10", clues=None, pins=[], size=None, sides=None, grey=None)
    result = e2tui.solve(puzzle, method="temper", rounds=2, on_improvement=improvements.append)
    assert isinstance(result, e2tui.Result)
    assert issubclass(e2tui.UserError, Exception)
    assert_names_kept("python", "e2tui", dir(e2tui))
    for value in (result, improvements[0]):
        name = "Result" if value is result else "Improvement"
        assert_names_kept("python", name, [name for name in dir(value) if name[0] != "_"])
    for name in ("solve", "resume", "load_puzzle"):
        assert_names_kept("python", name, inspect.signature(getattr(e2tui, name)).parameters)
