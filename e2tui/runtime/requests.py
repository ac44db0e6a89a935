"""The requests for a new or a resumed run, and the function that opens a `RunLoop` for one."""

import secrets
import socket
from datetime import UTC, datetime
from pathlib import Path
from queue import SimpleQueue

import msgspec

from e2tui.errors import UserError
from e2tui.options import RunOptions, convert_options
from e2tui.puzzle.model import Board, Puzzle
from e2tui.puzzle.region import resolve_region
from e2tui.runtime.improvement_hook import check_hook_command
from e2tui.runtime.loop import RunLoop
from e2tui.runtime.searcher import SearcherFactory, create_local_search
from e2tui.search.beam import devices
from e2tui.search.limits import NO_LIMITS, Limits
from e2tui.search.registry import METHODS, Settings, takes_setting
from e2tui.storage import run_index
from e2tui.storage.checkpoint import ISLANDS_ENGINE, LOCAL_ENGINE, Checkpoint
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_writer import recover_best
from e2tui.validation import check_range

GENERATED_SEED_LIMIT = 10**9
"""A generated seed is below this limit, so that it is short enough to type."""


class _BaseRequest(msgspec.Struct, frozen=True, kw_only=True, tag=True):
    limits: Limits = NO_LIMITS
    threads: int | None = None
    scheduler: str | None = None
    """The Dask scheduler's address. It is never stored, so opening a run connects nowhere."""
    hook_command: str | None = None
    """The value of --on-improvement. It is never stored, so opening a run executes nothing."""

    def __post_init__(self) -> None:
        RunOptions(threads=self.threads)  # Checks the range.
        check_hook_command(self.hook_command)

    def choose_engine(self, settings: Settings) -> str:
        """A beam search stores the same state whether its workers are local or a cluster's."""
        has_beam = takes_setting(settings.method, "width")
        return LOCAL_ENGINE if self.scheduler is None or has_beam else ISLANDS_ENGINE


class NewRunRequest(_BaseRequest, frozen=True, kw_only=True):
    puzzle: Puzzle
    settings: Settings
    seed: int | None = None
    start: Board | None = None
    free: tuple[str, ...] = ()
    out: str | None = None
    save: bool = True
    """If false, the run has no directory, so it writes nothing and accepts no viewers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        RunOptions(seed=self.seed)  # Checks the range.
        _check_target(self.limits, self.puzzle)
        check_range("--keep", self.settings.keep, 0, self.puzzle.max_score)
        if self.scheduler is not None and not METHODS[self.settings.method].is_optimiser:
            raise UserError(
                f"--method {self.settings.method} cannot use --scheduler: "
                "migration between islands would bias its samples"
            )
        if self.out is not None:
            run_index.to_absolute_path(self.out)
        if self.start is not None:
            self.puzzle.check_board(self.start, partial=True)
        self.list_free_cells()  # Checks `free`.

    def list_free_cells(self) -> tuple[int, ...]:
        return resolve_region(self.puzzle, self.start, self.free)


class ResumeRequest(_BaseRequest, frozen=True, kw_only=True):
    run_dir: str
    settings: dict[str, object] = {}
    """Values of `on_resume` settings that replace those of the checkpoint."""


type RunRequest = NewRunRequest | ResumeRequest


def open_run(
    request: RunRequest,
    create_searcher: SearcherFactory = create_local_search,
    owner: socket.socket | None = None,
    notice_queue: SimpleQueue[str] | None = None,
) -> RunLoop:
    """Lock the run's directory and return its loop. If it is unwritable, add a notice instead."""
    notices: list[str] = []
    if isinstance(request, NewRunRequest):
        _check_device(request, request.settings)
        origin, directory = _create_initial_checkpoint(request), _claim_directory(request, notices)
    else:
        origin, directory = _reopen_run(request, notices)
    if directory is not None:
        run_index.register_run(directory)
    return RunLoop(
        origin,
        directory,
        create_searcher,
        notices=notices,
        owner=owner,
        notice_queue=notice_queue,
        is_on_cluster=request.scheduler is not None,
        hook_command=request.hook_command,
    )


