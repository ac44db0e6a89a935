"""Expansion of options or a TOML plan file into jobs. All input is validated here."""

import difflib
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import msgspec

from e2tui.batch.jobs import Arm, Job
from e2tui.errors import UserError
from e2tui.io.formats.viewer_link import contains_link
from e2tui.io.loading import load_board, load_puzzle
from e2tui.io.pins import is_pin
from e2tui.io.source import prefix_errors, read_source, sanitise_name
from e2tui.io.syntax import decode_toml
from e2tui.options import (
    MAX_SEED,
    PuzzleOptions,
    RunOptions,
    convert_options,
    is_tuple_option,
    list_options,
)
from e2tui.puzzle.document import BUNDLED_PREFIX, list_bundled_names
from e2tui.puzzle.model import Board, Puzzle
from e2tui.runtime.requests import NewRunRequest
from e2tui.search import registry
from e2tui.search.limits import Limits
from e2tui.search.registry import DEFAULT_METHOD, METHODS, ScheduleType, Settings, takes_setting
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_index import expand_user, get_runs_directory, resolve_run_name
from e2tui.storage.sources import DEFAULT_PUZZLE, resolve_puzzle_source
from e2tui.validation import check_range, convert_value

type ParameterGrid = dict[str, Any]
"""Options by name. A list is an axis of the sweep."""

DEFAULT_SEEDS, MAX_JOBS, MAX_ARMS = 5, 100_000, 10_000
MAX_ROUNDS = 2**63 - 1
"""Jobs are encoded as MessagePack, whose integers have 64 bits."""
_PLURALS = {"puzzles": "puzzle", "methods": "method", "pins": "pin"}
_CONFLICTING_KEYS = {
    "temperatures": ("rungs", "cold", "hot"),
    "rungs": ("temperatures",),
    "cold": ("temperatures",),
    "hot": ("temperatures",),
    "alpha": ("schedule",),
}
"""For each command-line option, the keys of a plan file that cannot be combined with it."""


class _SeedOptions(msgspec.Struct):
    seeds: int | list[int] = DEFAULT_SEEDS
    seed: int = 1


_OPTIONS = {
    field.name: field
    for struct_type in (Settings, Limits, RunOptions, PuzzleOptions)
    for field in list_options(struct_type)
}
_KEYS = [*_OPTIONS, "puzzle", "seeds"]


def is_plan_file(source: str) -> bool:
    """Return whether `source` is a TOML file without a `pieces` key, which marks a puzzle."""
    if not source.lower().endswith(".toml"):
        return False
    with prefix_errors(source):
        return not re.search(r"""^[ \t"']*pieces[ \t"']*=""", read_source(source), re.MULTILINE)


def read_plan_file(path: str) -> tuple[list[ParameterGrid], Path | None]:
    """Return a grid for each `[[arm]]`, and the output directory. Paths are relative to `path`."""
    directory = Path(path).parent
    with prefix_errors(path):
        shared = decode_toml(read_source(path))
        arms, out = shared.pop("arm", [{}]), shared.pop("out", None)
        if not (arms and isinstance(arms, list) and all(isinstance(arm, dict) for arm in arms)):
            raise UserError("each arm is a table that begins with [[arm]]")
        if not isinstance(out, str | None):
            raise UserError("out is a directory's name, in quotes")
        grids = [
            _normalise_table(shared, directory) | _normalise_table(arm, directory) for arm in arms
        ]
    return grids, None if out is None else directory / expand_user(out)


def _normalise_table(table: ParameterGrid, directory: Path) -> ParameterGrid:
    grid = {_normalise_key(key.lower(), value): value for key, value in table.items()}
    if len(grid) < len(table):
        raise UserError("a key is given twice, under two spellings")
    for key in grid.keys() - _KEYS:
        matches = difflib.get_close_matches(key, [*_KEYS, "arm", "out"], 1)
        hint = f"did you mean {matches[0]}?" if matches else "the keys are the options of `batch`"
        raise UserError(f"{key} is not a key here; {hint}")
    for key in grid.keys() & {"puzzle", "start", "pins"}:
        sources = list_values(key, grid[key])
        grid[key] = [_resolve_source(directory, source, key) for source in sources]
    return grid


def _normalise_key(key: str, value: object) -> str:
    """Return the option that `key` sets. `pins` holds either files or the values of `--pin`."""
    items = value if isinstance(value, list) else [value]
    if key == "pins" and any(isinstance(item, str) and not is_pin(item) for item in items):
        return key
    return _PLURALS.get(key, key)


def _resolve_source(directory: Path, source: object, key: str) -> object:
    """Resolve `source` as the command line would if `directory` were the working directory."""
    if not isinstance(source, str) or source == "-" or "\0" in source or contains_link(source):
        return source
    path = (directory / expand_user(source)).absolute()
    name = source.removeprefix(BUNDLED_PREFIX)
    if key == "puzzle" and name in list_bundled_names() and (path.is_dir() or not path.exists()):
        return BUNDLED_PREFIX + name
    listed_run = RunDirectory(get_runs_directory() / source)
    return str(listed_run.path if not path.exists() and listed_run.contains_run() else path)


