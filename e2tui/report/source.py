"""Loads a batch or a single run as the input of a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from e2tui.analysis.estimates import Diagnostics
from e2tui.analysis.landscape import analyse_samples
from e2tui.analysis.samples import read_samples
from e2tui.batch.directory import BatchDirectory
from e2tui.batch.records import RunRecord, build_score_curve
from e2tui.errors import UserError
from e2tui.io.loading import load_best_board
from e2tui.puzzle.model import Board, Puzzle
from e2tui.puzzle.official import get_rules
from e2tui.search.local.sample_state import SampleState
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_index import expand_user, find_run, resolve_run_name
from e2tui.storage.run_writer import recover_best
from e2tui.storage.statistics import RunStatistics, read_statistics


class ReportSource(NamedTuple):
    directory: Path
    records: Sequence[RunRecord]
    history: Sequence[RunStatistics] = ()
    """The statistics events of a single run. It is empty for a batch."""
    samples: SampleState | None = None
    diagnostics: Diagnostics | None = None
    """Both are set for a single run whose method records samples."""

    def load_board(self, record: RunRecord) -> tuple[Puzzle, Board]:
        return load_best_board(str(self.directory / record.board), None).get_drawable()


def open_report_source(name: str | None) -> ReportSource:
    """Open a batch's directory or results file, a run's directory or name, or the latest run."""
    path = expand_user(resolve_run_name(name or ""))
    batch = BatchDirectory(path.parent if path.is_file() else path)
    if name and batch.contains_batch():
        source = ReportSource(batch.path, batch.read_records())
    else:
        try:
            directory = find_run(str(batch.path) if path.is_file() else name)
        except UserError as error:
            raise UserError(f"{name} is neither a batch nor a run") if name else error from None
        source = _load_run(directory)
    if not source.records:
        raise UserError(f"{source.directory} has no results yet")
    return source


def _load_run(directory: RunDirectory) -> ReportSource:
    checkpoint = recover_best(directory, directory.read_checkpoint()[0])
    if checkpoint.best is None:
        return ReportSource(directory.path, ())
    puzzle, history = checkpoint.puzzle, read_statistics(directory)
    rules, record_score = get_rules(puzzle)
    record = RunRecord(
        puzzle=puzzle.name,
        puzzle_id="",
        rules=rules,
        record=record_score,
        max_score=puzzle.max_score,
        arm="",
        settings=checkpoint.settings,
        limits=checkpoint.limits,
        threads=checkpoint.threads or 0,
        seed=checkpoint.seed,
        score=puzzle.compute_score(checkpoint.best),
        seconds=checkpoint.seconds,
        rounds=checkpoint.rounds,
        stopped=checkpoint.stopped or "",
        curve=build_score_curve(checkpoint.improvements),
        statistics=history[-1] if history else RunStatistics(),
        board=directory.best_path.name,
    )
    samples = read_samples(checkpoint.search)
    search_puzzle = checkpoint.build_search_puzzle()
    diagnostics = analyse_samples(search_puzzle, samples, checkpoint.seed) if samples else None
    return ReportSource(directory.path, [record], history, samples, diagnostics)
