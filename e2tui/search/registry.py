"""The registry of search methods, and their settings. It loads neither numpy nor numba."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from functools import partial
from itertools import pairwise
from typing import Annotated, NamedTuple

import msgspec

from e2tui.errors import UserError
from e2tui.options import (
    MAX_SEED,
    Option,
    OptionField,
    check_options,
    list_options,
    parse_megabytes,
    parse_temperatures,
)
from e2tui.search.commands import (
    AddRung,
    MoveFront,
    Reheat,
    RemoveRung,
    ResetTemperatures,
    ScaleRung,
    ScaleSpacing,
    ScaleTemperatures,
    SearchCommand,
    ToggleBuilder,
    ToggleHold,
    ToggleTuning,
)
from e2tui.validation import check_range

MIN_RUNGS, MAX_RUNGS = 2, 64
MIN_TEMPERATURE, MAX_TEMPERATURE = 0.01, 1000.0
MAX_MOVES = 1_000_000
MAX_REPLICAS = 4096
MAX_CURVE_POINTS = 1001
MAX_WIDTH = 10**13
MIN_MEMORY_MB = 400
DEFAULT_TIE_LIMIT, DEFAULT_KEEP_LIMIT, MAX_KEEP_LIMIT = 1000, 10_000, 100_000


class ScheduleType(StrEnum):
    GEOMETRIC = "geometric"
    LINEAR = "linear"
    LOGARITHMIC = "logarithmic"


class MethodSpec(NamedTuple):
    """The declaration of a search method. Classes are named as "module:Class" and load on use."""

    summary: str
    """One line for `--help`."""
    strategy: str
    """The `Strategy` subclass."""
    settings: tuple[str, ...] = ()
    """Fields of `Settings`. A field that no method lists applies to every method."""
    state: Mapping[str, str] = {}
    """The struct class stored under each checkpoint key; see `SearchContext.get_state`."""
    statistics: Mapping[str, str] = {}
    """The label of each key of `SearchStatus.counters`."""
    panes: tuple[str, ...] = ("statistics",)
    """Names in `tui/panes/registry.py`."""
    commands: tuple[type[SearchCommand], ...] = ()
    """The commands that the strategy applies. The dashboard derives its keys from them."""
    is_optimiser: bool = True
    """Whether the run ends once no better board exists."""


_STATE = "e2tui.search.state"
_TEMPERING = MethodSpec(
    summary="parallel tempering",
    strategy="e2tui.search.local.tempering:ParallelTempering",
    settings=("rungs", "temperatures", "tune", "ghost", "cold", "hot", "moves"),
    state={"chains": f"{_STATE}:ChainsState", "ladder": f"{_STATE}:LadderState"},
    statistics={"ghost_energy": "ghost energy"},
    panes=("chains", "swap_rates"),
    commands=(
        ScaleTemperatures,
        ScaleRung,
        ScaleSpacing,
        AddRung,
        RemoveRung,
        ToggleTuning,
        Reheat,
    ),
)
_RECORDED_STATE = {**_TEMPERING.state, "samples": "e2tui.search.local.sample_state:SampleState"}
_BEAM_SEARCH = MethodSpec(
    summary="beam search",
    strategy="e2tui.search.beam.strategy:BeamSearch",
    settings=("width", "composition", "device"),
    state={"builder": f"{_STATE}:BeamState"},
    statistics={"passes": "passes", "builder_width": "beam width"},
    panes=("beam_progress", "beam_board", "beam_speed"),
    commands=(ScaleTemperatures, ResetTemperatures),
)
_HILL_CLIMBING = MethodSpec(
    summary="steepest-ascent hill climbing",
    strategy="e2tui.search.local.hill_climbing:HillClimbing",
    state={"climb": f"{_STATE}:ClimbState"},
    statistics={"climbs": "climbs"},
    panes=("chains", "local_optima"),
)
METHODS: dict[str, MethodSpec] = {
    "hybrid": MethodSpec(
        summary="beam search whose boards seed parallel tempering",
        strategy="e2tui.search.hybrid:HybridSearch",
        settings=_TEMPERING.settings + _BEAM_SEARCH.settings,
        state={**_TEMPERING.state, **_BEAM_SEARCH.state, "hybrid": f"{_STATE}:HybridState"},
        statistics={**_TEMPERING.statistics, **_BEAM_SEARCH.statistics},
        panes=(*_TEMPERING.panes, "beam_progress", "beam_board"),
        commands=(*_TEMPERING.commands, ResetTemperatures, ToggleBuilder),
    ),
    "build": _BEAM_SEARCH,
    "front": MethodSpec(
        summary="population annealing behind a moving temperature gradient",
        strategy="e2tui.search.front.strategy:FrontAnnealing",
        settings=("hot", "moves", "replicas"),
        state={"front": "e2tui.search.front.state:FrontState"},
        statistics={
            "sweep": "sweep",
            "front_row": "rows passed",
            "replicas": "replicas",
            "diversity": "diversity",
        },
        panes=("front_progress", "row_energies", "population"),
        commands=(ScaleTemperatures, ResetTemperatures, ToggleHold, MoveFront),
    ),
    "temper": _TEMPERING._replace(
        strategy="e2tui.search.local.sampling:RecordedTempering", state=_RECORDED_STATE
    ),
    "anneal": MethodSpec(
        summary="simulated annealing",
        strategy="e2tui.search.local.annealing:SimulatedAnnealing",
        settings=("cold", "hot", "moves", "schedule", "alpha", "reheat", "curve"),
        state={"chains": f"{_STATE}:ChainsState", "cooling": f"{_STATE}:CoolingState"},
        panes=("chains", "cooling"),
        commands=(ScaleTemperatures, ScaleRung, Reheat),
    ),
    "climb": _HILL_CLIMBING,
    "restart": _HILL_CLIMBING._replace(
        summary="hill climbing with random restarts",
        strategy="e2tui.search.local.hill_climbing:RandomRestarts",
    ),
    "sample": MethodSpec(
        summary="equilibrium sampling, as in `e2tui sample`",
        strategy="e2tui.search.local.sampling:EquilibriumSampling",
        settings=("rungs", "temperatures", "tune", "cold", "hot", "moves", "burn_in", "thin"),
        state=_RECORDED_STATE,
        panes=("chains", "diagnostics"),
        is_optimiser=False,
    ),
}
DEFAULT_METHOD = next(iter(METHODS))


def list_methods_taking(name: str) -> list[str]:
    """Return the methods to which the setting `name` applies."""
    return [method for method, spec in METHODS.items() if name in spec.settings] or list(METHODS)


def takes_setting(method: str, name: str) -> bool:
    return method in list_methods_taking(name)


def check_setting_applies(field: OptionField, methods: Iterable[str]) -> None:
    """Raise `UserError` unless one of `methods` takes the setting."""
    if not any(takes_setting(method, field.name) for method in methods):
        expected = " or ".join(list_methods_taking(field.name))
        raise UserError(f"{field.flag} needs --method {expected}")


_METHOD_HELP = "; ".join(f"{name}: {spec.summary}" for name, spec in METHODS.items()) + "."
_temperature_option = partial(
    Option, metavar="T", section="Temperatures", minimum=MIN_TEMPERATURE, maximum=MAX_TEMPERATURE
)


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The method and its options. A value of `None` is fitted to the puzzle or the limits.

    Add new fields last and never change a default: batch job identifiers depend on both.
    """

    method: Annotated[str, Option(_METHOD_HELP, "NAME", choices=tuple(METHODS))] = DEFAULT_METHOD
    rungs: Annotated[
        int | None, Option("Number of rungs, 2 to 64.", "N", "Ladder", MIN_RUNGS, MAX_RUNGS)
    ] = None
    cold: Annotated[
        float | None, _temperature_option("The coldest rung, or where annealing ends.")
    ] = None
    hot: Annotated[
        float | None, _temperature_option("The hottest rung, where annealing starts, or the front.")
    ] = None
    temperatures: Annotated[
        tuple[float, ...] | None,
        _temperature_option(
            "Every rung's temperature, coldest first.",
            metavar="T,T,...",
            section="Ladder",
            parse=parse_temperatures,
        ),
    ] = None
    moves: Annotated[
        int | None, Option("Moves per replica in a round.", "N", "Temperatures", 1, MAX_MOVES)
    ] = None
    tune: Annotated[
        bool, Option("Keep respacing the rungs to equalise swap rates.", section="Ladder")
    ] = False
    ghost: Annotated[
        bool, Option("Add a cold chain that never swaps, for comparison.", section="Ladder")
    ] = False
    schedule: Annotated[
        ScheduleType, Option(f"One of {', '.join(ScheduleType)}.", "NAME", "Cooling")
    ] = ScheduleType.GEOMETRIC
    alpha: Annotated[
        float | None,
        Option("Multiply T by A each round. By default, fit the limit.", "A", "Cooling"),
    ] = None
    reheat: Annotated[bool, Option("Reheat when the search stalls.", section="Cooling")] = False
    width: Annotated[
        int | None,
        Option(
            "Partial boards kept at each cell. By default it grows until the run ends.",
            "N",
            "Beam search",
            1,
            MAX_WIDTH,
        ),
    ] = None
    composition: Annotated[
        bool, Option("Anneal a group of pieces to place last.", section="Beam search")
    ] = True
    memory: Annotated[
        int | None,
        Option(
            "The process's memory limit, such as 500M or 2G. By default half of what it may use.",
            "SIZE",
            minimum=MIN_MEMORY_MB,
            unit="MB",
            parse=parse_megabytes,
            on_resume=True,
        ),
    ] = None
    device: Annotated[
        str,
        Option(
            "auto (the CPU), cpu, cuda (all GPUs) or cuda:N.",
            "NAME",
            "Beam search",
            on_resume=True,
        ),
    ] = "auto"
    keep: Annotated[
        int | None,
        Option(
            "Save each distinct board with at least this score in boards.jsonl. "
            "By default, those that tie with the best.",
            "SCORE",
            minimum=0,
            on_resume=True,
        ),
    ] = None
    keep_limit: Annotated[
        int | None,
        Option(
            f"Save only the best N boards. By default {DEFAULT_KEEP_LIMIT:,}, "
            f"or {DEFAULT_TIE_LIMIT:,} without --keep.",
            "N",
            minimum=1,
            maximum=MAX_KEEP_LIMIT,
            on_resume=True,
        ),
    ] = None
    burn_in: Annotated[
        int | None,
        Option(
            "Rounds before the first sample. By default a fifth of the limit, or else 1,000.",
            "N",
            "Sampling",
            0,
            MAX_SEED,
        ),
    ] = None
    thin: Annotated[int, Option("Keep one sample in N rounds.", "N", "Sampling", 1, MAX_SEED)] = 1
    curve: Annotated[
        tuple[float, ...] | None,
        _temperature_option(
            "Your own schedule: temperatures at equal steps, joined by straight lines.",
            metavar="T,T,...",
            section="Cooling",
            parse=partial(parse_temperatures, flag="--curve"),
        ),
    ] = None
    replicas: Annotated[
        int | None,
        Option("Size of the population. By default, fit the limit.", "N", "Front", 1, MAX_REPLICAS),
    ] = None

    def __post_init__(self) -> None:
        for field in list_options(Settings):
            is_default = getattr(self, field.name) == field.default
            if self.method in METHODS and not is_default:
                check_setting_applies(field, [self.method])
        check_options(self)
        if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3})?", self.device):
            raise UserError(f"--device must be auto, cpu, cuda or cuda:N, not {self.device!r}")
        if self.cold is not None and self.hot is not None and self.cold >= self.hot:
            raise UserError("--cold must be below --hot")
        if self.alpha is not None and not 0 < self.alpha < 1:
            raise UserError("--alpha must lie between 0 and 1")
        if self.alpha is not None and self.schedule != ScheduleType.GEOMETRIC:
            raise UserError("--alpha needs --schedule geometric")
        if self.temperatures is not None:
            self._check_temperatures(self.temperatures)
        if self.curve is not None:
            check_range("the number of --curve points", len(self.curve), 2, MAX_CURVE_POINTS)
            if self.cold or self.hot or self.alpha or self.schedule != ScheduleType.GEOMETRIC:
                raise UserError("--curve replaces --schedule, --alpha, --cold and --hot")

    @property
    def requires_gpu(self) -> bool:
        return self.device.startswith("cuda")

    def _check_temperatures(self, temperatures: tuple[float, ...]) -> None:
        if (self.rungs, self.cold, self.hot) != (None, None, None):
            raise UserError("give --temperatures, or --rungs, --cold and --hot, but not both")
        min_count = MIN_RUNGS if METHODS[self.method].is_optimiser else 1
        check_range("the number of --temperatures", len(temperatures), min_count, MAX_RUNGS)
        if any(colder >= hotter for colder, hotter in pairwise(temperatures)):
            raise UserError("--temperatures must rise from the coldest to the hottest")
