"""Passes that share thresholds form one beam, whatever the memory, threads and interruptions."""

import math
import re
import signal
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.beam import cpu_backend
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.state import BeamSummary
from e2tui.search.beam.summary import NO_PRESSURE, compute_soft_score, merge_summary
from e2tui.search.beam.worker import BeamWorker
from e2tui.search.engine import Search
from e2tui.search.registry import Settings


@pytest.fixture
def narrow_passes(monkeypatch):
    """Limit a pass to a width of 1,024, so that a short search takes many."""
    monkeypatch.setattr(cpu_backend, "PASS_PLACEMENTS_PER_THREAD", 1024 * 256)


def test_the_soft_score_follows_its_definition():
    expected = 480 + math.log(math.exp(-3.5 * 17) + 40 * math.exp(-3.5 * 18)) / 3.5
    assert compute_soft_score({463: 1, 462: 40}) == pytest.approx(expected)
    assert compute_soft_score({}) is None


def test_shared_thresholds_move_work_from_weak_passes_to_strong_ones(
    official, build_job, short_lookahead
):
    worker, beam = BeamWorker(official, CpuBackend(1, 1e8)), BeamSummary()
    root_counts, deferred_counts = [], []
    while beam.width < 40 * 1024 or beam.deferred:
        counts = deferred_counts if beam.deferred else root_counts
        job = build_job(1024, summary=beam, seed=len(root_counts + deferred_counts), seconds=0)
        result = worker.run_job(job, lambda: False)
        beam.deferred = []
        merge_summary(beam, result.addition)
        counts.append(result.placement_count)
    assert len(root_counts) == 40
    assert min(root_counts) < root_counts[0] / 4
    assert max(deferred_counts) > root_counts[0] / 2
    assert 0.5 < sum(root_counts + deferred_counts) / (40 * root_counts[0]) < 2.5


@pytest.mark.parametrize(
    ("method", "width", "rounds"), [("build", 7000, 2), ("hybrid", 7000, 3), ("hybrid", None, 3)]
)
def test_a_run_that_is_stopped_at_any_time_ends_in_the_same_state(
    official, run_search, narrow_passes, monkeypatch, method, width, rounds
):
    expected = run_search(official, rounds, method, width=width).get_state()
    monkeypatch.setattr("e2tui.search.engine.SLICE_SECONDS", 0.002)
    settings, rng = Settings(method=method, width=width), np.random.default_rng(0)
    search, stop_count = Search(official, settings, 1, 1), 0
    while search.rounds < rounds:
        search.advance(None, rounds - search.rounds)
        if stop_count < 12 and rng.random() < 0.15:
            state, stop_count = search.get_state(), stop_count + 1
            search.close()
            search = Search(official, settings, 1, 1 + stop_count % 3, state=state)
    search.close()
    assert stop_count > 2
    assert msgspec.json.decode(search.get_state()) == msgspec.json.decode(expected)


def test_a_resumed_run_continues_at_the_width_it_had_reached(official, run_search, narrow_passes):
    before = run_search(official, 3, "build")
    reached = before.get_status().beam.width
    after = run_search(official, 0, "build", state=before.get_state())
    assert after.get_status().beam.width == reached > 4 * 1024
    assert run_search.advance(after, 2).get_status().beam.width > reached


def test_a_resumed_run_does_not_repeat_the_inference_that_would_replace_its_beam(run_search):
    puzzle, _ = generate_puzzle(16, 16, 5, 17, seed=1, clues=90)
    pinned = {tile // 4 for _, tile in puzzle.pins}
    inner = [i for i, piece in enumerate(puzzle.pieces) if 0 not in piece and i not in pinned]
    mirrored = [piece[::-1] if i in inner[:7] else piece for i, piece in enumerate(puzzle.pieces)]
    puzzle = msgspec.structs.replace(puzzle, pieces=tuple(mirrored))
    before = run_search(puzzle, 3, "build")
    after = run_search(puzzle, 1, "build", state=before.get_state())
    assert after.get_status().beam.width >= before.get_status().beam.width > 1000


def test_passes_of_a_fixed_width_are_fitted_to_a_time_limit(official, run_search):
    """The time left is given, not measured: one millisecond is too short for a full pass."""
    search = run_search(official, 0, "build", width=10**9)
    while search.get_status().beam.passes < 2:
        search.advance(0.001, None)
    assert search.get_status().beam.width < 10_000


def test_a_beam_of_another_heuristic_version_starts_again(official, run_search):
    before = run_search(official, 1, "build")
    state = msgspec.json.decode(before.get_state())
    state["builder"]["beam"]["heuristic_version"] += 1
    after = run_search(official, 0, "build", state=msgspec.Raw(msgspec.json.encode(state)))
    assert (after.get_status().beam.width, after.best) == (0, before.best)


def test_a_killed_run_resumes_to_the_board_of_an_uninterrupted_one(cli, tmp_path, wait_until):
    options = "--method", "build", "--width", 20_000, "--rounds", 2, "--seed", 5
    expected = cli.json("run", *options, "--threads", 1)[-1]
    process = cli.start("run", *options, "--threads", 2, "--out", tmp_path, "--json")
    while '"builder' not in process.stdout.readline():
        pass
    process.send_signal(signal.SIGKILL)
    process.wait()
    actual = cli.json("resume", tmp_path, "--threads", 3, "--memory", "400M")[-1]
    keys = "board", "placements", "soft_score", "effective_width", "rounds"
    assert [actual[key] for key in keys] == [expected[key] for key in keys]
    assert actual["effective_width"] == 20_000
    assert actual["score"] <= actual["soft_score"] < actual["score"] + 2


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_width_far_beyond_the_memory_stays_within_it(cli, run_search, official):
    run_search(official, 1, "build", width=10)  # The compiler's memory is not the subject.
    options = "--method", "build", "--width", 10**9, "--memory", "400M", "--threads", 4
    process = cli.start("run", "12x12", *options, "--json")
    for line in map(msgspec.json.decode, process.stdout):
        assert line["event"] != "notice"
        if line.get("effective_width", 0) > 250_000:
            break
    # `ru_maxrss` would include the memory of this process, from which the run was forked.
    status = Path(f"/proc/{process.pid}/status").read_text()
    peak_bytes = 1024 * int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])
    assert 200e6 < peak_bytes < 400e6


def test_a_pass_that_runs_out_of_time_still_returns_boards(official, build_job):
    worker = BeamWorker(official, CpuBackend(1, 1e9))
    worker.start_job(build_job(30_000, is_repeatable=False))
    while worker.get_progress().fraction < 0.6:
        worker.advance(math.inf, None)
    count_in_time, result = worker.placements_in_progress, None
    while result is None:
        result = worker.advance(math.inf, 0.0)
    assert official.compute_score(result.finalists[0]) > 440
    assert result.placement_count < 1.05 * count_in_time


def test_a_pass_too_narrow_to_look_ahead_fully_sets_no_thresholds(official, build_job):
    worker = BeamWorker(official, CpuBackend(1, 1e8))
    narrow, wide = (worker.run_job(build_job(width), lambda: False) for width in (200, 8000))
    assert max(narrow.addition.log_pressures) == pytest.approx(NO_PRESSURE)
    assert min(wide.addition.log_pressures[32:]) > NO_PRESSURE / 2
