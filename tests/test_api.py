import signal
from pathlib import Path

import numpy as np
import pytest

import e2tui
from e2tui.io.loading import load_board
from e2tui.puzzle.model import EMPTY, count_matched_seams


def test_the_result_is_recountable_and_saved(run_tempering):
    improvements = []
    result = run_tempering(on_improvement=improvements.append)
    puzzle = e2tui.load_puzzle("10x10")
    assert count_matched_seams(np.array(result.edges), result.width) == result.score
    assert load_board(result.run_dir, puzzle) == result.board
    assert (result.stopped, result.rounds, result.max_score) == ("rounds", 20, 180)
    assert "stopped='rounds'" in repr(result)
    assert tuple(improvements) == result.improvements
    assert improvements[-1].score == result.score


def test_a_reported_seed_repeats_the_run(run_tempering):
    first = run_tempering(seed=None)
    assert run_tempering(seed=first.seed).board == first.board


def test_it_stops_on_a_perfect_score():
    result = e2tui.solve("4x4", method="temper", seed=1, threads=1)
    assert (result.stopped, result.score) == ("solved", 24)
    assert e2tui.resume().rounds == result.rounds


def test_it_stops_at_the_target(run_tempering):
    result = run_tempering(rounds=None, target=100)
    assert result.stopped == "target"
    assert result.score >= 100


def test_the_result_is_at_least_the_start_board(run_tempering):
    first = run_tempering(rounds=500)
    assert run_tempering(start=first.run_dir, rounds=1, seed=2).score >= first.score
    partial = first.board[:50] + (EMPTY,) * 50
    assert run_tempering(start=partial, rounds=1).score >= e2tui.load_puzzle("10x10").compute_score(
        partial
    )


def test_nothing_is_written_without_save(run_tempering, runs_directory):
    result = run_tempering(save=False)
    assert (result.run_dir, result.saved) == (None, False)
    assert not list(runs_directory.iterdir())


def test_numpy_values_and_paths_are_accepted(run_tempering, tmp_path):
    temperatures = np.geomspace(0.2, 0.4, 3)
    result = run_tempering(seed=np.int64(3), rungs=None, temperatures=temperatures, out=tmp_path)
    assert (result.seed, Path(result.run_dir)) == (3, tmp_path)


def test_ctrl_c_returns_the_result_and_restores_the_handler(run_tempering):
    handler = signal.getsignal(signal.SIGINT)
    result = run_tempering(rounds=None, on_improvement=lambda _: signal.raise_signal(signal.SIGINT))
    assert result.stopped == "interrupted"
    assert signal.getsignal(signal.SIGINT) is handler


def test_sigterm_is_reraised_once_the_run_is_saved(run_tempering, tmp_path):
    stored = []
    previous_handler = signal.signal(
        signal.SIGTERM, lambda *_: stored.append((tmp_path / "checkpoint.json").read_text())
    )
    try:
        run_tempering(
            rounds=None, out=tmp_path, on_improvement=lambda _: signal.raise_signal(signal.SIGTERM)
        )
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    assert '"stopped":"terminated"' in stored[0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rungz": 3}, "rungz"),
        ({"method": "magic"}, "magic"),
        ({"seconds": "ten"}, "seconds"),
        ({"seed": -1}, "--seed"),
        ({"threads": 0}, "--threads"),
        ({"target": 181}, "--target"),
        ({"start": [0, 1]}, "2 cells"),
    ],
)
def test_a_bad_argument_is_named_and_leaves_no_directory(
    run_tempering, runs_directory, options, cause
):
    with pytest.raises(e2tui.UserError, match=cause):
        run_tempering(**options)
    assert not list(runs_directory.iterdir())


def test_a_puzzle_loads_from_a_path_object(tmp_path):
    (tmp_path / "tiny.txt").write_text("0 0 1 1\n" * 4)
    assert e2tui.load_puzzle(tmp_path / "tiny.txt", size="2x2").name == "tiny"


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (e2tui.solve, {"second": 1}, "second is unknown: did you mean seconds?"),
        (
            e2tui.solve,
            {"seconds": "ten"},
            "--seconds takes a duration such as 90, 10s, 15m, 8h or 2d, not 'ten'",
        ),
        (e2tui.solve, {"seconds": [10]}, "seconds must be a number, not [10]"),
        (e2tui.solve, {"rungs": 2.5}, "rungs must be an integer, not 2.5"),
        (e2tui.solve, {"temperatures": [1, "x"]}, "temperatures[1] must be a number, not 'x'"),
        (e2tui.solve, {"puzzle": 8}, "puzzle must be a string or a path, not 8"),
        (e2tui.solve, {"out": 8}, "out must be a string or a path, not 8"),
        (e2tui.solve, {"save": "no"}, "save must be true or false, not 'no'"),
        (e2tui.solve, {"seed": 1j}, "seed must be an integer, not 1j"),
        (e2tui.solve, {"on_improvement": 1}, "on_improvement must be a function, not 1"),
        (e2tui.resume, {"round": 1}, "round is unknown: did you mean rounds?"),
        (e2tui.resume, {"run": 8}, "run must be a string or a path, not 8"),
    ],
)
def test_error_names_the_keyword_and_its_value(function, options, message):
    with pytest.raises(e2tui.UserError) as raised:
        function(**options)
    assert str(raised.value) == message


def test_result_starts_or_resumes_a_run(run_tempering):
    first = run_tempering(rounds=200, save=False)
    second = e2tui.solve(start=first, method="temper", rounds=1, threads=1)
    assert (second.puzzle, second.improvements[0].score) == (first.puzzle, first.score)
    assert e2tui.resume(second, rounds=1).rounds == 2
    with pytest.raises(e2tui.UserError, match="start is a result for 10x10, not for official"):
        e2tui.solve("official", start=first)


def test_solve_and_the_command_line_resolve_puzzle_names_alike(cli_main, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("8x8", "official"):
        (tmp_path / name).write_text("0 0 1 1\n" * 4)
    for arguments, max_score in [(["8x8"], 4), (["6x6"], 60), ([], 480)]:
        assert e2tui.solve(*arguments, method="climb", rounds=1).max_score == max_score
        result = cli_main.json("run", *arguments, "--method", "climb", "--rounds", 1)[-1]
        assert result["max_score"] == max_score