def _create_initial_checkpoint(request: NewRunRequest) -> Checkpoint:
    return Checkpoint(
        created=datetime.now(UTC),
        puzzle=request.puzzle,
        settings=request.settings,
        seed=secrets.randbelow(GENERATED_SEED_LIMIT) if request.seed is None else request.seed,
        threads=request.threads,
        limits=request.limits,
        start=request.start,
        free_cells=request.list_free_cells(),
        engine=request.choose_engine(request.settings),
    )


def _claim_directory(request: NewRunRequest, notices: list[str]) -> RunDirectory | None:
    if not request.save:
        return None
    out = None if request.out is None else run_index.to_absolute_path(request.out)
    try:
        if out:
            return run_index.claim_chosen_directory(out)
        return run_index.claim_new_directory(request.puzzle.name)
    except OSError as error:
        notices.append(_format_write_error(out or run_index.get_runs_directory(), error))
        return None


def _reopen_run(
    request: ResumeRequest, notices: list[str]
) -> tuple[Checkpoint, RunDirectory | None]:
    directory, is_writable = RunDirectory(Path(request.run_dir)), True
    try:
        directory.lock()
    except OSError as error:
        notices.append(_format_write_error(directory.path, error))
        is_writable = False
    try:
        checkpoint, fallback_notice = directory.read_checkpoint()
        _check_target(request.limits, checkpoint.puzzle)
        _check_engine(request, checkpoint, directory)
        values = msgspec.structs.asdict(checkpoint.settings)
        if checkpoint.settings.requires_gpu:  # The run may have moved to a machine without one.
            del values["device"]
        settings = convert_options(values | request.settings, Settings)
        check_range("--keep", settings.keep, 0, checkpoint.puzzle.max_score)
        _check_device(request, settings)
    except UserError:
        directory.unlock()
        raise
    if fallback_notice:
        notices.append(fallback_notice)
    checkpoint = recover_best(directory, checkpoint)
    origin = msgspec.structs.replace(
        checkpoint,
        settings=settings,
        threads=request.threads or checkpoint.threads,
        limits=_resolve_limits(checkpoint, request.limits, notices),
    )
    return origin, directory if is_writable else None


def _resolve_limits(checkpoint: Checkpoint, requested: Limits, notices: list[str]) -> Limits:
    """Return `requested`, counted from the checkpoint, or else its limits that were not reached."""
    stored, seconds, rounds = checkpoint.limits, checkpoint.seconds, checkpoint.rounds
    is_pending = stored != NO_LIMITS and not stored.find_reached(seconds, rounds, checkpoint.score)
    if requested != NO_LIMITS or not is_pending:
        return requested.offset_by(seconds, rounds)
    notices.append(f"Continuing to the run's own limit of {stored}")
    return stored


def list_required_gpus(settings: Settings) -> list[int]:
    """Return the GPUs that --device names, if any. Raise a `UserError` if they are missing."""
    try:
        return devices.list_gpu_indices(settings.device) if settings.requires_gpu else []
    except UserError as error:
        raise UserError(f"--device {settings.device}: {error}") from error


def _check_device(request: RunRequest, settings: Settings) -> None:
    if request.scheduler is None:  # On a cluster, the GPUs are the workers'.
        list_required_gpus(settings)


def _check_target(limits: Limits, puzzle: Puzzle) -> None:
    check_range("--target", limits.target, 1, puzzle.max_score)


def _check_engine(request: ResumeRequest, checkpoint: Checkpoint, directory: RunDirectory) -> None:
    if checkpoint.engine != LOCAL_ENGINE:
        if request.scheduler is None:
            raise UserError("this run searched on a cluster: resume it with --scheduler")
    elif request.choose_engine(checkpoint.settings) != LOCAL_ENGINE:
        command = f"{directory.format_restart_command()} --scheduler ADDRESS"
        raise UserError(f"this run is local: begin islands from it with: {command}")


def _format_write_error(path: Path, error: OSError) -> str:
    return f"Cannot write to {path} ({error.strerror}), so this run will not be saved"
