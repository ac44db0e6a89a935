import errno
import json
from collections import Counter
from pathlib import Path

import pytest
from board_files import load_checked_boards

import e2tui
from e2tui.puzzle.generator import generate_puzzle
from e2tui.storage.run_directory import RunDirectory

PUZZLE = e2tui.load_puzzle("10x10")


def read_lines(run_dir):
    return [json.loads(line) for line in Path(run_dir, "boards.jsonl").read_text().splitlines()]


def list_fingerprints(run_dir):
    return [line["fingerprint"] for line in read_lines(run_dir)]


@pytest.mark.parametrize("method", ["hybrid", "build", "temper", "anneal", "climb", "restart"])
def test_every_method_keeps_distinct_boards_and_finds_the_same_best(method):
    rounds = 1 if method in ("hybrid", "build") else 30
    options = {"moves": 300} if method in ("temper", "anneal") else {}
    options |= {"method": method, "rounds": rounds, "seed": 1, "threads": 1}
    plain = e2tui.solve(PUZZLE, **options)
    assert {line["score"] for line in read_lines(plain.run_dir)} == {plain.score}
    result = e2tui.solve(PUZZLE, keep=plain.score - 8, keep_limit=300, **options)
    assert result.board == plain.board
    scores = [*map(PUZZLE.compute_score, result.kept_boards)]
    assert scores == [line["score"] for line in read_lines(result.run_dir)]
    assert scores == sorted(scores, reverse=True)
    assert plain.score == scores[0] > scores[-1] >= plain.score - 8
    assert len(set(list_fingerprints(result.run_dir))) == len(scores) == result.kept_count


def test_the_beam_reports_all_of_its_complete_boards():
    puzzle = e2tui.load_puzzle("official")
    result = e2tui.solve(puzzle, method="build", width=200, rounds=6, keep=440, seed=1, threads=1)
    state = json.loads(Path(result.run_dir, "checkpoint.json").read_text())["run"]["search"]
    counts = {int(score): count for score, count in state["builder"]["final_counts"].items()}
    assert len(counts) > 3
    assert Counter(map(puzzle.compute_score, result.kept_boards)) == counts


def test_the_limit_keeps_the_best(run_tempering):
    everything = read_lines(run_tempering(keep=0).run_dir)
    assert len(everything) > 50
    limited = list_fingerprints(run_tempering(keep=0, keep_limit=7).run_dir)
    assert limited == [line["fingerprint"] for line in everything[:7]]


def test_resuming_keeps_earlier_boards_and_drops_an_incomplete_line(run_tempering):
    result = run_tempering(keep=0)
    earlier = list_fingerprints(result.run_dir)
    path = Path(result.run_dir, "boards.jsonl")
    path.write_bytes(path.read_bytes() + b'{"score":150,"fingerprint":"12')
    assert len(load_checked_boards(str(path), None)) == len(earlier)
    resumed = e2tui.resume(result, rounds=20, keep=result.score)
    later = list_fingerprints(result.run_dir)
    assert set(earlier) < set(later)
    assert len(set(later)) == len(later) == len(resumed.kept_boards)


def test_a_file_with_foreign_lines_is_preserved(run_tempering):
    result = run_tempering(keep=0)
    path = Path(result.run_dir, "boards.jsonl")
    path.write_bytes(edited := b"my notes\n" + path.read_bytes())
    with pytest.warns(UserWarning, match="boards.damaged.jsonl"):
        assert e2tui.resume(result, rounds=1).kept_count >= result.kept_count
    assert path.with_name("boards.damaged.jsonl").read_bytes() == edited


def test_boards_are_written_once_a_full_disk_recovers(run_tempering, monkeypatch):
    write_boards, failures = RunDirectory.write_boards, [OSError(errno.ENOSPC, "No space")]

    def fail_once(*arguments, **options):
        if failures:
            raise failures.pop()
        write_boards(*arguments, **options)

    monkeypatch.setattr(RunDirectory, "write_boards", fail_once)
    with pytest.warns(UserWarning, match="No space|writable again"):
        result = run_tempering(keep=0)
    assert result.saved
    assert len(read_lines(result.run_dir)) == result.kept_count > 50


def test_colours_without_a_letter_read_back():
    puzzle, _ = generate_puzzle(7, 6, 5, 30, seed=1, clues=1)
    result = e2tui.solve(puzzle, method="restart", rounds=5, keep=0, seed=1, threads=1)
    checked = load_checked_boards(f"{result.run_dir}/boards.jsonl", None)
    assert [each.get_drawable()[1] for each in checked] == result.kept_boards
    assert all(each.puzzle.pieces == puzzle.pieces for each in checked)
    assert set(result.kept_boards) < set(e2tui.resume(result, rounds=5).kept_boards)


def test_a_killed_run_loses_no_board(cli, wait_until, tmp_path):
    options = "--method", "restart", "--threads", 1, "--keep", 0, "--keep-limit", 100_000
    process = cli.start("run", "10x10", *options, "--out", tmp_path / "run")
    path = tmp_path / "run" / "boards.jsonl"
    wait_until(lambda: path.exists() and path.read_bytes().count(b"\n") > 100)
    process.kill()
    process.wait()
    saved = {each.grid for each in load_checked_boards(str(path), None)}
    e2tui.resume(tmp_path / "run", rounds=1)
    assert saved <= {each.grid for each in load_checked_boards(str(path), None)}


def test_a_score_above_the_maximum_is_refused():
    with pytest.raises(e2tui.UserError, match=r"--keep.*180"):
        e2tui.solve(PUZZLE, keep=181, rounds=1)
