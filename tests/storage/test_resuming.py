import shlex
import shutil
import signal
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import e2tui
from e2tui.runtime.requests import ResumeRequest, open_run
from e2tui.search.registry import METHODS, takes_setting
from e2tui.storage.checkpoint import (
    ISLANDS_ENGINE,
    CorruptCheckpointError,
    decode_checkpoint,
    encode_checkpoint,
)
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_writer import RECOVERED

FORMAT_1 = Path(__file__).with_name("format_1")


def test_100_rounds_and_100_more_are_200_rounds_on_any_thread_count(run_tempering):
    uninterrupted = run_tempering(rounds=200)
    run_tempering(rounds=100)
    resumed = e2tui.resume(rounds=100, threads=2)
    assert (resumed.rounds, resumed.board) == (200, uninterrupted.board)
    assert [(each.score, each.source) for each in resumed.improvements[-1:]] == [
        (each.score, each.source) for each in uninterrupted.improvements[-1:]
    ]
    states = [
        RunDirectory(Path(run.run_dir)).read_checkpoint()[0].search
        for run in (uninterrupted, resumed)
    ]
    assert states[0] == states[1]


@pytest.mark.filterwarnings("ignore:Too short to trust")
@pytest.mark.parametrize("method", [method for method in METHODS if method != "anneal"])
def test_a_resumed_run_equals_an_uninterrupted_one(method, monkeypatch):
    """Annealing is excluded because its cooling schedule depends on the round limit."""
    monkeypatch.setattr("e2tui.search.beam.strategy.ROUND_PLACEMENTS", 300_000)
    options = {"method": method, "seed": 1, "threads": 1}
    if takes_setting(method, "width"):
        options["width"] = 500  # A checkpoint holds no partial pass, so each must fit in a round.
    uninterrupted = e2tui.solve("12x12", rounds=6, **options)
    first = e2tui.solve("12x12", rounds=3, **options)
    resumed = e2tui.resume(rounds=3)
    assert (resumed.run_dir, resumed.rounds) == (first.run_dir, 6)
    assert resumed.board == uninterrupted.board
    assert resumed.improvements[: len(first.improvements)] == first.improvements
    assert resumed.seconds >= first.seconds  # Both are rounded to milliseconds.


@pytest.mark.parametrize("method", ["temper", "anneal"])
def test_an_interrupted_run_finishes_its_own_limit(method):
    options = {"method": method, "rounds": 300, "moves": 50, "seed": 1, "threads": 1}
    interrupted = e2tui.solve(
        "10x10", **options, on_improvement=lambda _: signal.raise_signal(signal.SIGINT)
    )
    assert interrupted.rounds < 300
    with pytest.warns(UserWarning, match="own limit of 300 rounds"):
        assert e2tui.resume().board == e2tui.solve("10x10", **options).board


def test_a_board_saved_after_the_checkpoint_is_recovered(run_tempering, tmp_path):
    run_tempering(rounds=1, out=tmp_path)
    old_checkpoint = (tmp_path / "checkpoint.json").read_bytes()
    later = e2tui.resume(rounds=500)
    (tmp_path / "checkpoint.json").write_bytes(old_checkpoint)
    resumed = e2tui.resume(rounds=1)
    assert (resumed.rounds, resumed.board) == (2, later.board)
    assert resumed.improvements[-1].source == RECOVERED


@pytest.mark.parametrize(
    "corrupt_data",
    [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: bytes(len(data)),
        lambda data: data.replace(b'"seed":1', b'"seed":3'),
    ],
)
def test_a_corrupt_checkpoint_falls_back_with_a_warning(run_tempering, tmp_path, corrupt_data):
    best_board = run_tempering(out=tmp_path).board
    directory = RunDirectory(tmp_path)
    directory.checkpoint_path.write_bytes(corrupt_data(directory.checkpoint_path.read_bytes()))
    with pytest.warns(UserWarning, match="damaged.*previous checkpoint"):
        result = e2tui.resume(rounds=1)
    assert (result.seed, result.board) == (1, best_board)


@pytest.mark.filterwarnings("error")
def test_a_kill_between_the_renames_of_a_save_is_not_reported_as_damage(run_tempering, tmp_path):
    first, directory = run_tempering(out=tmp_path), RunDirectory(tmp_path)
    directory.checkpoint_path.replace(directory.previous_checkpoint_path)
    assert e2tui.resume(rounds=1).rounds == first.rounds + 1


