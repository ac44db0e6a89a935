"""Input files are parsed as intended, or rejected with a specific error message."""

import resource

import pytest

import e2tui
from e2tui.io.export import export_puzzle

PUZZLE = e2tui.load_puzzle("4x4")
TABLE = export_puzzle(PUZZLE, "table").decode()


@pytest.mark.parametrize(
    ("header", "row_format", "message"),
    [
        ("id,up,right,down,left", "{id},{0},{1},{2},", 'the column "left" is empty'),
        ("id,up,right,down,left", "{id},{0},,{2},{3}", 'the column "right" is empty'),
        ("up,right,down,left", "{0},{1},{2},", 'the column "left" is empty'),
        ("id,up,right,down,left", "{id},{0},{1},{2}", "the first column numbers the pieces"),
        ("", "{0} {1} {2} {id}", "the last column numbers the pieces"),
        ("id,up,right,down,left\n0,about 3,1,1,1", "{id},{0},{1},{2},{3}", 'line 2: "about 3"'),
    ],
)
def test_table_with_missing_colours_is_rejected(cli_main, tmp_path, header, row_format, message):
    first_id = 2 if "about" in header else 1
    rows = [row_format.format(*sides, id=n) for n, sides in enumerate(PUZZLE.pieces, first_id)]
    (tmp_path / "pieces.csv").write_text("\n".join([header, *rows]))
    result = cli_main("info", tmp_path / "pieces.csv")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


def test_file_takes_precedence_over_bundled_name(cli_main, tmp_path):
    for name in ("8x8", "official"):
        (tmp_path / name).write_text(TABLE)
    (tmp_path / "6x6").mkdir()
    expected_widths = {("8x8",): 4, ("bundled:8x8",): 8, ("6x6",): 6, (): 16}
    for arguments, width in expected_widths.items():
        assert cli_main.json("info", *arguments, cwd=tmp_path)[0]["width"] == width
    assert cli_main("export", "8x8", cwd=tmp_path).stdout == TABLE
    assert [summary["width"] for summary in cli_main.json("puzzles", cwd=tmp_path)].count(4) == 1


def test_run_without_clues_keeps_its_rules(cli_main, tmp_path):
    options = "--method", "anneal", "--rounds", 1, "--threads", 1
    cli_main.json("run", "--clues", 0, *options, "--out", tmp_path / "first")
    cli_main.json("run", tmp_path / "first", *options, "--out", tmp_path / "second")
    for source in (tmp_path / "first" / "best.json", tmp_path / "second", "first"):
        assert cli_main.json("info", source)[0]["rules"] == "no clues"
    assert cli_main.json("info", "first", "--clues", 5)[0]["rules"] == "five clues"


@pytest.mark.parametrize("file_format", ["table", "json", "toml"])
def test_exported_official_set_without_clues_keeps_its_rules(cli_main, tmp_path, file_format):
    path = tmp_path / "official.txt"
    cli_main("export", "official", "--clues", 0, "--format", file_format, "--out", path)
    assert cli_main.json("info", path)[0]["rules"] == "no clues"


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("info", " " * 1_000_000 + "title\n" + TABLE, "piece table"),
        ("batch", "\n" * 1_000_000 + "seeds = 1", "needs a limit"),
        ("batch", "rungs = 4\nmethod = 'climb'\n" + "[[arm]]\n" * 50_000, "needs --method"),
    ],
    ids=["spaces", "blank lines", "arms"],
)
def test_large_input_is_read_in_linear_time(cli, tmp_path, command, text, message):
    """A quadratic reader would need many minutes, and be killed at the CPU limit."""
    (tmp_path / "input.toml").write_text(text)
    result = cli(
        command,
        tmp_path / "input.toml",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (30, 30)),
    )
    assert message in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("info", '{"width": "wide", "height": 2, "pieces": []}', "width must be an integer"),
        ("info", "width = 2\npieces = []", "height is missing"),
        ("info", "width = = 2\npieces = []", "broken TOML: at line 1, column 9, in 'width = = 2'"),
        ("info", '{"width": 2,\n"pieces": [', "broken JSON: at line 2, the end of the text"),
        ("info", '{"pieces": [' + "1" * 5000 + "]}", "an integer has too many digits"),
        ("score", '{"edges": [[0, 0, 1, 200]]}', "edges[0][3] must be an integer from 0 up to 127"),
        ("batch", "rounds = 1\nrounds = 2\nseeds = 1", "a repeated key"),
    ],
    ids=range(7),
)
def test_error_is_in_the_users_terms(cli_main, tmp_path, command, text, message):
    (tmp_path / "input.toml").write_text(text)
    result = cli_main(command, tmp_path / "input.toml")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("command", ["info", "batch"])
def test_clues_option_given_a_file_names_the_pins_option(cli_main, command):
    result = cli_main(command, "4x4", "--clues", "clues.txt")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "not 'clues.txt'; for a file of clues, give --pins FILE" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": 8}, "source must be a string, not 8"),
        ({"clues": "five"}, "clues must be an integer, not 'five'"),
        ({"pins": "1,0,0"}, "pins must be a list, each item a string"),
        ({"pins": [(1, 0, 0)]}, r"pins\[0\] must be a string"),
        ({"size": (4, 4)}, "size must be a string"),
    ],
)
def test_load_puzzle_checks_argument_types(arguments, message):
    with pytest.raises(e2tui.UserError, match=message):
        e2tui.load_puzzle(**{"source": "4x4"} | arguments)
