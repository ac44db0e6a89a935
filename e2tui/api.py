"""`e2tui run`, `e2tui sample` and `e2tui resume` as Python calls."""

import inspect
import math
import os
import signal
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from e2tui.errors import UserError
from e2tui.io.loading import load_board, load_puzzle
from e2tui.options import convert_options, list_options
from e2tui.puzzle.model import Board, Puzzle
from e2tui.runtime.requests import NewRunRequest, ResumeRequest, RunRequest, open_run
from e2tui.runtime.result import Result, create_result, get_result_puzzle
from e2tui.runtime.signals import stop_on_signals
from e2tui.runtime.snapshot import Snapshot
from e2tui.search.limits import Limits
from e2tui.search.registry import MAX_CURVE_POINTS, MAX_TEMPERATURE, MIN_TEMPERATURE, Settings
from e2tui.search.status import Improvement
from e2tui.storage.run_index import find_run, resolve_run_name
from e2tui.storage.sources import DEFAULT_PUZZLE, resolve_puzzle_source
from e2tui.system.out_of_memory import OutOfMemoryError
from e2tui.validation import convert_value

type PathName = str | os.PathLike[str]
type ImprovementCallback = Callable[[Improvement], object]


def solve(
    puzzle: Puzzle | PathName | None = None,
    *,
    clues: int | None = None,
    seconds: float | str | None = None,
    rounds: int | None = None,
    target: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    start: Result | Sequence[int] | PathName | None = None,
    free: str | Sequence[str] = (),
    out: PathName | None = None,
    save: bool = True,
    on_improvement: ImprovementCallback | None = None,
    **settings: object,
) -> Result:
    """Search a puzzle and return the best board found.

    `puzzle` is by default that of `start`, if that is a `Result`, and otherwise "official".
    Arguments are the options of `e2tui run`, and `settings` are its method's options, such as
    `method="temper", rungs=12`. With `save=False` nothing is written. Ctrl-C ends the search
    and returns its result. A bad argument or file raises `UserError`. `schedule` may be a
    function from annealing's progress, 0 to 1, to its temperature.

        result = e2tui.solve("official", seconds=10, seed=1)
        print(result.score, result.url)
    """
    _check_keywords(settings, solve, Settings.__struct_fields__)
    puzzle, start = load_search_inputs(puzzle, clues, start)
    if callable(schedule := settings.get("schedule")):
        del settings["schedule"]
        settings = {"method": "anneal", **settings, "curve": _tabulate_schedule(schedule)}
    request = {
        "puzzle": puzzle,
        "settings": convert_options(to_builtin(settings), Settings),
        "limits": _convert_limits(seconds, rounds, target),
        "seed": seed,
        "threads": threads,
        "start": start,
        "free": [free] if isinstance(free, str) else free or (),
        "out": None if out is None else _convert_path("out", out),
        "save": save,
    }
    return _execute_request(request, NewRunRequest, on_improvement)


def sample(
    puzzle: Puzzle | PathName | None = None,
    temperatures: Sequence[float] | None = None,
    **options: Any,
) -> Result:
    """Sample in equilibrium, as `e2tui sample` does. `options` are those of `solve`.

    result = e2tui.sample("8x8", [0.3, 0.35, 0.4], rounds=2000, burn_in=200)
    print(result.rungs[0].mean_energy, result.landscape.freezing_point)
    """
    return solve(puzzle, method="sample", temperatures=temperatures, **options)


def resume(
    run: Result | PathName | None = None,
    *,
    seconds: float | str | None = None,
    rounds: int | None = None,
    target: int | None = None,
    threads: int | None = None,
    on_improvement: ImprovementCallback | None = None,
    **settings: object,
) -> Result:
    """Continue a run, by its result, directory or listed name, or the latest.

    Limits count from now. `settings` are those that `e2tui resume` accepts; the rest are fixed.
    """
    names = [field.name for field in list_options(Settings) if field.option.on_resume]
    _check_keywords(settings, resume, names)
    if isinstance(run, Result):
        if run.run_dir is None:
            raise UserError("the result has no run_dir to resume: use solve(start=result)")
        run = run.run_dir
    request = {
        "run_dir": str(find_run(None if run is None else _convert_path("run", run)).path),
        "limits": _convert_limits(seconds, rounds, target),
        "settings": settings,
        "threads": threads,
    }
    return _execute_request(request, ResumeRequest, on_improvement)


