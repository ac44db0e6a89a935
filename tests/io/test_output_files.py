"""Output files are replaced atomically, and only under a known extension."""

import os
import resource
import stat

import pytest

from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.puzzle.generator import generate_puzzle


def limit_file_size(byte_count):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, byte_count))


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


@pytest.mark.parametrize("old_files", [{}, {"out.toml": "old"}])
@pytest.mark.parametrize("command", [("export", "official"), ("generate", 8)])
def test_failed_write_changes_no_file(cli, tmp_path, command, old_files):
    for name, text in old_files.items():
        (tmp_path / name).write_text(text)
    arguments = *command, "--out", "out.toml", "--force"
    result = cli(*arguments, cwd=tmp_path, preexec_fn=limit_file_size(500))
    assert (result.returncode, result.stderr) == (2, "e2tui: out.toml: File too large\n")
    assert read_directory(tmp_path) == old_files


def test_generate_replaces_both_files_or_neither(cli, tmp_path):
    (tmp_path / "p.txt").write_text("old")
    arguments = "generate", 8, "--out", "p.txt", "--solution", "s.json", "--force"
    result = cli(*arguments, cwd=tmp_path, preexec_fn=limit_file_size(1000))
    assert (result.returncode, result.stderr) == (2, "e2tui: s.json: File too large\n")
    assert read_directory(tmp_path) == {"p.txt": "old"}


def test_replacement_keeps_symlink_and_mode(cli_main, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.txt"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target.name)
    assert cli_main("export", "4x4", "--out", link, "--force").returncode == 0
    assert link.is_symlink()
    assert (target.read_text()[:4], stat.S_IMODE(target.stat().st_mode)) == ("4 4\n", 0o640)


def test_dev_stdout_appends_to_a_redirected_file(cli, tmp_path):
    log = tmp_path / "log"
    log.write_text("old\n")
    with log.open("a") as file:
        assert cli("export", "4x4", "--out", "/dev/stdout", stdout=file).returncode == 0
    assert log.read_text().startswith("old\n4 4\n")


def test_named_pipe_is_written_not_replaced(cli, tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert cli("export", "4x4", "--out", pipe).returncode == 0
        assert reader.read().startswith("4 4\n")
    assert pipe.is_fifo()


@pytest.mark.parametrize(
    "arguments",
    [
        ("export", build_bucas_link(*generate_puzzle(4, 4, 2, 3, seed=1)), "--out", "x.jpg"),
        ("export", "4x4", "--out", "x.xls"),
        ("generate", 4, "--out", "x.xls"),
        ("generate", 4, "--out", "x.toml", "--solution", "x.jpg"),
    ],
)
def test_unknown_extension_lists_the_known_ones(cli_main, tmp_path, arguments):
    result = cli_main(*arguments, cwd=tmp_path)
    assert (result.returncode, read_directory(tmp_path)) == (2, {})
    assert (
        "is unknown; use one of .json, .toml, .url, .svg, .png, .csv, .txt, .dat" in result.stderr
    )


def test_format_option_allows_any_extension(cli_main, tmp_path):
    assert (
        cli_main("export", "4x4", "--format", "table", "--out", tmp_path / "x.xls").returncode == 0
    )
    assert (tmp_path / "x.xls").read_text().startswith("4 4\n")


@pytest.mark.parametrize(("inner_colour_count", "exit_status"), [(17, 0), (18, 2)])
def test_links_stop_at_22_colours(cli_main, tmp_path, inner_colour_count, exit_status):
    colours = "--frame-colours", 5, "--inner-colours", inner_colour_count
    cli_main("generate", 10, *colours, "--solution", tmp_path / "s.json")
    result = cli_main("export", tmp_path / "s.json")
    assert result.returncode == exit_status
    assert ("colours up to 22" in result.stderr) == bool(exit_status)
    assert ('"url"' in (tmp_path / "s.json").read_text()) != bool(exit_status)
