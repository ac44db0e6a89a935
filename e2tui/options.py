"""Option declarations that the command line, the Python API, batches and validation all read.

An option is a field of a frozen `msgspec.Struct`, annotated with `Option`. The field gives its
name, type and default. `Settings` and `Limits` are declared in the `search` package.
"""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, get_args, get_origin

import msgspec

from e2tui.errors import UserError
from e2tui.validation import check_range, convert_value

MAX_SEED = 2**63 - 1
MAX_THREADS = 1024
SECONDS_PER_UNIT = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_MEGABYTES_PER_UNIT = {"": 1, "M": 1, "G": 1000, "T": 1000**2}


class Option(NamedTuple):
    help: str
    metavar: str | None = None
    section: str = "Search"
    """The heading in `--help`."""
    minimum: float | None = None
    """The inclusive lower bound of the value, or of each item of a tuple."""
    maximum: float = math.inf
    """The inclusive upper bound. It requires `minimum`."""
    choices: tuple[str, ...] = ()
    unit: str = ""
    parse: Callable[[str], object] | None = None
    """The function that converts text such as "2G" to the field's type."""
    on_resume: bool = False
    """Whether `resume` accepts the option, to override the run's stored value."""


class OptionField(NamedTuple):
    name: str
    type: Any
    """The field's type, without `| None`."""
    default: object
    option: Option

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


@cache
def list_options(struct_type: type[msgspec.Struct]) -> tuple[OptionField, ...]:
    fields = []
    for field in msgspec.structs.fields(struct_type):
        value_type, option = get_args(field.type)
        if type(None) in get_args(value_type):
            value_type = get_args(value_type)[0]
        fields.append(OptionField(field.name, value_type, field.default, option))
    return tuple(fields)


def is_tuple_option(field: OptionField) -> bool:
    return get_origin(field.type) is tuple


def check_options(options: msgspec.Struct) -> None:
    """Raise `UserError` if a value is outside its option's bounds or choices."""
    for field in list_options(type(options)):
        option, value = field.option, getattr(options, field.name)
        name = f"{field.flag} (in {option.unit})" if option.unit else field.flag
        if option.choices and value not in option.choices:
            raise UserError(f"{name} must be one of {', '.join(option.choices)}, not {value!r}")
        if option.minimum is not None:
            for item in value if isinstance(value, tuple) else (value,):
                check_range(name, item, option.minimum, option.maximum)


def convert_options[T: msgspec.Struct](
    values: Mapping[str, object], struct_type: type[T], *, strict: bool = True
) -> T:
    """Parse and validate the items of `values` that are fields of `struct_type`."""
    parsed = {}
    for name, _, _, option in list_options(struct_type):
        if name in values:
            value = values[name]
            parsed[name] = option.parse(value) if option.parse and isinstance(value, str) else value
    return convert_value(parsed, struct_type, strict=strict)


def parse_megabytes(text: str) -> int:
    """Parse a size such as 500M, 2G or 1.5 GB. A number without a unit is in megabytes."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d*)?|\.\d+) ?(?:([MGT])(?:I?B)?)?", text.strip().upper())
    if match is None:
        raise UserError(f"--memory takes a size such as 500M or 2G, not {text!r}")
    return round(float(match[1]) * _MEGABYTES_PER_UNIT[match[2] or ""])


def parse_duration(text: str) -> float:
    """Return the seconds in a duration such as 90, 10s, 15m, 1.5h or 2d."""
    number, unit = text.strip(), "s"
    if number[-1:].lower() in SECONDS_PER_UNIT:
        number, unit = number[:-1], number[-1].lower()
    try:
        return float(number) * SECONDS_PER_UNIT[unit]
    except ValueError:
        raise UserError(
            f"--seconds takes a duration such as 90, 10s, 15m, 8h or 2d, not {text!r}"
        ) from None


def parse_temperatures(text: str, flag: str = "--temperatures") -> tuple[float, ...]:
    try:
        return tuple(float(token) for token in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        raise UserError(f"{flag} takes a list such as 0.2,0.3, not {text!r}") from None


def parse_clue_count(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise UserError(
            f"--clues takes a number of clues, such as 0, 1 or 5, not {text!r}; "
            "for a file of clues, give --pins FILE, and for one piece, --pin PIECE,ROW,COLUMN,TURNS"
        ) from None


class RunOptions(msgspec.Struct, frozen=True):
    """The options of a run that are neither method settings nor limits."""

    seed: Annotated[
        int | None,
        Option(
            "The random seed. By default a new one, which is reported.",
            "N",
            minimum=0,
            maximum=MAX_SEED,
        ),
    ] = None
    threads: Annotated[
        int | None,
        Option(
            "Search threads. By default one per core, or 1 in a batch.",
            "N",
            minimum=1,
            maximum=MAX_THREADS,
            on_resume=True,
        ),
    ] = None
    start: Annotated[
        str | None, Option("The initial board, full or partial: a link, a file or a run.", "BOARD")
    ] = None
    free: Annotated[
        tuple[str, ...],
        Option(
            "Change only these cells of --start: ROWS,COLUMNS from 0, such as 0-3,4-7; mismatches "
            "for the cells beside one; or mismatches+N for N steps more. Repeat it for more.",
            "REGION",
        ),
    ] = ()

    def __post_init__(self) -> None:
        check_options(self)


class PuzzleOptions(msgspec.Struct, frozen=True):
    """The options that control how a puzzle is read and pinned."""

    clues: Annotated[
        int | None,
        Option(
            "The official clues to pin. By default the file's own pins, or else the starter.",
            "0|1|5",
            "Puzzle",
            parse=parse_clue_count,
        ),
    ] = None
    pin: Annotated[
        tuple[str, ...],
        Option(
            "Fix a piece: PIECE,ROW,COLUMN,TURNS. Pieces count from 1, rows and columns from 0, "
            "and turns are clockwise. Repeat it for more.",
            "PIN",
            "Puzzle",
        ),
    ] = ()
    pins: Annotated[
        str | None,
        Option(
            "Fix the pieces of a clue file or a partial board. Its conventions are inferred; "
            "'FILE#READING' states them.",
            "FILE",
            "Puzzle",
        ),
    ] = None
    size: Annotated[str | None, Option("A piece table's width and height.", "WxH", "Puzzle")] = None
    sides: Annotated[
        str | None, Option("A piece table's column order, such as URDL or NSWE.", "ORDER", "Puzzle")
    ] = None
    grey: Annotated[
        str | None, Option("A piece table's value for the border's grey.", "VALUE", "Puzzle")
    ] = None

    def to_keywords(self) -> dict[str, Any]:
        """Return the keyword arguments of `load_puzzle`, which has other names for the pins."""
        keywords = msgspec.structs.asdict(self)
        keywords["pins_file"], keywords["pins"] = self.pins, keywords.pop("pin")
        return keywords
