"""Boards as lists or grids of piece numbers, which are valid only with their own piece file."""

from e2tui.errors import MalformedInputError, UserError
from e2tui.io.formats.placements import layouts
from e2tui.io.formats.placements.decoding import Candidate, Decoder, Records
from e2tui.io.formats.placements.number_table import NumberRow, NumberTable, read_number_table
from e2tui.io.formats.placements.reading import Reading
from e2tui.io.formats.placements.renumbering import describe_low_score, describe_renumbering
from e2tui.io.formats.placements.search import SelectedReading, select_reading
from e2tui.io.parsed import ParsedBoard
from e2tui.puzzle import official
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.model import Puzzle

_SELECTOR = "'FILE#READING'"
_NATIVE_COLUMNS = (("piece", "turns"), ("row", "column", "piece", "turns"))
_MAX_DIAGNOSED_BOARDS = 100
"""Only this many boards of a file are checked for signs of another piece file."""


def read_boards(
    text: str, puzzle: Puzzle | None, reading: Reading | None = None
) -> list[ParsedBoard] | None:
    if (table := read_number_table(text)) is None:
        return None
    if puzzle is None:
        return _read_canonical_board(table)
    decoder, size = Decoder(puzzle), (puzzle.width, puzzle.height)

    def select(candidates: list[Records]) -> SelectedReading | None:
        if not candidates:
            return None
        return select_reading(
            decoder, candidates, is_native=table.is_native, requested=reading, selector=_SELECTOR
        )

    table_layouts = layouts.list_table_layouts(table, size)
    if selection := select(table_layouts):
        if len(selection.records.values) < puzzle.cell_count:
            table.check_complete(size)
        return [_create_board(puzzle, selection.candidate, "", is_requested=bool(reading))]
    line_layouts = layouts.list_line_layouts(table.rows[0], puzzle.cell_count)
    if selection := select(line_layouts):
        index = layouts.find_layout_index(line_layouts, selection.records)
        return _read_lines(decoder, table, index, selection.candidate.reading)
    if table.is_grid and not table_layouts:
        table.check_complete(size)
        raise MalformedInputError(
            f"found {len(table.rows)} rows of {len(table.rows[0].values) // 2} piece/rotation "
            f"cells, but the puzzle is {puzzle.width}×{puzzle.height}"
        )
    return None


def _read_canonical_board(table: NumberTable) -> list[ParsedBoard] | None:
    """Read e2tui's own export of a board, if it is a legal board of the official set."""
    puzzle = official.load_unpinned()
    for records in layouts.list_table_layouts(table, (16, 16)) if table.is_native else ():
        if records.roles in _NATIVE_COLUMNS and 2 * len(records.values) > puzzle.cell_count:
            (candidate,) = Decoder(puzzle).decode(
                records, [Reading(tuple(map(str, records.roles)))]
            )
            if not (candidate.is_fatal or candidate.is_misplaced.any()):
                table.check_complete((16, 16))
                board = _create_board(puzzle, candidate, "", is_requested=True)
                return [board._replace(reading=f"{board.reading} in the canonical numbering")]
    return None


def _read_lines(
    decoder: Decoder, table: NumberTable, layout_index: int, reading: Reading
) -> list[ParsedBoard]:
    """Return the board on each line, with the layout and reading of the first."""
    puzzle, length = decoder.puzzle, len(table.rows[0].values)
    for row in table.other_rows:
        if len(row.values) >= puzzle.cell_count and row.line > table.rows[0].line:
            raise row.create_length_error(length)

    def read_line(index: int, row: NumberRow) -> ParsedBoard:
        records = layouts.list_line_layouts(row, puzzle.cell_count)[layout_index]
        (candidate,) = decoder.decode(records, [reading])
        if candidate.is_fatal:
            raise candidate.create_error()
        name = " ".join(row.words)
        is_diagnosed = index < _MAX_DIAGNOSED_BOARDS
        return _create_board(puzzle, candidate, name, is_requested=True, is_diagnosed=is_diagnosed)

    return [read_line(index, row) for index, row in enumerate(table.rows)]


def _create_board(
    puzzle: Puzzle,
    candidate: Candidate,
    name: str,
    *,
    is_requested: bool,
    is_diagnosed: bool = True,
) -> ParsedBoard:
    board, reading = (
        tuple(candidate.build_board(puzzle, candidate.tiles).tolist()),
        candidate.reading,
    )
    warning = None
    if is_diagnosed:
        warning = describe_renumbering(puzzle, board) or describe_low_score(puzzle, board)
    # Offset turns and misnumbered pieces together are how another copy of the same set appears.
    if warning and reading.turn_offset and not is_requested:
        raise UserError(
            f"with the pieces of {puzzle.name}, grey faces the border only if read as {reading}, "
            f"and even then {warning}. Give its own piece file to --puzzle, or confirm that "
            f"reading with {_SELECTOR}"
        )
    grid = EdgeGrid.from_board(puzzle, board)
    return ParsedBoard(name, grid, tiles=board, reading=str(reading), warning=warning)
