"""The result of a run, which the Python API returns and `--json` prints last."""

from collections.abc import Iterable

import msgspec

from e2tui.analysis.estimates import Diagnostics, LadderEstimate, LandscapeEstimate, RungEstimate
from e2tui.analysis.tables import list_warnings
from e2tui.errors import UserError
from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.puzzle.model import Board, Puzzle
from e2tui.runtime.forecast import Forecast
from e2tui.runtime.notebook import DisplayedBoard, render_summary
from e2tui.runtime.snapshot import Snapshot
from e2tui.search.registry import METHODS
from e2tui.search.status import Improvement
from e2tui.storage.kept_boards import KeptBoard


class Result(msgspec.Struct, frozen=True, kw_only=True, dict=True, tag="result", tag_field="event"):
    score: int
    max_score: int
    stopped: str
    seconds: float
    """The search time, summed over all resumptions."""
    rounds: int
    seed: int
    puzzle: str
    rules: str
    record: int | None
    method: str
    threads: int
    device: str | None
    """The GPUs' names or "cpu", or None if the run stopped while compiling."""
    placements: int
    effective_width: int | None
    soft_score: float | None
    """The last three describe the beam search: see docs/beam-search.md."""
    forecast: Forecast | None = None
    """What more time is likely to bring: see docs/forecast.md."""
    free_cells: tuple[int, ...] = ()
    """The region of `free`, which is all that `stopped == "optimal"` then refers to."""
    kept_count: int = 0
    rungs: tuple[RungEstimate, ...] = ()
    ladder: LadderEstimate | None = None
    landscape: LandscapeEstimate | None = None
    """The last three are the estimates of `sample` and `temper`: see docs/sampling.md."""
    run_dir: str | None
    saved: bool
    notices: tuple[str, ...]
    width: int
    height: int
    url: str | None
    improvements: tuple[Improvement, ...]
    board: Board
    edges: list[list[int]]
    """[up, right, down, left] for each cell, row by row, with grey as 0."""

    @property
    def kept_boards(self) -> list[Board]:
        """The boards of `keep`, or else the ties with the best. The best come first."""
        if "_kept_boards" not in vars(self):
            raise UserError("a copy of a result has no kept_boards: read its run's boards.jsonl")
        puzzle, kept_boards = vars(self)["_puzzle"], vars(self)["_kept_boards"]
        return [DisplayedBoard.create(puzzle, kept.board) for kept in kept_boards]

    def __repr__(self) -> str:
        names = ("score", "max_score", "stopped", "seconds", "seed", "run_dir")
        return f"Result({', '.join(f'{name}={getattr(self, name)!r}' for name in names)}, ...)"

    def _repr_html_(self) -> str:
        caption = f"{self.puzzle}: {self.score} of {self.max_score}, "
        caption += f"by {self.method} in {self.seconds:g} s with seed {self.seed}"
        diagnostics = Diagnostics(self.rungs, self.ladder, self.landscape) if self.ladder else None
        return render_summary(caption, self.board, diagnostics)


def create_result(snapshot: Snapshot, kept_boards: Iterable[KeptBoard] = ()) -> Result:
    assert snapshot.best is not None and snapshot.stopped is not None
    info, puzzle = snapshot.info, snapshot.info.puzzle
    diagnostics, is_optimiser = snapshot.diagnostics, METHODS[info.settings.method].is_optimiser
    estimate_warnings = list_warnings(diagnostics) if diagnostics and not is_optimiser else ()
    result = Result(
        score=puzzle.compute_score(snapshot.best),
        max_score=puzzle.max_score,
        stopped=str(snapshot.stopped),
        seconds=round(snapshot.seconds, 3),
        rounds=snapshot.rounds,
        seed=info.seed,
        puzzle=puzzle.name,
        rules=info.rules,
        record=info.record,
        method=str(info.settings.method),
        threads=info.threads,
        **msgspec.structs.asdict(snapshot.totals),
        forecast=snapshot.forecast,
        free_cells=info.free_cells,
        kept_count=snapshot.kept_count,
        **(msgspec.structs.asdict(diagnostics) if diagnostics else {}),
        run_dir=info.run_dir,
        saved=snapshot.saved,
        notices=(*puzzle.warnings, *snapshot.notices, *estimate_warnings),
        width=puzzle.width,
        height=puzzle.height,
        url=build_bucas_link(puzzle, snapshot.best),
        improvements=snapshot.improvements,
        board=DisplayedBoard.create(puzzle, snapshot.best),
        edges=puzzle.get_edges(snapshot.best).tolist(),
    )
    vars(result)["_puzzle"] = puzzle  # Not a field, so that it stays out of the JSON line.
    vars(result)["_kept_boards"] = list(kept_boards)
    return result


def get_result_puzzle(result: Result) -> Puzzle | None:
    """Return the puzzle that was searched, or None if `result` was copied or unpickled."""
    puzzle: Puzzle | None = vars(result).get("_puzzle")
    return puzzle