def override_sweeps(grids: Sequence[ParameterGrid], options: ParameterGrid) -> list[ParameterGrid]:
    """Apply command-line `options` to a plan, dropping the plan's keys that contradict them."""
    dropped_keys = {key for option in options for key in _CONFLICTING_KEYS.get(option, ())}
    schedules = list_values("schedule", options.get("schedule", ScheduleType.GEOMETRIC))
    if ScheduleType.GEOMETRIC not in schedules:
        dropped_keys.add("alpha")
    if "method" in options:
        methods = set(_get_methods(options))
        applicable = {key for key in _OPTIONS if methods & set(registry.list_methods_taking(key))}
        dropped_keys |= _OPTIONS.keys() - applicable
    overridden = []
    for original in grids:
        grid = {key: value for key, value in original.items() if key not in dropped_keys}
        if "seed" in options and isinstance(grid.get("seeds"), list):
            grid["seeds"] = len(grid["seeds"])
        overridden.append(grid | options)
    return overridden


def list_values(key: str, value: object) -> list[object]:
    """Return the values to sweep. For a tuple option, a flat list of items is a single value."""
    if not isinstance(value, list):
        return [value]
    if not value:
        raise UserError(f"{key} is an empty list")
    field = _OPTIONS.get(key)
    if field is None or not is_tuple_option(field):
        return value
    whole_value_types = (list, tuple, str) if field.option.parse else (list, tuple)
    return value if any(isinstance(item, whole_value_types) for item in value) else [value]


def expand_jobs(
    grids: Sequence[ParameterGrid], report_notice: Callable[[str], object] | None = None
) -> list[Job]:
    """Return the jobs ordered by seed, so that an interrupted batch has run all arms equally."""
    _check_settings_apply(grids)
    load_cached_puzzle = cache(_load_puzzle)
    load_cached_board = cache(partial(load_board, report_notice=report_notice))
    jobs: dict[tuple[str, int], Job] = {}
    for grid in grids:
        seeds = _get_seeds(grid)
        for values in _iterate_combinations(grid):
            arm = _create_arm(values, load_cached_puzzle, load_cached_board)
            if len(jobs) + len(seeds) > MAX_JOBS:
                raise UserError(f"the limit for a batch is {MAX_JOBS:,} runs")
            jobs |= {(arm.id, seed): Job(arm, seed) for seed in seeds}
    return sorted(jobs.values(), key=lambda job: job.seed)


def _create_arm(
    values: ParameterGrid,
    load: Callable[[str, PuzzleOptions], Puzzle],
    load_start: Callable[[str, Puzzle], Board],
) -> Arm:
    if type(values.get("grey")) is int:  # TOML: grey = 0
        values["grey"] = str(values["grey"])
    if isinstance(values.get("free"), str):
        values["free"] = [values["free"]]
    convert = partial(convert_options, values, strict=False)
    puzzle_options, run_options = convert(PuzzleOptions), convert(RunOptions)
    limits = convert(Limits)
    if limits.seconds is None and limits.rounds is None:
        raise UserError("each run of a batch needs a limit: give --seconds or --rounds")
    check_range("--rounds", limits.rounds, 1, MAX_ROUNDS)
    source = values.get("puzzle", DEFAULT_PUZZLE)
    puzzle = load(convert_value(source, str, format_name=lambda _: "puzzle"), puzzle_options)
    start = run_options.start
    request = NewRunRequest(
        puzzle=puzzle,
        settings=convert(Settings),
        limits=limits,
        threads=run_options.threads or 1,
        start=None if start is None else load_start(resolve_run_name(start), puzzle),
        free=run_options.free,
        save=False,
    )
    return Arm(request, None if start is None else _get_start_name(start))


def _get_start_name(source: str) -> str:
    return "link" if contains_link(source) else sanitise_name(Path(source).name)


def _get_seeds(grid: ParameterGrid) -> Sequence[int]:
    options = convert_value(grid, _SeedOptions, strict=False)
    seeds, first_seed = options.seeds, options.seed
    check_range("--seeds", seeds if isinstance(seeds, int) else len(seeds), 1, MAX_JOBS)
    values = range(first_seed, first_seed + seeds) if isinstance(seeds, int) else seeds
    for seed in (min(values), max(values)):
        check_range("a seed", seed, 0, MAX_SEED)
    return values


def _get_methods(grid: ParameterGrid) -> list[str]:
    methods = list_values("method", grid.get("method", DEFAULT_METHOD))
    for method in methods:
        if method not in list(METHODS):
            raise UserError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")
    return list(map(str, methods))


def _check_settings_apply(grids: Sequence[ParameterGrid]) -> None:
    """Check that a method takes each setting: a method of any arm, if all arms share it."""
    methods_by_grid = [_get_methods(grid) for grid in grids]
    all_methods = set().union(*methods_by_grid)
    for field in list_options(Settings):
        is_shared = all(grid.get(field.name) == grids[0].get(field.name) for grid in grids)
        for grid, methods in zip(grids, methods_by_grid, strict=True):
            # A switch at its default, such as --no-tune, is valid for every method.
            if grid.get(field.name, field.default) is not field.default:
                registry.check_setting_applies(field, all_methods if is_shared else methods)


def _iterate_combinations(grid: ParameterGrid) -> Iterator[ParameterGrid]:
    """Yield every combination of values, giving each method only the settings that it takes."""
    seed_keys = _SeedOptions.__struct_fields__
    axes = {key: list_values(key, value) for key, value in grid.items() if key not in seed_keys}
    if math.prod(map(len, axes.values())) > MAX_ARMS:
        raise UserError(f"the limit for a batch is {MAX_ARMS:,} combinations of options")
    axes.pop("method", None)
    for method in _get_methods(grid):
        method_axes = {key: axis for key, axis in axes.items() if takes_setting(method, key)}
        for values in product(*method_axes.values()):
            yield dict(zip(method_axes, values, strict=True), method=method)


def _load_puzzle(source: str, options: PuzzleOptions) -> Puzzle:
    return load_puzzle(resolve_puzzle_source(source), **options.to_keywords())
