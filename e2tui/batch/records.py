"""The record of a finished run: a line of results.jsonl and a row of results.csv.

Version 1 must remain readable: fields may be added, with a default, but never changed or removed.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version

import msgspec

from e2tui.batch.jobs import BatchJobResult, Job
from e2tui.puzzle.board_arrays import check_packed_boards
from e2tui.puzzle.official import get_rules
from e2tui.puzzle.region import pin_held_cells
from e2tui.search.limits import Limits
from e2tui.search.registry import Settings, takes_setting
from e2tui.search.status import Improvement
from e2tui.storage.statistics import RunStatistics

FORMAT_VERSION = 1
_EXACT_POINT_COUNT, _EARLY_STRIDE = 1000, 8
_FORMULA_PATTERN = re.compile(r"(^|;)(?=\s*[=+\-@])")
_NUMBER_PATTERN = re.compile(r"[\d.,:/e+\-% ]+|true|false", re.IGNORECASE)


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT_VERSION
    version: str = ""
    """The version of e2tui that ran the search."""
    puzzle: str
    puzzle_id: str
    rules: str
    record: int | None
    max_score: int
    arm: str
    settings: Settings
    limits: Limits
    threads: int
    device: str = "cpu"
    """The device that ran the job. `settings.device` is the one that was requested."""
    start_score: int | None = None
    start_name: str | None = None
    free: tuple[str, ...] = ()
    seed: int
    score: int
    seconds: float
    rounds: int
    stopped: str
    curve: tuple[tuple[float, int], ...]
    """The (seconds, score) pair of each improvement."""
    statistics: RunStatistics
    board: str
    """The path of the best board's file, relative to the batch directory."""

    @property
    def key(self) -> tuple[str, int]:
        return self.arm, self.seed


def create_record(job: Job, result: BatchJobResult) -> RunRecord:
    """Create the record of `result`, checking and rescoring the worker's board."""
    request, puzzle = job.arm.request, job.arm.request.puzzle
    pin_held_cells(puzzle, request.start, request.list_free_cells()).check_board(result.board)
    check_packed_boards(puzzle, [kept.tiles for kept in result.kept_boards])
    rules, record = get_rules(puzzle)
    return RunRecord(
        version=_get_version(),
        puzzle=puzzle.name,
        puzzle_id=job.arm.puzzle_id,
        rules=rules,
        record=record,
        max_score=puzzle.max_score,
        arm=job.arm.id,
        settings=request.settings,
        limits=request.limits,
        threads=job.threads,
        device=result.device,
        start_score=None if request.start is None else puzzle.compute_score(request.start),
        start_name=job.arm.start_name,
        free=request.free,
        seed=job.seed,
        score=puzzle.compute_score(result.board),
        seconds=round(result.seconds, 4),
        rounds=result.rounds,
        stopped=result.stopped,
        curve=build_score_curve(result.improvements),
        statistics=result.statistics,
        board=f"boards/{request.settings.method}-{job.arm.id}-seed{job.seed}.json",
    )


def build_score_curve(improvements: Sequence[Improvement]) -> tuple[tuple[float, int], ...]:
    points = [*{round(each.seconds, 4): each.score for each in improvements}.items()]
    return (*points[:-_EXACT_POINT_COUNT:_EARLY_STRIDE], *points[-_EXACT_POINT_COUNT:])


def build_csv_row(record: RunRecord) -> dict[str, object]:
    """Return a CSV row. A setting is empty if it was fitted or the method does not take it."""
    method = record.settings.method
    settings = {
        name: value if takes_setting(method, name) else None
        for name, value in msgspec.structs.asdict(record.settings).items()
    }
    if record.settings.temperatures:
        settings["temperatures"] = f"[{', '.join(map(str, record.settings.temperatures))}]"
    return {
        "puzzle": _escape_cell(record.puzzle),
        "method": method,
        "seed": record.seed,
        "score": record.score,
        "max_score": record.max_score,
        "seconds": record.seconds,
        "seconds_to_best": record.curve[-1][0],
        "rounds": record.rounds,
        "stopped": _escape_cell(record.stopped),
        "rules": _escape_cell(record.rules),
        "limit_seconds": record.limits.seconds,
        "limit_rounds": record.limits.rounds,
        "target": record.limits.target,
        "threads": record.threads,
        "start_score": record.start_score,
        **settings,
        "puzzle_id": _escape_cell(record.puzzle_id),
        "board": _escape_cell(record.board),
        "start": record.start_name and _escape_cell(record.start_name),
        "arm_id": _escape_cell(record.arm),
        "device_used": _escape_cell(record.device),
        "free": _escape_cell(" ".join(record.free)) or None,
    }


def _escape_cell(text: str) -> str:
    """Add an apostrophe where a spreadsheet would parse a formula, a number or a date."""
    if _NUMBER_PATTERN.fullmatch(text):
        return f"'{text}"
    return _FORMULA_PATTERN.sub(r"\1'", text)


@cache
def _get_version() -> str:
    return version("e2tui")