def test_a_corrupt_checkpoint_never_replaces_the_valid_one(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    directory = RunDirectory(tmp_path)
    directory.checkpoint_path.write_text("{")
    valid = directory.previous_checkpoint_path.read_bytes()
    directory.lock()
    directory.write_checkpoint(directory.read_checkpoint()[0])
    directory.unlock()
    assert directory.previous_checkpoint_path.read_bytes() == valid


def test_with_both_checkpoints_corrupt_the_best_board_is_offered(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    for path in tmp_path.glob("checkpoint*"):
        path.write_text("")
    with pytest.raises(e2tui.UserError, match=r"--start .*best\.json"):
        e2tui.resume(tmp_path)
    assert not RunDirectory(tmp_path).is_live()


@pytest.mark.parametrize(("puzzle", "clues"), [("10x10", None), ("official", 5)])
def test_the_offered_command_keeps_the_puzzle_and_its_rules(cli_main, tmp_path, puzzle, clues):
    first = e2tui.solve(puzzle, clues=clues, method="climb", seed=1, out=tmp_path / "my run")
    for path in tmp_path.glob("*/checkpoint*"):
        path.write_text("")
    with pytest.raises(e2tui.UserError) as error:
        e2tui.resume(first.run_dir)
    command = shlex.split(str(error.value).partition("continue with: e2tui")[2])
    second = cli_main.json(*command, "--method", "climb")[-1]
    assert (second["rules"], second["edges"]) == (first.rules, first.edges)


def test_resuming_on_the_wrong_engine_is_rejected_and_changes_nothing(cli, run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    with pytest.raises(e2tui.UserError, match="this run is local"):
        open_run(ResumeRequest(run_dir=str(tmp_path), scheduler="never connected to"))
    directory = RunDirectory(tmp_path)
    islands = msgspec.structs.replace(directory.read_checkpoint()[0], engine=ISLANDS_ENGINE)
    directory.checkpoint_path.write_bytes(encode_checkpoint(islands))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = cli("resume", tmp_path, "--detach")
    assert (result.returncode, result.stdout, "--scheduler" in result.stderr) == (2, "", True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_corrupt_best_board_is_written_again(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    (tmp_path / "best.json").write_text('{"edges": [[')
    result = e2tui.resume(rounds=1)
    assert f'"score":{result.score},' in (tmp_path / "best.json").read_text()


def test_an_indented_checkpoint_is_valid(run_tempering, tmp_path):
    rounds = run_tempering(out=tmp_path).rounds
    directory = RunDirectory(tmp_path)
    indented = msgspec.json.format(directory.checkpoint_path.read_bytes())
    directory.checkpoint_path.write_bytes(indented.replace(b"\n", b"\r\n"))
    checkpoint, notice = directory.read_checkpoint()
    assert (checkpoint.rounds, notice) == (rounds, None)


def test_a_newer_format_is_rejected_and_not_modified(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    (tmp_path / "checkpoint.json").write_text('{"format": 99}')
    with pytest.raises(e2tui.UserError, match="newer e2tui"):
        e2tui.resume(rounds=1)
    assert (tmp_path / "checkpoint.json").read_text() == '{"format": 99}'


@settings(derandomize=True, database=None, deadline=None)
@given(st.data())
def test_every_changed_byte_is_detected(data):
    stored = bytearray((FORMAT_1 / "temper" / "checkpoint.json").read_bytes().strip())
    body = stored.index(b"crc32")
    stored[data.draw(st.integers(body, len(stored) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(CorruptCheckpointError):
        decode_checkpoint(bytes(stored))


@pytest.mark.parametrize(
    ("method", "stored_rounds", "stored_score", "resumed_score"),
    [
        ("hybrid", 9, 256, 256),
        ("build", 2, 255, 255),
        ("temper", 30, 244, 244),
        ("anneal", 30, 242, 242),
        ("climb", 30, 137, 139),
        ("restart", 25, 196, 198),
    ],
)
def test_format_1_still_opens(tmp_path, method, stored_rounds, stored_score, resumed_score):
    """Never regenerate these directories. The expected values are those of version 0.1.0."""
    shutil.copytree(FORMAT_1 / method, tmp_path, dirs_exist_ok=True)
    stored, notice = RunDirectory(tmp_path).read_checkpoint()
    assert (notice, stored.rounds, stored.score) == (None, stored_rounds, stored_score)
    result = e2tui.resume(tmp_path, rounds=1, threads=1)
    assert (result.method, result.seed, result.width) == (method, 1, 12)
    assert (result.rounds, result.score) == (stored_rounds + 1, resumed_score)
    assert (result.board == stored.best) == (resumed_score == stored_score)
    assert result.improvements[: len(stored.improvements)] == stored.improvements
