import resource
import shutil
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pandas as pd
import pytest

import e2tui
from e2tui.runtime import recorder
from e2tui.runtime.client import connect_to_run
from e2tui.runtime.snapshot import Save, Stop
from e2tui.search.status import ChainStatus, LadderHealth, LadderStatus, SearchStatus
from e2tui.storage.checkpoint import decode_checkpoint
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_index import find_run, list_runs


@contextmanager
def limit_file_size(size):
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


def test_runs_started_in_the_same_second_get_distinct_directories(run_tempering):
    directories = {run_tempering(rounds=1).run_dir for _ in range(3)}
    assert len(directories) == len(list_runs()) == 3


def test_a_directory_that_is_deleted_and_used_again_is_listed_once(run_tempering, tmp_path):
    run_tempering(out=tmp_path / "trial")
    shutil.rmtree(tmp_path / "trial")
    assert list_runs() == []
    run_tempering(out=tmp_path / "trial")
    assert [run.name for run in list_runs()] == ["trial"]


def test_a_puzzle_name_cannot_escape_the_runs_directory(runs_directory):
    puzzle = msgspec.structs.replace(e2tui.load_puzzle("4x4"), name="../../x y")
    directory = Path(e2tui.solve(puzzle, method="temper", rounds=1).run_dir)
    assert (directory.parent, directory.name[:4]) == (runs_directory, "x-y-")


def test_out_never_overwrites(run_tempering, tmp_path):
    run_tempering(out=tmp_path / "run")
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    with pytest.raises(e2tui.UserError, match="already holds a run"):
        run_tempering(out=tmp_path / "run")
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before
    (tmp_path / "best.json").write_text("mine")
    with pytest.raises(e2tui.UserError, match="would overwrite"):
        run_tempering(out=tmp_path)
    with pytest.raises(e2tui.UserError, match="not a directory"):
        run_tempering(out=tmp_path / "best.json")


def test_external_runs_are_listed_once_in_order_of_last_start(run_tempering, tmp_path):
    first = run_tempering(out=tmp_path / "a" / "trial")
    run_tempering(out=tmp_path / "b" / "trial")
    assert find_run(None).path == tmp_path / "b" / "trial"
    e2tui.resume("trial", rounds=1)
    assert find_run(None).path == Path(first.run_dir)
    assert [(run.name, run.state) for run in list_runs()] == [
        ("trial-2", "finished"),
        ("trial", "finished"),
    ]


def test_a_moved_run_keeps_saving_and_does_not_write_to_its_old_path(
    start_live_run, run_request, run_tempering
):
    old = start_live_run(run_request).directory.path
    old.rename(old.with_name("moved"))
    new_run = run_tempering(out=old)
    viewer = connect_to_run(find_run("moved"))
    viewer.send(Stop())
    last = viewer.wait_for_end()
    assert find_run("moved").read_checkpoint()[0].best == last.best
    assert find_run(old.name).read_checkpoint()[0].best == new_run.board


def test_a_run_ends_when_its_directory_is_deleted(run_tempering, tmp_path):
    with pytest.warns(UserWarning, match="Cannot save"):
        result = run_tempering(
            rounds=None,
            out=tmp_path / "run",
            on_improvement=lambda _: shutil.rmtree(tmp_path / "run", ignore_errors=True),
        )
    assert (result.stopped, result.saved) == ("folder deleted", False)


def test_checkpoints_are_written_periodically(start_live_run, run_request, wait_until, monkeypatch):
    monkeypatch.setattr(recorder, "CHECKPOINT_INTERVAL_SECONDS", 0.05)
    monkeypatch.setattr(recorder, "MAX_CHECKPOINT_INTERVAL_SECONDS", 0.05)
    directory = RunDirectory(start_live_run(run_request).directory.path)
    first = wait_until(lambda: directory.read_checkpoint()[0].rounds)
    wait_until(lambda: directory.read_checkpoint()[0].rounds > first)
    assert decode_checkpoint(directory.previous_checkpoint_path.read_bytes()).rounds >= first


def test_a_damaged_run_is_listed_as_such(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    for path in tmp_path.glob("checkpoint*"):
        path.write_text("")
    assert [run.state for run in list_runs()] == ["damaged"]


def test_an_unwritable_runs_directory_only_disables_saving(run_tempering, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("E2TUI_RUNS", str(tmp_path / "file" / "runs"))
    with pytest.warns(UserWarning, match="will not be saved"):
        result = run_tempering()
    assert (result.run_dir, result.saved, result.rounds) == (None, False, 20)


def test_a_disk_that_fills_and_clears_is_reported_and_loses_nothing(
    start_live_run, run_request, wait_until
):
    run = start_live_run(run_request)
    viewer = connect_to_run(run.directory)
    wait_until(lambda: viewer.get_snapshot().rounds)
    with limit_file_size(run.directory.events_path.stat().st_size + 10):
        viewer.send(Save())
        wait_until(lambda: "Could not save" in viewer.get_snapshot().notices)
        assert run.directory.read_checkpoint()[1] is None
    viewer.send(Save())
    wait_until(lambda: viewer.get_snapshot().notices[-1].startswith("Saved in"))
    assert sum("Cannot save" in notice for notice in viewer.get_snapshot().notices) == 1
    assert run.directory.read_checkpoint()[0].rounds > 0
    assert "start" in set(pd.read_json(run.directory.events_path, lines=True).event)


def test_pandas_reads_the_event_log_even_after_a_partial_line(run_tempering, tmp_path):
    run_tempering(out=tmp_path)
    with (tmp_path / "events.jsonl").open("a") as log:
        log.write('{"event": "impro')
    result = e2tui.resume(rounds=20)
    events = pd.read_json(tmp_path / "events.jsonl", lines=True)
    scores = events[events.event == "improvement"].score
    assert list(scores) == [each.score for each in result.improvements]
    assert len(events[events.event == "statistics"].swap_rates.iloc[-1]) == 3
    assert list(events[events.event == "stop"].rounds) == [20, 40]
    assert events.timestamp.dt.year.min() > 2000


@pytest.mark.parametrize("rungs", [0, 2, 64])
def test_a_day_of_statistics_is_under_two_megabytes(tmp_path, rungs):
    chains = (ChainStatus(0.123456, 1234, 0.0123456, ()),) * rungs
    ladder = LadderStatus((0.123456,) * (rungs - 1), 10**6, 0, False, LadderHealth.HEALTHY, "")
    status = SearchStatus(10**9, 10**13, 10**13, chains, ladder if rungs else None)
    search = SimpleNamespace(get_status=lambda: status, get_state=dict)
    e2tui.solve("4x4", method="climb", out=tmp_path)
    directory, day_fraction = RunDirectory(tmp_path), 1 / 100
    directory.events_path.unlink()
    directory.lock()
    log = recorder.RunRecorder(directory.read_checkpoint()[0], directory)
    for seconds in range(86_400, int(86_400 * (1 + day_fraction))):
        log.seconds = seconds + 0.123
        log.write_due_files(search)
    directory.unlock()
    assert 1e6 < directory.events_path.stat().st_size / day_fraction < 2e6
