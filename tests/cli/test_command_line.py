import inspect
import os
from importlib.metadata import version

import pytest
import typer

from e2tui.cli.app import app
from e2tui.cli.help import COMMAND_GROUPS
from e2tui.cli.options.groups import build_option_group
from e2tui.options import parse_megabytes, parse_temperatures
from e2tui.search.registry import Settings


def test_every_setting_is_an_option_with_the_same_default():
    parameters = inspect.signature(build_option_group(Settings)).parameters
    assert tuple(parameters) == Settings.__struct_fields__
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    assert build_option_group(Settings)(**defaults) == Settings()


def test_options_are_parsed_into_settings():
    settings = build_option_group(Settings)(temperatures="0.2, 0.3", memory="2G", tune=True)
    assert settings == Settings(temperatures=(0.2, 0.3), memory=2000, tune=True)


@pytest.mark.parametrize(
    ("size", "megabytes"),
    [("500M", 500), ("2G", 2000), ("1.5 gb", 1500), ("2GiB", 2000), ("800", 800), (".5g", 500)],
)
def test_memory_sizes(size, megabytes):
    assert parse_megabytes(size) == megabytes


@pytest.mark.parametrize("text", ["0.2,0.3", "0.2 0.3", "[0.2, 0.3]", ".2,.3,"])
def test_temperature_lists(text):
    assert parse_temperatures(text) == (0.2, 0.3)


@pytest.mark.parametrize("command", ["", *typer.main.get_command(app).commands])
def test_every_help_shows_examples(cli_main, command):
    result = cli_main(*command.split(), "--help")
    assert result.returncode == 0
    assert f"e2tui {command}" in result.stdout.partition("Example")[2]


def test_the_root_help_fits_one_screen_and_names_every_command(cli_main, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert len(cli_main("--help").stdout.splitlines()) < 24
    listed = [name for names in COMMAND_GROUPS for name in names]
    commands = typer.main.get_command(app).commands
    assert sorted(listed) == sorted(name for name in commands if not commands[name].hidden)


@pytest.mark.parametrize("command", ["watch", "run", "sample", "batch"])
def test_the_first_screen_of_help_has_the_main_options(cli_main, command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    first_screen = cli_main(command, "--help").stdout.splitlines()[:24]
    flags = {line.split()[0] for line in first_screen if line.startswith("  --")}
    assert flags >= {"--seconds", "--clues", "--out"}


def test_version(cli_main):
    result = cli_main("--version")
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == f"e2tui {version('e2tui')}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("rnu", "Did you mean"),
        ("run --secnods 1", "--seconds"),
        ("run --seconds soon", "--seconds"),
        ("run --seconds nan", "--seconds"),
        ("run --method magic", "temper"),
        ("run --method temper --width 5", "--width needs"),
        ("run --memory lots", "500M"),
        ("run --temperatures hot,cold", "--temperatures"),
        ("run --target 481", "480"),
        ("run --out caf\udce9", "UTF-8"),
        ("run --out=", "empty"),
        ("resume ~no-such-user", "no-such-user"),
        ("run --clues 3", "--clues"),
        ("run missing\x1b[2J.txt", "missing"),
        ("run --start missing.json", "missing.json"),
        ("--clues 5", "needs a terminal"),
        ("", "needs a terminal"),
        ("10x10", "needs a terminal"),
        ("resume", "no run"),
        ("resume nowhere", "nowhere"),
        ("attach", "no live run"),
        ("stop", "no live run"),
        ("run --rounds 1.5", "e2tui: --rounds must be an integer, not '1.5'"),
        ("run --cold warm", "e2tui: --cold must be a number, not 'warm'"),
        ("run --schedule x", "--schedule must be one of geometric, linear, logarithmic, not 'x'"),
        ("lab 7", "DEMO must be an integer from 1 to 6, not "),
        ("bench --seeds 0", "--seeds must be an integer of at least 1, not "),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli_main, runs_directory, arguments, cause):
    result = cli_main(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert result.stderr.removesuffix("\n").isprintable()
    assert not list(runs_directory.iterdir())


def test_the_shell_completes_options(cli):
    completion_variables = {
        "_E2TUI_COMPLETE": "complete_bash",
        "COMP_WORDS": "e2tui run --met",
        "COMP_CWORD": "2",
    }
    assert cli(env=os.environ | completion_variables).stdout.split() == ["--method"]
