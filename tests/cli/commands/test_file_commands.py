import json
import os

import pytest

import e2tui
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.puzzle.generator import generate_puzzle

PUZZLE, SOLUTION = generate_puzzle(4, 4, 2, 3, seed=1)
ROTATED = (*SOLUTION[:5], SOLUTION[5] ^ 1, *SOLUTION[6:])


def test_a_generated_puzzle_works_with_every_command(cli, tmp_path):
    pieces, solution = tmp_path / "pieces.toml", tmp_path / "solution.json"
    arguments = "generate", "6x4", "--seed", 1, "--clues", 2, "--out", pieces
    assert cli(*arguments, "--solution", solution).returncode == 0
    assert "--force" in cli(*arguments).stderr
    with pieces.open() as file:
        (summary,) = cli.json("info", "-", stdin=file)
    assert [summary[key] for key in ("width", "height", "colours", "official")] == [6, 4, 7, False]
    with solution.open() as file:
        (link,) = cli("export", "-", stdin=file).stdout.splitlines()
    (summary,) = cli.json("score", link, "--puzzle", pieces)
    assert [summary[key] for key in ("score", "placed", "clues", "legal")] == [38, 24, 2, True]
    assert cli("export", pieces).stdout.startswith("6 4\n")


def test_a_listed_name_resolves_to_a_runs_best_board(cli_main, tmp_path):
    result = e2tui.solve("6x6", method="climb", seed=1, out=tmp_path / "elsewhere" / "trial")
    assert cli_main.json("score", "trial", cwd=tmp_path)[0]["score"] == result.score
    assert cli_main("export", "trial", cwd=tmp_path).stdout == f"{result.url}\n"
    rerun = cli_main.json("run", "6x6", "--method", "climb", "--start", "trial", cwd=tmp_path)[-1]
    assert rerun["edges"] == result.edges
    (tmp_path / "trial").write_text(build_bucas_link(PUZZLE, SOLUTION))
    assert cli_main.json("score", "trial", cwd=tmp_path)[0]["score"] == 24


def test_names_are_not_markup(cli_main):
    link = build_bucas_link(PUZZLE, SOLUTION).replace(PUZZLE.name, "[/bold]%1B[31m")
    output = cli_main("show", link, "--ascii").stdout
    assert output.isascii()
    assert "[/bold] [31m: 24/24" in output


def test_diff_lists_the_cycles(cli_main):
    links = build_bucas_link(PUZZLE, SOLUTION), build_bucas_link(PUZZLE, ROTATED)
    (summary,) = cli_main.json("diff", *links)
    assert [(c["length"], c["score"]) for c in summary["cycles"]] == [
        (1, PUZZLE.compute_score(ROTATED))
    ]
    assert "1,1 turns in place" in cli_main("diff", *links).stdout


def test_an_illegal_board_sets_the_exit_status(cli_main):
    result = cli_main("score", build_bucas_link(PUZZLE, SOLUTION), "--puzzle", "4x4", "--json")
    assert (result.returncode, json.loads(result.stdout)["legal"]) == (1, False)


def test_the_bundled_puzzles_are_listed(cli_main):
    assert {"4x4", "12x12", "official"} <= {summary["name"] for summary in cli_main.json("puzzles")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("info", "nowhere"), "bundled puzzles are 4x4"),
        (("score", "https://e2.bucas.name/#puzzle=x"), "put it in quotes"),
        (("export", "official", "--format", "png"), "format for boards"),
        (("generate", "65"), "sizes run from"),
        (("generate", "4", "--solution", "solution.toml"), "TOML holds no board"),
    ],
)
def test_bad_input_gives_a_one_line_error(cli_main, tmp_path, arguments, message):
    result = cli_main(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("command", "text"),
    [("info", r'{"width": "\ud800", "pieces": []}'), ("score", r'{"\udc00": 1, "board": [0]}')],
)
def test_lone_surrogate_in_json_gives_a_one_line_error(cli_main, tmp_path, command, text):
    (tmp_path / "cut.json").write_text(text)
    result = cli_main(command, tmp_path / "cut.json")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "half of a character" in result.stderr


def test_a_closed_standard_input_gives_a_one_line_error(cli):
    result = cli("info", "-", preexec_fn=lambda: os.close(0))
    assert (result.returncode, result.stderr) == (2, "e2tui: standard input: it is closed\n")
