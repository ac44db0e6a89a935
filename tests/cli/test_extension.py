"""The example method of docs/architecture.md works after edits to only two source files."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
TOY_METHOD = ("10x10", "--method", "random", "--seed", 1)


@pytest.fixture(scope="module")
def extended_source(tmp_path_factory):
    directory = tmp_path_factory.mktemp("extended")
    shutil.copytree(REPOSITORY / "e2tui", directory / "e2tui")
    shutil.copytree(REPOSITORY / "puzzles", directory / "puzzles")
    manual = (REPOSITORY / "docs/architecture.md").read_text()
    module, entry, field = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[:3]
    (directory / "e2tui/search/sampling.py").write_text(module)
    registry = directory / "e2tui/search/registry.py"
    source = registry.read_text()
    for anchor, addition in {"}\nDEFAULT_METHOD": entry, "\n    def __post_init__": field}.items():
        assert source.count(anchor) == 1
        source = source.replace(anchor, addition + anchor)
    registry.write_text(source)
    return directory


@pytest.fixture(autouse=True)
def use_extended_source(extended_source, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(extended_source))
    monkeypatch.chdir(extended_source)


def read_counter(run_directory):
    events = map(json.loads, (run_directory / "events.jsonl").read_text().splitlines())
    return [event["sampled"] for event in events if event["event"] == "statistics"][-1]


def test_help_lists_the_method_and_its_option(cli):
    help_text = " ".join(cli("run", "--help").stdout.split())
    assert "random: random sampling" in help_text
    assert "(random): --samples N Boards per round. [default: 10]" in help_text


@pytest.mark.parametrize(
    ("method", "samples", "message"),
    [
        ("random", 0, "--samples must be from 1 to 100, not 0"),
        ("temper", 3, "--samples needs --method random"),
    ],
)
def test_the_option_is_validated(cli, method, samples, message):
    process = cli("run", "--method", method, "--samples", samples)
    assert (process.returncode, process.stderr) == (2, f"e2tui: {message}\n")


def test_a_resumed_run_equals_an_uninterrupted_solve(cli, tmp_path):
    cli.json("run", *TOY_METHOD, "--samples", 3, "--rounds", 4, "--out", tmp_path)
    resumed = cli.json("resume", tmp_path, "--rounds", 36)[-1]
    assert read_counter(tmp_path) == 120
    call = "e2tui.solve('10x10', method='random', samples=3, rounds=40, seed=1)"
    script = f"import e2tui; print(list({call}.board))"
    assert json.loads(subprocess.check_output([sys.executable, "-c", script])) == resumed["board"]

    assert "--samples must be" in cli("resume", tmp_path, "--samples", 101).stderr
    cli.json("resume", tmp_path, "--rounds", 1, "--samples", 50)
    assert read_counter(tmp_path) == 170


def test_a_batch_sweeps_the_option(cli, tmp_path):
    sweep = "--samples", 2, "--samples", 5, "--rounds", 1, "--seeds", 1, "--workers", 1
    cli.json("batch", *TOY_METHOD, *sweep, "--out", tmp_path)
    (table_path,) = tmp_path.glob("*.csv")
    rows = csv.DictReader(table_path.read_text(encoding="utf-8-sig").splitlines())
    assert sorted(row["samples"] for row in rows) == ["2", "5"]


def test_the_dashboard_shows_the_counter(start_cli_in_terminal):
    dashboard = start_cli_in_terminal("watch", *TOY_METHOD, "--seconds", 120)
    dashboard.wait_for_text("boards sampled")
    dashboard.send(b"q")
    assert dashboard.wait_for_exit() == 0
