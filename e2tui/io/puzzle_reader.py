"""Reads a puzzle in any registered format, recognises the official set and applies pins."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from e2tui.errors import UnknownFormatError, UserError, WrongContentError
from e2tui.io.content_kind import contains_placements
from e2tui.io.formats import placed_colours, viewer_link
from e2tui.io.formats.piece_table.parser import TableOptions
from e2tui.io.formats.puzzle_toml import parse_document
from e2tui.io.parsed import ParsedPuzzle
from e2tui.io.pin_file import add_file_pins
from e2tui.io.pins import add_pins
from e2tui.io.registry import FORMATS, FileFormat, load_function
from e2tui.io.source import describe_source, prefix_errors, read_source, sanitise_name
from e2tui.puzzle import official
from e2tui.puzzle.colour_mapping import ColourMapping
from e2tui.puzzle.document import find_bundled_name, list_bundled_names, load_bundled, with_pins
from e2tui.puzzle.model import Puzzle
from e2tui.puzzle.pieces import find_obstructions

_MIN_DISTINCTIVE_RECORDS = 9
"""A smaller piece table with a typo can resemble a placement list by chance."""


def read_puzzle(
    source: str,
    *,
    clues: int | None = None,
    pins: Sequence[str] | None = (),
    pins_file: str | None = None,
    size: str | None = None,
    sides: str | None = None,
    grey: str | None = None,
) -> ParsedPuzzle:
    options = TableOptions.parse(size, sides, grey)
    with prefix_errors(describe_source(source)):
        parsed, file_format = _parse_source(source, options)
        parsed = _recognise_official(parsed)
        if options != TableOptions() and not file_format.accepts_table_options:
            raise UserError("--size, --sides and --grey are only for piece tables")
    puzzle = with_pins(parsed.puzzle, _select_clue_pins(parsed, clues))
    puzzle = add_pins(puzzle, [(f"--pin {sanitise_name(pin)}", pin) for pin in pins or ()])
    pin_warnings = _describe_unused_pins(parsed.unused_pin_lines)
    warnings = [parsed.near_miss] if parsed.near_miss else []
    if pins_file is not None:
        puzzle, file_pins = add_file_pins(puzzle, pins_file)
        parsed = replace(parsed, pins_reading=file_pins.reading)
        pin_warnings += file_pins.warnings
        if file_pins.is_inferred:
            warnings.append(f"the pins were read as {file_pins.reading}")
    pin_warnings += _describe_turned_clues(puzzle) if parsed.official else []
    warnings += pin_warnings
    if reasons := find_obstructions(puzzle):
        warnings.append(f"a perfect score is ruled out: {'; '.join(reasons)}")
    name = sanitise_name(puzzle.name)
    puzzle = msgspec.structs.replace(puzzle, name=name, warnings=tuple(warnings))
    return replace(parsed, puzzle=puzzle, pin_warnings=tuple(pin_warnings))


def _describe_unused_pins(lines: tuple[int, ...]) -> list[str]:
    if not lines:
        return []
    subject = f"line {lines[0]} looks like a pin, but was"
    if len(lines) > 1:
        subject = f"line {lines[0]} and {len(lines) - 1} more look like pins, but were"
    return [f"{subject} not used: give pins to --pins FILE, or as # pin PIECE,ROW,COLUMN,TURNS"]


def _describe_turned_clues(puzzle: Puzzle) -> list[str]:
    """Warn of each official clue piece that is pinned on its cell with other turns."""
    return [
        f"{'piece' if index else 'the starter, piece'} {tile // 4 + 1}{'' if index else ','} is "
        f"on its cell but turned otherwise than the clue: its turns are {pinned_tile % 4}, "
        f"and the clue's are {tile % 4}"
        for index, (cell, tile) in enumerate(official.get_clue_pins(puzzle, 5))
        if (pinned_tile := puzzle.pinned_board[cell]) != tile and pinned_tile // 4 == tile // 4
    ]


def _parse_source(source: str, options: TableOptions) -> tuple[ParsedPuzzle, FileFormat]:
    if bundled_name := find_bundled_name(source):
        return parse_document(load_bundled(bundled_name), bundled_name), FORMATS["toml"]
    try:
        text = read_source(source)
    except FileNotFoundError:
        names = ", ".join(list_bundled_names())
        raise UserError(f"no such file, and the bundled puzzles are {names}") from None
    name = "stdin" if source == "-" else Path(source).stem
    try:
        return next(
            (parsed, entry)
            for entry in FORMATS.values()
            if entry.read_puzzle
            and (parsed := load_function(entry.read_puzzle)(text, name, options))
        )
    except UserError as error:
        if isinstance(error, WrongContentError) and error.found == "board":
            raise
        is_unrecognised = isinstance(error, UnknownFormatError | WrongContentError)
        if contains_placements(
            text, min_record_count=1 if is_unrecognised else _MIN_DISTINCTIVE_RECORDS
        ):
            message = (
                "this looks like a list of clues or a board of piece numbers, not a puzzle: "
                "name its piece file as the puzzle, and give this to --pins, --start or `score`"
            )
            raise WrongContentError(message, found="placements", expected="puzzle") from None
        if is_unrecognised and placed_colours.read_letters(text, None):
            raise viewer_link.create_board_error() from None
        raise


def _recognise_official(parsed: ParsedPuzzle) -> ParsedPuzzle:
    """Convert the official set to canonical colours, keeping its piece numbers and turns."""
    puzzle = parsed.puzzle
    mapping = official.find_official_mapping(puzzle.pieces)
    if mapping is None:
        return parsed
    if typos := official.find_typos(puzzle.pieces, mapping):
        differences = "; ".join(
            f"piece {' or '.join(str(index + 1) for index in indices)} "
            f"is {parsed.format_as_written(puzzle.pieces[indices[0]])} "
            f"and should be {parsed.format_as_written(expected)}"
            for indices, expected in typos
        )
        return replace(parsed, near_miss=f"nearly the official set, but {differences}")
    return replace(
        parsed,
        puzzle=_apply_mapping(puzzle, mapping),
        sides=parsed.sides.translate(str.maketrans("RL", "LR" if mapping.mirror else "RL")),
        sides_origin="matches the official set",
        official=True,
        renumbered=any(old != new for old, new in mapping.colours.items()),
        mirrored=mapping.mirror,
    )


def _apply_mapping(puzzle: Puzzle, mapping: ColourMapping) -> Puzzle:
    pins = tuple((mapping.map_cell(c, puzzle.width), mapping.map_tile(t)) for c, t in puzzle.pins)
    pieces = tuple(map(mapping.map_sides, puzzle.pieces))
    return Puzzle(puzzle.name, puzzle.width, puzzle.height, pieces, pins)


def _select_clue_pins(parsed: ParsedPuzzle, clues: int | None) -> tuple[tuple[int, int], ...]:
    puzzle = parsed.puzzle
    if clues is None and (puzzle.pins or parsed.pins_are_explicit or not parsed.official):
        return puzzle.pins
    if parsed.official or clues is None:
        return official.get_clue_pins(puzzle, 1 if clues is None else clues)
    all_clues = puzzle.pins + parsed.more_clues
    if not 0 <= clues <= len(all_clues):
        cause = f"is {parsed.near_miss}" if parsed.near_miss else f"has {len(all_clues)} clues"
        name = sanitise_name(puzzle.name)
        raise UserError(f"--clues {clues} needs the official set: {name} {cause}")
    return all_clues[:clues]
