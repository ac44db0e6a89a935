"""A batch runs the requested jobs, labels them distinctly and never loses a result."""

import csv
import resource
import shutil

import pytest

import e2tui
from e2tui.batch.plan import expand_jobs
from e2tui.batch.pool import get_default_process_count
from e2tui.cli.execution.batch_runner import plan_batch
from e2tui.io.export import export_puzzle
from e2tui.io.formats.board_json import encode_board

QUICK_OPTIONS = ("--method", "anneal", "--rounds", 1, "--workers", 1)


def read_rows(directory):
    with (directory / "results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_results_survive_deleted_boards_and_failed_reports(cli, cli_main, tmp_path):
    arguments = "batch", "4x4", *QUICK_OPTIONS, "--seeds", 2, "--out", tmp_path
    cli_main.json(*arguments)
    expected_rows = read_rows(tmp_path)
    shutil.rmtree(tmp_path / "boards")
    page = tmp_path / "page.html"
    assert cli_main.json("report", tmp_path, "--html", page)[0]["runs"] == 2
    assert cli_main.json(*arguments)[0]["missing"] == 0
    assert read_rows(tmp_path) == expected_rows
    assert not list(tmp_path.glob("*backup*"))

    expected_html = page.read_text()
    assert "is missing or damaged" in expected_html
    result = cli(
        *("report", tmp_path, "--html", page, "--force"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
    )
    assert (result.returncode, page.read_text()) == (2, expected_html)


def test_edited_results_csv_is_kept(cli_main, tmp_path):
    arguments = "batch", "4x4", *QUICK_OPTIONS, "--seeds", 1, "--out", tmp_path
    cli_main.json(*arguments)
    header, row = (tmp_path / "results.csv").read_text().splitlines()
    edited = f"{header},note\n{row},promising\n"
    (tmp_path / "results.csv").write_text(edited)
    assert "results.backup-1.csv" in cli_main(*arguments).stderr
    assert (tmp_path / "results.backup-1.csv").read_text() == edited
    assert (tmp_path / "results.csv").read_text().splitlines() == [header, row]


def test_options_override_the_plan_file(cli_main, tmp_path):
    (tmp_path / "plan.toml").write_text(
        'puzzle = "4x4"\nrounds = 1\nseeds = [7, 9]\ncomposition = false\ntune = true\n'
        'rungs = 4\nout = "out"\n[[arm]]\n[[arm]]\nmethod = "anneal"\nreheat = true'
    )
    options = "--composition", "--no-tune", "--seed", 20, "--temperatures", "0.2,0.3"
    cli_main.json("batch", tmp_path / "plan.toml", *options, "--method", "hybrid", "--workers", 1)
    columns = "seed", "composition", "tune", "rungs", "temperatures"
    assert [[row[column] for column in columns] for row in read_rows(tmp_path / "out")] == [
        [seed, "True", "False", "", "[0.2, 0.3]"] for seed in ("20", "21")
    ]


def test_start_boards_of_equal_score_have_distinct_labels(cli_main, tmp_path):
    puzzle = e2tui.load_puzzle("4x4")
    board = e2tui.solve(puzzle, method="anneal", rounds=1, threads=1, save=False).board
    options = []
    for cell, path in enumerate(("a.json", "x/b.json", "y/b.json")):
        one_piece = tuple(tile if index == cell else -1 for index, tile in enumerate(board))
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(encode_board(puzzle, one_piece))
        options += ["--start", path]
    lines = cli_main.json("batch", "4x4", *QUICK_OPTIONS, "--seeds", 1, *options, cwd=tmp_path)
    labels = sorted(line["label"] for line in lines if line["event"] == "comparison")
    assert len(set(labels)) == 3
    assert labels[0] == "anneal from a.json"
    assert all(label.startswith("anneal from b.json arm=") for label in labels[1:])


@pytest.mark.parametrize(("file_directory", "expected_score"), [("plans", 24), (".", 112)])
def test_plan_resolves_names_in_its_own_directory(
    cli_main, tmp_path, file_directory, expected_score
):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "plan.toml").write_text('puzzle = "8x8"\nseeds = 1')
    table = export_puzzle(e2tui.load_puzzle("4x4"), "table")
    (tmp_path / file_directory / "8x8").write_bytes(table)
    lines = cli_main.json("batch", "plans/plan.toml", *QUICK_OPTIONS, cwd=tmp_path)
    assert [line["max_score"] for line in lines if line["event"] == "run"] == [expected_score]


@pytest.mark.parametrize(
    ("method", "memory_megabytes", "expected_count"),
    [("anneal", 64_000, 8), ("anneal", 1300, 3), ("hybrid", 2500, 6), ("hybrid", 500, 1)],
)
def test_default_worker_count_fits_the_limits(
    monkeypatch, method, memory_megabytes, expected_count
):
    monkeypatch.setattr("e2tui.batch.pool.get_cpu_count", lambda: 8)
    monkeypatch.setattr("e2tui.batch.pool.get_memory_limit_bytes", lambda: memory_megabytes * 10**6)
    assert (
        get_default_process_count(expand_jobs([{"method": method, "rounds": 1}])) == expected_count
    )


def test_arm_identifiers_match_those_of_version_0_1_0(tmp_path):
    """Otherwise a stored batch would repeat its finished runs."""
    (tmp_path / "plan.toml").write_text(
        'puzzles = ["4x4", "official"]\nseeds = 1\nrounds = 3\n'
        '[[arm]]\nmethod = "temper"\nrungs = 4\ntune = true\n'
        '[[arm]]\nmethod = "hybrid"\nmemory = ["1G", "2G"]\ncomposition = false\n'
        '[[arm]]\nmethod = "anneal"'
    )
    jobs, directory = plan_batch([str(tmp_path / "plan.toml")], {}, None)
    assert [job.arm.id for job in jobs] == [
        *("bbb4bc24ac7e", "c845d0238d65", "a5fee59c4a73", "66450209fb36"),
        *("8ad10e17b1b8", "9341c429eaa4", "42ed4c9498c8", "252d83668f2a"),
    ]
    assert directory.path.name == "batch-d52fb56e2e4a"
