"""The runs directory: creating run directories, and finding and listing runs."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Literal

import msgspec
import platformdirs

from e2tui.errors import UserError
from e2tui.puzzle.official import get_rules
from e2tui.search.status import StopReason
from e2tui.storage.batch_status import BatchStatus, read_batch_status
from e2tui.storage.checkpoint import Checkpoint
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_writer import recover_best

RUNS_VARIABLE = "E2TUI_RUNS"
ERROR_PREFIX = "error: "
"""This starts the stop reason of a run that ended with an error message."""
KILLED_REASONS = (StopReason.TERMINATED, StopReason.HANG_UP, StopReason.OUTPUT_CLOSED)
FAILED_REASONS = (StopReason.DEVICE_FAILED, StopReason.OUT_OF_MEMORY, StopReason.CLUSTER_LOST)


class RunSummary(msgspec.Struct, frozen=True):
    """One line of `e2tui runs`. A damaged run has only a name, a state and a directory."""

    name: str
    state: str
    run_dir: str
    puzzle: str | None = None
    method: str | None = None
    created: datetime | None = None
    seconds: float | None = None
    score: int | None = None
    max_score: int | None = None
    stopped: str | None = None
    rules: str | None = None
    kind: Literal["run", "batch"] = "run"
    finished_runs: int | None = None
    total_runs: int | None = None
    """Only a batch has the last two."""


def get_runs_directory() -> Path:
    configured = os.environ.get(RUNS_VARIABLE)
    return to_absolute_path(configured or os.fspath(platformdirs.user_data_path("e2tui") / "runs"))


def expand_user(name: str) -> Path:
    """Expand `~` like a shell. `Path.expanduser` would raise on an unknown user."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def to_absolute_path(name: str) -> Path:
    """Return `name` as an absolute path, which must be valid UTF-8 to be stored in JSON."""
    if not name:
        raise UserError("the directory name is empty")
    path = expand_user(name).absolute()
    try:
        str(path).encode()
    except UnicodeEncodeError:
        raise UserError(f"the path {path} is not valid UTF-8") from None
    return path


def claim_new_directory(puzzle_name: str) -> RunDirectory:
    """Create and lock a new, uniquely named run directory."""
    stem = f"{_slugify(puzzle_name)}-{datetime.now():%Y%m%d-%H%M%S}"
    directory = RunDirectory(_create_unique_entry(stem, Path.mkdir))
    directory.lock()
    return directory


def claim_chosen_directory(path: Path) -> RunDirectory:
    """Lock the directory that the user named, unless a run would be overwritten there."""
    directory = RunDirectory(path)
    _require_unused(directory)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError, NotADirectoryError:
        raise UserError(f"--out {path} is not a directory") from None
    directory.lock()
    try:
        _require_unused(directory)  # Another run may have used it while this one waited.
    except UserError:
        directory.unlock()
        raise
    return directory


def register_run(directory: RunDirectory) -> None:
    """Symlink an external run directory into the runs directory, which gives it a name."""
    # The link is a convenience: without it the run is still reached by its path.
    with suppress(OSError):
        runs_directory, target = get_runs_directory(), directory.path.resolve()
        stem = _slugify(target.name)
        links = runs_directory.glob(f"{stem}*")
        is_linked = any(os.path.realpath(link) == str(target) for link in links)
        if target.parent != runs_directory.resolve() and not is_linked:
            _create_unique_entry(stem, lambda link: link.symlink_to(target))


def find_run(name: str | None, *, live: bool = False, or_batch: bool = False) -> RunDirectory:
    """Find a run by its directory or listed name. The default is the last started or resumed."""
    if name is None:
        runs = [run for run in list_run_directories() if not live or run.is_live()]
        runs = [run for run in runs if or_batch or run.contains_run()]
        if not runs:
            raise UserError(f"there is no {'live ' if live else ''}run in {get_runs_directory()}")
        return RunDirectory(max(runs, key=_get_last_start_time).path.resolve())
    for path in (to_absolute_path(name), get_runs_directory() / name):
        if RunDirectory(path).has_batch_status() and not or_batch:
            raise UserError(f"{name} is a batch: its `e2tui batch` command continues it")
        if RunDirectory(path).is_listable():
            return RunDirectory(path.resolve())
    raise UserError(f"{name} is neither a run directory nor a name that `e2tui runs` lists")


def find_only_live_run() -> RunDirectory:
    """Return the live run or batch. Raise if there is none or more than one."""
    names = sorted(run.path.name for run in list_run_directories() if run.is_live())
    if len(names) > 1:
        raise UserError(f"{len(names)} runs are live, so name one: {', '.join(names)}")
    return find_run(None, live=True, or_batch=True)


