"""The output of `info` and `score`, as JSON fields and as text."""

from typing import NamedTuple

from e2tui.io.board_validation import CheckedBoard
from e2tui.io.parsed import ParsedPuzzle
from e2tui.puzzle.model import GREY
from e2tui.puzzle.official import get_rules, is_official
from e2tui.puzzle.pieces import count_colours, count_duplicates, find_obstructions, format_sides
from e2tui.rendering.text import format_count

_MAX_LISTED_PINS = 10
_SIDE_NAMES = {"U": "up", "R": "right", "D": "down", "L": "left"}


class Finding(NamedTuple):
    """One row of `e2tui info`."""

    topic: str
    text: str
    is_problem: bool = False


def summarise_puzzle(parsed: ParsedPuzzle) -> dict[str, object]:
    puzzle, width = parsed.puzzle, parsed.puzzle.width
    rules, record = get_rules(puzzle)
    return {
        "name": puzzle.name,
        "format": parsed.format,
        "width": width,
        "height": puzzle.height,
        "max_score": puzzle.max_score,
        "colours": len(count_colours(puzzle.pieces)),
        "grey": parsed.grey,
        "sides": parsed.sides,
        "official": parsed.official,
        "renumbered": parsed.renumbered,
        "mirrored": parsed.mirrored,
        "rules": rules,
        "record": record,
        "pins": [
            {
                "piece": tile // 4 + 1,
                "row": cell // width,
                "column": cell % width,
                "turns": tile % 4,
            }
            for cell, tile in puzzle.pins
        ],
        "pins_reading": parsed.pins_reading,
        "duplicates": count_duplicates(puzzle.pieces),
        "perfect_ruled_out": bool(find_obstructions(puzzle)),
        "warnings": puzzle.warnings,
    }


def describe_puzzle(parsed: ParsedPuzzle) -> list[Finding]:
    puzzle, reasons = parsed.puzzle, find_obstructions(parsed.puzzle)
    order = ", ".join(_SIDE_NAMES[side] for side in parsed.sides)
    feasibility = f"ruled out: {'; '.join(reasons)}" if reasons else "not ruled out"
    return [
        Finding("read as", parsed.format),
        Finding("size", f"{puzzle.width}×{puzzle.height} ({parsed.size_origin})"),
        Finding("grey", f"{parsed.grey} ({parsed.grey_origin})"),
        Finding("side order", f"{order} ({parsed.sides_origin})"),
        Finding("colours", _describe_colours(parsed)),
        Finding("official set", _describe_official(parsed), parsed.near_miss is not None),
        Finding("pins", _describe_pins(parsed)),
        *([Finding("pins read as", parsed.pins_reading)] if parsed.pins_reading else []),
        *(Finding("warning", warning, True) for warning in parsed.pin_warnings),
        Finding("duplicates", format_count(count_duplicates(puzzle.pieces), "piece")),
        Finding("perfect score", f"{puzzle.max_score}, {feasibility}", bool(reasons)),
    ]


def _describe_colours(parsed: ParsedPuzzle) -> str:
    pieces = parsed.puzzle.pieces
    frame_colours = {
        piece[side]
        for piece in pieces
        for side in range(4)
        if piece[side] != GREY and GREY in (piece[side - 1], piece[side - 3])
    }
    colour_count = len(count_colours(pieces))
    text = f"{colour_count} without grey, {len(frame_colours)} of them round the frame"
    renumbered = [f"{token} as {n}" for n, token in parsed.colour_tokens if n != GREY]
    return f"{text}; read {', '.join(renumbered)}" if renumbered and not parsed.official else text


def _describe_official(parsed: ParsedPuzzle) -> str:
    if not parsed.official:
        return f"no: {parsed.near_miss}" if parsed.near_miss else "no"
    changes = {"renumbered": parsed.renumbered, "mirrored": parsed.mirrored}
    applied = " and ".join(change for change, is_applied in changes.items() if is_applied)
    return f"yes, {applied}; results use the canonical colours" if applied else "yes"


def _describe_pins(parsed: ParsedPuzzle) -> str:
    puzzle = parsed.puzzle
    rules, record = get_rules(puzzle)
    lines = [f"{rules} (the record is {record})" if record else rules]
    for cell, tile in puzzle.pins[:_MAX_LISTED_PINS]:
        sides = format_sides(puzzle.tile_colours[tile])
        lines.append(f"piece {tile // 4 + 1} at {puzzle.describe_cell(cell)}, as {sides}")
    return "\n".join([*lines, "and more: see --json"] if puzzle.pins[_MAX_LISTED_PINS:] else lines)


def summarise_board(checked: CheckedBoard) -> dict[str, object]:
    grid = checked.grid
    return {
        "name": checked.name,
        "score": grid.score,
        "max_score": grid.max_score,
        "width": grid.width,
        "height": grid.height,
        "placed": len(grid.placed),
        "clues": len(checked.satisfied_cells),
        "clue_pieces": checked.clue_pieces,
        "turns": checked.turns,
        "mirrored": checked.mirrored,
        "legal": checked.error is None,
        "fault": checked.error and str(checked.error),
        "reading": checked.reading,
        "warning": checked.warning,
        "puzzle": checked.puzzle and checked.puzzle.name,
        "official": checked.puzzle is not None and is_official(checked.puzzle),
    }


def describe_board(checked: CheckedBoard) -> str:
    """Return the part of a board's caption that follows its name and score."""
    grid, puzzle = checked.grid, checked.puzzle
    parts = []
    if len(grid.placed) < len(grid.edges):
        parts.append(f"{len(grid.placed)} of {len(grid.edges)} pieces placed")
    puzzle_suffix = puzzle and f" for {'the official set' if is_official(puzzle) else puzzle.name}"
    if checked.error:
        parts.append(f"NOT LEGAL{puzzle_suffix or ''}: {checked.error}")
    elif puzzle is None:
        parts.append("border legal, pieces unchecked without --puzzle")
    else:
        parts.append(f"legal{puzzle_suffix}")
    if checked.mirrored:
        parts.append("mirrored")
    if checked.clues:
        pieces = [*map(str, checked.clue_pieces)]
        piece_list = f" ({', '.join(pieces)})" if 0 < len(pieces) <= _MAX_LISTED_PINS else ""
        rotation = f" once turned {90 * checked.turns}° clockwise" if checked.turns else ""
        clues = format_count(len(checked.clues), "clue")
        parts.append(f"{len(pieces)} of {clues}{piece_list}{rotation}")
    return ", ".join(parts) + (f" ({checked.notice})" if checked.notice else "")