def load_search_inputs(
    puzzle: Puzzle | PathName | None,
    clues: int | None,
    start: Result | Sequence[int] | PathName | None,
) -> tuple[Puzzle, Sequence[int] | None]:
    """Return the puzzle and the start board that these arguments of `solve` name."""
    if puzzle is None:
        puzzle = _get_default_puzzle(start, clues)
    if not isinstance(puzzle, Puzzle):
        puzzle = load_puzzle(resolve_puzzle_source(_convert_path("puzzle", puzzle)), clues=clues)
    elif clues is not None:
        raise UserError("give clues to load_puzzle, or name the puzzle here")
    if isinstance(start, Result):
        start = _get_start_board(start, puzzle)
    elif isinstance(start, str | bytes | os.PathLike):
        start = load_board(resolve_run_name(_convert_path("start", start)), puzzle, warnings.warn)
    return puzzle, start


def _tabulate_schedule(schedule: Callable[[float], object]) -> list[float]:
    """Return the values of `schedule` from progress 0 to 1, since a checkpoint holds no code."""
    temperatures = []
    for index in range(MAX_CURVE_POINTS):
        progress = index / (MAX_CURVE_POINTS - 1)
        value = to_builtin(schedule(progress))
        if not isinstance(value, int | float) or not 0 <= value <= math.inf:
            raise UserError(f"schedule({progress:g}) must be a temperature from 0, not {value!r}")
        temperatures.append(min(max(value, MIN_TEMPERATURE), MAX_TEMPERATURE))
    return temperatures


def _execute_request(
    arguments: object, request_type: type[RunRequest], on_improvement: ImprovementCallback | None
) -> Result:
    if on_improvement is not None and not callable(on_improvement):
        raise UserError(f"on_improvement must be a function, not {on_improvement!r}")
    request: RunRequest = convert_value(to_builtin(arguments), request_type)
    run = open_run(request)
    reported_count = len(run.take_snapshot(brief=True).improvements)

    def report_improvements(snapshot: Snapshot) -> None:
        nonlocal reported_count
        if on_improvement is not None:
            for improvement in snapshot.improvements[reported_count:]:
                on_improvement(improvement)
        reported_count = len(snapshot.improvements)

    with stop_on_signals(run.stop) as received:
        with suppress(OutOfMemoryError):  # The result has the stop reason and a notice.
            run.run_until_stopped(report_improvements)
        result = create_result(run.take_snapshot(), run.kept_boards)
    # The run is saved, so the caller's own handlers can now decide what these signals do.
    for signal_number in set(received) - {signal.SIGINT}:
        signal.raise_signal(signal_number)
    for notice in result.notices:
        warnings.warn(notice, skip_file_prefixes=(f"{Path(__file__).parent}{os.sep}",))
    return result


def _convert_limits(seconds: object, rounds: object, target: object) -> Limits:
    values = {"seconds": seconds, "rounds": rounds, "target": target}
    return convert_options(to_builtin(values), Limits)


def to_builtin(value: object) -> Any:
    """Replace numpy values and ranges, which sweeps in Python often produce."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: to_builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [to_builtin(item) for item in value]
    return value


def _check_keywords(
    keywords: Mapping[str, object], function: Callable[..., Result], extra_names: Sequence[str]
) -> None:
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind != each.VAR_KEYWORD]
    fields = [(name, Any, None) for name in (*names, *extra_names)]
    convert_value(keywords, msgspec.defstruct("Keywords", fields, forbid_unknown_fields=True))


def _convert_path(name: str, value: object) -> str:
    if not isinstance(value, str | bytes | os.PathLike):
        raise UserError(f"{name} must be a string or a path, not {value!r}")
    return os.fsdecode(value)


def _get_default_puzzle(start: object, clues: int | None) -> Puzzle | str:
    if not isinstance(start, Result) or clues is not None:
        return DEFAULT_PUZZLE
    puzzle = get_result_puzzle(start) or start.run_dir
    if puzzle is None:
        raise UserError(f"start is a copy of an unsaved result: pass its puzzle, {start.puzzle}")
    return puzzle


def _get_start_board(result: Result, puzzle: Puzzle) -> Board:
    is_same_size = (result.width, result.height) == (puzzle.width, puzzle.height)
    if not is_same_size or puzzle.get_edges(result.board).tolist() != result.edges:
        raise UserError(f"start is a result for {result.puzzle}, not for {puzzle.name}")
    return result.board
