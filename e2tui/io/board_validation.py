"""Validates a parsed board against its puzzle: colours, orientation, legality and clues."""

from dataclasses import dataclass

import msgspec

from e2tui.errors import IllegalBoardError, UserError
from e2tui.io.formats.viewer_link import MOTIF_ORDERS
from e2tui.io.parsed import ParsedBoard
from e2tui.io.registry import FORMATS
from e2tui.puzzle import official
from e2tui.puzzle.colour_mapping import ColourMapping, find_colour_mapping
from e2tui.puzzle.document import with_pins
from e2tui.puzzle.edge_grid import BLANK, EdgeGrid
from e2tui.puzzle.model import EMPTY, Board, Puzzle


@dataclass(frozen=True)
class CheckedBoard:
    name: str
    grid: EdgeGrid
    """The edges in the puzzle's colours, rotated to match the pins of a requested puzzle."""
    puzzle: Puzzle | None
    """The puzzle that the board belongs to, or None if it is unknown."""
    placement: tuple[Puzzle, Board] | None
    """The puzzle and board to draw. For an illegal board, the puzzle is derived from its tiles."""
    error: UserError | None
    clues: tuple[tuple[int, int], ...]
    """The (cell, tile) pairs of the official clues, or of another puzzle's pins."""
    satisfied_cells: list[int]
    """The cells of the `clues` that the board satisfies."""
    turns: int
    """The clockwise quarter turns that align the parsed board with `clues`."""
    mirrored: bool
    """Whether the parsed board is the mirror image of an official board."""
    reading: str | None = None
    warning: str | None = None

    @property
    def clue_pieces(self) -> list[int]:
        """The 1-based piece numbers of the satisfied clues."""
        return [tile // 4 + 1 for cell, tile in self.clues if cell in self.satisfied_cells]

    @property
    def notice(self) -> str:
        """The inferred reading and any warning, or an empty string."""
        return "; ".join(filter(None, (self.reading and f"read as {self.reading}", self.warning)))

    def get_drawable(self) -> tuple[Puzzle, Board]:
        if self.placement is None:
            raise IllegalBoardError(f"{self.name} is not a legal board: {self.error}")
        return self.placement

    def get_exportable(self, format_name: str) -> tuple[Puzzle, Board]:
        """Return `placement` under the board's name. A derived puzzle is exported only if exact."""
        puzzle, board = self.get_drawable()
        if FORMATS[format_name].write_puzzle:
            if self.error:
                raise IllegalBoardError(f"{self.name} is not a legal board: {self.error}")
            if self.puzzle is None and EMPTY in board:
                raise UserError(f"{self.name} is partial, so name its pieces with --puzzle")
        return msgspec.structs.replace(puzzle, name=self.name), board


def validate_board(parsed: ParsedBoard, requested_puzzle: Puzzle | None) -> CheckedBoard:
    puzzle, grid, mapping = _identify_puzzle(parsed, requested_puzzle or parsed.puzzle)
    clue_source = official.load_canonical() if puzzle and official.is_official(puzzle) else puzzle
    turns, satisfied_cells = 0, []
    if clue_source and clue_source.pins:
        clues = EdgeGrid.from_board(clue_source, clue_source.pinned_board)
        turns = grid.find_best_rotation(clues)
        equal_cells = set(grid.rotate(turns).find_equal_cells(clues))
        satisfied_cells = [cell for cell, _ in clue_source.pins if cell in equal_cells]
    if requested_puzzle:
        pinned_grid = EdgeGrid.from_board(requested_puzzle, requested_puzzle.pinned_board)
        grid = grid.rotate(grid.find_best_rotation(pinned_grid))
    board_error = None
    try:
        placed_puzzle = puzzle or grid.derive_puzzle(parsed.name)
        board = _find_tiles(parsed, grid, placed_puzzle)
        if not (requested_puzzle or parsed.puzzle):
            cells = parsed.hints or (satisfied_cells if turns == 0 else ())
            hint_pins = tuple((cell, board[cell]) for cell in cells if board[cell] != EMPTY)
            placed_puzzle = with_pins(placed_puzzle, hint_pins)
        placed_puzzle.check_board(board, partial=True)
        placement: tuple[Puzzle, Board] | None = placed_puzzle, board
    except UserError as error:
        board_error, placement = error, _derive_placement(grid, parsed.name)
    pins = clue_source.pins if clue_source else ()
    return CheckedBoard(
        parsed.name,
        grid,
        puzzle,
        placement,
        board_error,
        pins,
        satisfied_cells,
        turns,
        mapping.mirror,
        parsed.reading,
        parsed.warning,
    )


def _identify_puzzle(
    parsed: ParsedBoard, puzzle: Puzzle | None
) -> tuple[Puzzle | None, EdgeGrid, ColourMapping]:
    """Return the puzzle and the grid in its colours. Mostly official pieces imply that set."""
    grid, placed = parsed.grid, parsed.grid.placed
    if puzzle is None and grid[:2] != (16, 16):
        return None, grid, ColourMapping({})
    reference = (puzzle or official.load_canonical()).pieces
    mapping = ColourMapping({})
    may_be_official = puzzle is None or official.is_official(puzzle)
    if may_be_official and mapping.count_shared(placed, reference) < len(placed):
        # A link may use another colour numbering without declaring it in `motifs_order`.
        known_orders = map(ColourMapping, MOTIF_ORDERS.values())
        candidates = mapping, *known_orders, find_colour_mapping(placed, reference)
        mapping = max(candidates, key=lambda candidate: candidate.count_shared(placed, reference))
    shared_count = mapping.count_shared(placed, reference)
    if 2 * shared_count < len(placed) or not (mapping.colours or puzzle is None):
        return puzzle, grid, ColourMapping({})
    cells = (mapping.map_cell(cell, grid.width) for cell in range(len(grid.edges)))
    edges = tuple(mapping.map_sides(grid.edges[cell]) for cell in cells)
    return puzzle or official.load_unpinned(), grid._replace(edges=edges), mapping


def _find_tiles(parsed: ParsedBoard, grid: EdgeGrid, puzzle: Puzzle) -> Board:
    has_same_pieces = parsed.puzzle is None or parsed.puzzle.pieces == puzzle.pieces
    tiles = parsed.tiles or ()
    is_usable = has_same_pieces and puzzle.is_in_range(tiles)
    keeps_pins = set(puzzle.pins) <= set(enumerate(tiles))
    if is_usable and keeps_pins and EdgeGrid.from_board(puzzle, tiles) == grid:
        return tiles
    return grid.to_board(puzzle)


def _derive_placement(grid: EdgeGrid, name: str) -> tuple[Puzzle, Board] | None:
    try:
        puzzle = grid.derive_puzzle(name)
    except UserError:
        return None
    return puzzle, tuple(EMPTY if s == BLANK else 4 * cell for cell, s in enumerate(grid.edges))