def resolve_run_name(source: str) -> str:
    """Return the path of a listed `RUN` or `RUN/FILE`, unless a path has the run's name."""
    name = source.partition("/")[0]
    is_listed = name and RunDirectory(get_runs_directory() / name).is_listable()
    return str(get_runs_directory() / source) if is_listed and not os.path.lexists(name) else source


def list_runs() -> list[RunSummary]:
    """Return a summary of each run, the most recently started last."""
    return [
        _summarise_batch(each) if each.has_batch_status() else _summarise_run(each)
        for each in sorted(list_run_directories(), key=_get_last_start_time)
    ]


def _summarise_batch(directory: RunDirectory) -> RunSummary:
    name, run_dir, live = directory.path.name, str(directory.path.resolve()), directory.is_live()
    try:
        status = read_batch_status(directory)
    except UserError:
        return RunSummary(name, "damaged", run_dir, kind="batch")
    return RunSummary(
        name,
        get_batch_state(status, live=live),
        run_dir,
        puzzle=", ".join(status.puzzles),
        created=status.created,
        seconds=round(status.seconds, 3),
        score=status.score,
        max_score=status.max_score,
        stopped=status.stopped,
        rules=status.rules[0] if len(status.rules) == 1 else None,
        kind="batch",
        finished_runs=status.finished,
        total_runs=status.total,
    )


def get_batch_state(status: BatchStatus, *, live: bool) -> str:
    if live:
        return "running"
    return "failed" if status.failed else _get_final_state(status.stopped)


def _summarise_run(directory: RunDirectory) -> RunSummary:
    name, run_dir = directory.path.name, str(directory.path.resolve())
    live = directory.is_live()
    try:
        checkpoint, notice = directory.read_checkpoint()
    except UserError:
        return RunSummary(name, "damaged", run_dir)
    # A process that ends by itself removes its socket, even if it cannot write a checkpoint.
    if os.path.lexists(directory.socket_path):
        checkpoint = msgspec.structs.replace(checkpoint, stopped=None)
    if notice or checkpoint.stopped is None:
        checkpoint = recover_best(directory, checkpoint)
    return RunSummary(
        name,
        _get_state(directory, checkpoint, live=live),
        run_dir,
        checkpoint.puzzle.name,
        checkpoint.settings.method,
        checkpoint.created,
        round(checkpoint.seconds, 3),
        checkpoint.score if checkpoint.best else None,
        checkpoint.puzzle.max_score,
        checkpoint.stopped,
        get_rules(checkpoint.puzzle)[0],
    )


def _get_state(directory: RunDirectory, checkpoint: Checkpoint, *, live: bool) -> str:
    if os.access(directory.unsaved_marker_path, os.F_OK):
        was_killed = os.path.lexists(directory.socket_path)
        return "unsaved" if live else "killed" if was_killed else "failed"
    if live:
        return "paused" if checkpoint.paused else "running"
    return _get_final_state(checkpoint.stopped)


def _get_final_state(stopped: str | None) -> str:
    if stopped is None or stopped in KILLED_REASONS:
        return "killed"
    if stopped in FAILED_REASONS or stopped.startswith(ERROR_PREFIX):
        return "failed"
    return "finished"


def list_run_directories() -> list[RunDirectory]:
    return [run for run in map(RunDirectory, get_runs_directory().glob("*")) if run.is_listable()]


def _get_last_start_time(directory: RunDirectory) -> float:
    try:
        return directory.lock_path.stat().st_mtime
    except FileNotFoundError:
        return directory.path.stat().st_mtime


def _require_unused(directory: RunDirectory) -> None:
    if directory.contains_run():
        raise UserError(f"{directory.path} already holds a run: resume it, or choose another --out")
    output_paths = (
        directory.best_path,
        directory.boards_path,
        directory.events_path,
        directory.trace_path,
    )
    for path in (*output_paths, directory.socket_path, directory.unsaved_marker_path):
        # An attempt on a full disk leaves empty files, which must not block the next one.
        is_empty = not path.is_symlink() and path.is_file() and path.stat().st_size == 0
        if os.path.lexists(path) and not path.is_socket() and not is_empty:
            raise UserError(f"a run would overwrite {path}: choose another --out")


def _create_unique_entry(stem: str, create: Callable[[Path], None]) -> Path:
    runs_directory = get_runs_directory()
    runs_directory.mkdir(parents=True, exist_ok=True)
    numbers = count(2)
    path = runs_directory / stem
    while True:
        with suppress(FileExistsError):
            create(path)
            return path
        path = runs_directory / f"{stem}-{next(numbers)}"


def _slugify(name: str) -> str:
    """Return a form of `name` that is safe in a path and needs no shell quoting."""
    return re.sub(r"[^\w.]+", "-", name)[:40].strip("-.") or "run"
