"""One run of a batch: the request sent to a worker, its execution and its result."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from e2tui.puzzle.model import Board
from e2tui.runtime.requests import NewRunRequest, open_run
from e2tui.runtime.snapshot import Snapshot
from e2tui.search.memory import compute_memory_budget_mb
from e2tui.search.registry import MIN_MEMORY_MB, takes_setting
from e2tui.search.status import Improvement
from e2tui.storage.kept_boards import KeptBoard
from e2tui.storage.statistics import RunStatistics, collect_statistics

FORMAT_1_DEFAULTS = {"memory": 1000}
"""Defaults that have since changed. Stored batches hold them, and their identifiers omit them."""


def compute_digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:12]


class Arm(msgspec.Struct, frozen=True, dict=True):
    """The configuration shared by the runs that are averaged together: a request without a seed."""

    request: NewRunRequest
    start_name: str | None = None
    """The file or run that `request.start` came from. It labels results and is no part of `id`."""

    @cached_property
    def puzzle_id(self) -> str:
        puzzle = self.request.puzzle
        return compute_digest(puzzle.name, puzzle.width, puzzle.pieces, sorted(puzzle.pins))

    @cached_property
    def id(self) -> str:
        """A digest of the non-default options, so that adding a setting changes no identifier."""
        request = self.request
        non_defaults = map(get_non_default_fields, (request.settings, request.limits))
        parts = self.puzzle_id, request.settings.method, *non_defaults, request.threads
        return compute_digest(*parts, request.start, *request.list_free_cells())


def get_non_default_fields(options: msgspec.Struct) -> dict[str, object]:
    values = ((field, getattr(options, field.name)) for field in msgspec.structs.fields(options))
    return {
        field.name: value
        for field, value in values
        if value not in (field.default, FORMAT_1_DEFAULTS.get(field.name, field.default))
    }


class Job(msgspec.Struct, frozen=True):
    arm: Arm
    seed: int

    @property
    def key(self) -> tuple[str, int]:
        return self.arm.id, self.seed

    @property
    def threads(self) -> int:
        return self.arm.request.threads or 1


def encode_bundle(jobs: Sequence[Job], device: str) -> bytes:
    """Return the requests for `jobs`, with their beam searches assigned to `device`."""
    requests = []
    for job in jobs:
        settings = job.arm.request.settings
        if takes_setting(settings.method, "device"):
            settings = replace(settings, device=device)
        requests.append(replace(job.arm.request, seed=job.seed, settings=settings))
    return msgspec.msgpack.encode(requests)


class BatchJobResult(msgspec.Struct, frozen=True):
    board: Board
    seconds: float
    rounds: int
    stopped: str
    improvements: tuple[Improvement, ...]
    statistics: RunStatistics
    device: str
    notices: tuple[str, ...] = ()
    kept_boards: tuple[KeptBoard, ...] = ()


def run_bundle(
    message: bytes, is_cancelled: Callable[[], bool] = lambda: False, *, concurrency: int = 1
) -> bytes:
    """Run the jobs in `message` and return their encoded results. It writes no file.

    `concurrency` is the number of jobs that may run on this machine at a time.
    """
    requests = msgspec.msgpack.decode(message, type=list[NewRunRequest])
    results = [_run_job(share_memory(request, concurrency), is_cancelled) for request in requests]
    return msgspec.msgpack.encode(results)


def share_memory(request: NewRunRequest, concurrency: int) -> NewRunRequest:
    """Divide the default --memory, which is meant for one run, among `concurrency` jobs."""
    if request.settings.memory is not None or concurrency == 1:
        return request
    share_mb = compute_memory_budget_mb(None, request.threads or 1) // concurrency
    return replace(request, settings=replace(request.settings, memory=max(share_mb, MIN_MEMORY_MB)))


def _run_job(request: NewRunRequest, is_cancelled: Callable[[], bool]) -> BatchJobResult:
    run = open_run(request)

    def stop_if_cancelled(_: Snapshot) -> None:
        if is_cancelled():
            run.stop("abandoned")

    last = run.run_until_stopped(stop_if_cancelled)
    assert last.best is not None and last.stopped is not None
    statistics = collect_statistics(last.status) if last.status else RunStatistics()
    return BatchJobResult(
        last.best,
        last.seconds,
        last.rounds,
        last.stopped,
        last.improvements,
        statistics,
        last.totals.device or "",
        last.notices,
        tuple(run.kept_boards),
    )
