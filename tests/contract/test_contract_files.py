"""Batches and board files stored by the first release open whole."""

import csv
import json
import shutil

import pytest
from release_contract import (
    FORMAT_1,
    assert_names_kept,
    assert_value_kept,
    collect_key_paths,
    read_json_lines,
)


@pytest.fixture
def batch_directory(tmp_path):
    return shutil.copytree(FORMAT_1 / "batch", tmp_path / "batch")


def read_table(directory):
    with (directory / "results.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_stored_batch_has_no_missing_job(cli_main, batch_directory):
    """The plan sets every option, so this pins how each one enters a job's identifier."""
    lines = cli_main.json("batch", FORMAT_1 / "plan.toml", "--out", batch_directory)
    stored_rows = read_table(FORMAT_1 / "batch")
    assert (lines[0]["runs"], lines[0]["missing"]) == (len(stored_rows), 0)

    def get_board_path(row):
        return row["board"]

    rows = sorted(read_table(batch_directory), key=get_board_path)
    for row, stored in zip(rows, sorted(stored_rows, key=get_board_path), strict=True):
        assert row.items() >= stored.items()


def test_a_stored_batch_runs_only_the_new_seed(cli_main, batch_directory):
    stored = read_json_lines(batch_directory / "results.jsonl")
    options = ("--method", "climb", "--rounds", 5, "--seeds", 2, "--workers", 1)
    cli_main.json("batch", "8x8", *options, "--out", batch_directory)
    *earlier, added = read_json_lines(batch_directory / "results.jsonl")
    sibling = next(record for record in stored if record["arm"] == added["arm"])
    assert earlier == stored
    assert (sibling["seed"], added["seed"]) == (1, 2)
    assert collect_key_paths(added) >= collect_key_paths(sibling)


def test_the_default_batch_directory_keeps_its_name(cli_main):
    options = ("--method", "climb", "--rounds", 5, "--seeds", 1, "--workers", 1)
    directory = cli_main.json("batch", "8x8", *options)[0]["out"]
    assert_value_kept("batch", "directory", directory.rpartition("/")[2])


def test_a_stored_batch_reports_every_arm(cli_main, batch_directory):
    fields = ("puzzle", "rules", "label", "runs", "mean", "best", "target", "reached")
    lines = cli_main.json("report", batch_directory)
    assert_value_kept("batch", "report", sorted([line[key] for key in fields] for line in lines))


@pytest.mark.parametrize("name", ["official.json", "official.url", "site.url", "8x8.json"])
def test_a_stored_board_scores_and_exports_the_same(cli_main, name):
    path = FORMAT_1 / "boards" / name
    (line,) = cli_main.json("score", path)
    exported = json.loads(cli_main("export", path, "--format", "json").stdout)
    assert_value_kept("scores", name, [line["score"], line["clues"], exported["board_edges"]])
    assert line["legal"]
    assert_names_kept("board_file", name, collect_key_paths(exported))
