"""The state of a viewer's dashboard, and the panes that display it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from textual.geometry import NULL_OFFSET, Offset, Region, Size

from e2tui.puzzle.model import EMPTY, Board
from e2tui.rendering.board import MAX_SCALE, BoardStyle
from e2tui.runtime.snapshot import RunState, Snapshot
from e2tui.search.registry import METHODS, MethodSpec
from e2tui.search.status import SearchStatus
from e2tui.tui.board_pager import BoardPager
from e2tui.tui.history import StatusHistory
from e2tui.tui.layout import PaneSizes, PaneSlot, compute_pane_sizes
from e2tui.tui.panes.board import compute_scroll_limit, draw_board_pane, get_tile_area, locate_cell
from e2tui.tui.panes.chains import get_chain_noun
from e2tui.tui.panes.front import list_cell_tints
from e2tui.tui.panes.header import draw_header
from e2tui.tui.panes.improvements import draw_improvements
from e2tui.tui.panes.registry import PANES, SHORT_INTERVAL_SECONDS, assign_slots
from e2tui.tui.panes.startup import draw_startup
from e2tui.tui.selection import RegionSelection
from e2tui.tui.widgets import Pane

_BEST_BOARD_SEGMENTS_PER_SECOND = 300
"""The board dominates terminal output. A new best is drawn at once unless one just was."""
_EMPTY_STATUS = SearchStatus(rounds=0, moves=0, placements=0)


class BoardChoice(Enum):
    """The board that the main pane shows."""

    BEST = auto()
    CHAIN = auto()
    BEAM = auto()
    FRONT = auto()
    KEPT = auto()


@dataclass
class DashboardViewModel:
    snapshot: Snapshot
    style: BoardStyle
    role: str
    """The viewer's role as the header shows it, such as "read-only"."""
    history: StatusHistory = field(default_factory=StatusHistory)
    board_choice: BoardChoice = BoardChoice.BEST
    pager: BoardPager | None = None
    selection: RegionSelection | None = None
    selected_chain: int = 0
    shows_diagnostics: bool = False
    """Whether the diagnostics replace every pane below the header."""
    zoom: int = 0
    """The tile scale minus the largest scale that fits."""
    scroll: Offset = NULL_OFFSET

    def __post_init__(self) -> None:
        if "front_progress" in self.method_spec.panes:
            self.board_choice = BoardChoice.FRONT

    @property
    def method_spec(self) -> MethodSpec:
        return METHODS[self.snapshot.info.settings.method]

    def update(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.history.add_snapshot(snapshot)
        self.select_chain(self.selected_chain)

    def select_chain(self, index: int) -> None:
        chains = self.snapshot.status.chains if self.snapshot.status else ()
        self.selected_chain = max(min(index, len(chains) - 1), 0)

    def cycle_board(self) -> None:
        choices = list(self._collect_boards())
        index = choices.index(self.board_choice) if self.board_choice in choices else 0
        self.board_choice = choices[(index + 1) % len(choices)]

    def page_boards(self, offset: int) -> None:
        """Show another kept board. Coming from another view, read the file and show its best."""
        if self.pager and self.board_choice == BoardChoice.KEPT:
            self.pager.move(offset)
        else:
            self.pager, self.board_choice = BoardPager(self.snapshot.info), BoardChoice.KEPT

    def get_complete_board(self) -> Board | None:
        """Return the kept board that is shown, or else the best."""
        is_paging = self.board_choice == BoardChoice.KEPT
        return self.pager.board if self.pager and is_paging else self.snapshot.best

    def start_selection(self) -> RegionSelection | None:
        """Start selecting on the board that is shown, or on the best if that one is partial."""
        boards = self._collect_boards()
        board = boards.get(self.board_choice, boards[BoardChoice.BEST])[1]
        if start := self.snapshot.best if EMPTY in board else board:
            self.selection = RegionSelection(self.snapshot.info.puzzle, start)
            self.selection.select_densest_rectangle()
            self.shows_diagnostics = False
        return self.selection

    def locate_cell(self, sizes: PaneSizes, point: Offset) -> Offset:
        style = self._get_zoomed_style(sizes)
        return locate_cell(self.snapshot.info.puzzle, style, self.scroll, sizes.board, point)

    def scroll_to_selection(self, sizes: PaneSizes) -> None:
        if self.selection and self.selection.rectangle:
            area = get_tile_area(self._get_zoomed_style(sizes), self.selection.rectangle)
            window = Region(*self.scroll, sizes.board.width - 2, sizes.board.height - 3)
            self.scroll += Region.get_scroll_to_visible(window, area)

    def _get_zoomed_style(self, sizes: PaneSizes) -> BoardStyle:
        return self.style._replace(scale=min(max(sizes.scale + self.zoom, 1), MAX_SCALE))

    def compute_sizes(self, size: Size) -> PaneSizes:
        info, status = self.snapshot.info, self.snapshot.status
        slots = assign_slots(self.method_spec.panes)
        chain_count = len(status.chains) + bool(info.settings.ghost) if status else 0
        is_tall = PaneSlot.UPPER in slots and slots[PaneSlot.UPPER].is_tall
        table_rows = None if is_tall else chain_count
        return compute_pane_sizes(size, info.puzzle, slots, table_rows, self.style)

    def build_panes(self, sizes: PaneSizes, elapsed_seconds: float) -> Iterator[tuple[str, Pane]]:
        """Yield the panes to show, each with the id of its widget."""
        snapshot, status = self.snapshot, self.snapshot.status
        progress = len(snapshot.improvements), int(snapshot.seconds)
        cache_key = (progress, snapshot.saved, snapshot.state)
        speeds = self.history.compute_speeds()
        shows_gpu = sizes.progress_height == 1  # One row has no room for it.
        draw = partial(draw_header, snapshot, speeds, self.role, shows_gpu)
        yield "header", Pane(draw, (cache_key, shows_gpu))
        if self.shows_diagnostics:
            if pane := PANES["diagnostics"].create(self, status or _EMPTY_STATUS):
                yield "diagnostics", pane
            return
        yield "board", self._build_board_pane(sizes)
        for slot, spec in assign_slots(self.method_spec.panes).items():
            # Until there is a status, the startup pane replaces the whole right column.
            is_visible = status is not None or slot == PaneSlot.PROGRESS
            has_space = slot != PaneSlot.SIDE or sizes.side_width > 0
            if is_visible and has_space and (pane := spec.create(self, status or _EMPTY_STATUS)):
                yield slot, pane
        if status is None:
            yield "startup", Pane(partial(draw_startup, snapshot, elapsed_seconds))
        else:
            yield "improvements", Pane(partial(draw_improvements, snapshot), cache_key)

    def _collect_boards(self) -> dict[BoardChoice, tuple[str, Board]]:
        snapshot, status = self.snapshot, self.snapshot.status
        # Drawing the initial random board would throttle the redraw of the first good one.
        has_started = snapshot.seconds > 0 or snapshot.state != RunState.RUNNING
        best = snapshot.best if snapshot.best and has_started else snapshot.info.puzzle.pinned_board
        boards = {BoardChoice.BEST: ("best board", best)}
        if status and status.chains:
            title = f"{get_chain_noun(status)} {self.selected_chain + 1}"
            boards[BoardChoice.CHAIN] = (title, status.chains[self.selected_chain].board)
        if status and status.beam:
            boards[BoardChoice.BEAM] = ("being built", status.beam.board)
        if self.pager and self.board_choice == BoardChoice.KEPT:
            boards[BoardChoice.KEPT] = (self.pager.title, self.pager.board)
        if status and status.front and snapshot.state != RunState.FINISHED:
            boards[BoardChoice.FRONT] = ("behind the front", status.front.board)
        return boards

    def _build_board_pane(self, sizes: PaneSizes) -> Pane:
        """Build the board's pane, and clamp `zoom` and `scroll` to what `sizes` allows."""
        puzzle, boards = self.snapshot.info.puzzle, self._collect_boards()
        title, board = boards.get(self.board_choice, boards[BoardChoice.BEST])
        style, region = self._get_zoomed_style(sizes), self.snapshot.info.free_cells
        front = self.snapshot.status.front if self.snapshot.status else None
        if self.selection:
            board, region = self.selection.board, self.selection.list_cells()
            title = f"free {' '.join(self.selection.selectors)}"
        elif front and self.board_choice == BoardChoice.FRONT and BoardChoice.FRONT in boards:
            style = style._replace(tints=list_cell_tints(front))
        limit = compute_scroll_limit(puzzle, style, *sizes.board)
        self.zoom = style.scale - sizes.scale
        self.scroll = self.scroll.clamp(limit.x + 1, limit.y + 1)
        cache_key = (board, title, style, self.scroll, region)
        draw = partial(draw_board_pane, puzzle, *cache_key)
        if self.board_choice == BoardChoice.BEST:
            return Pane(draw, cache_key, max_segments_per_second=_BEST_BOARD_SEGMENTS_PER_SECOND)
        return Pane(draw, cache_key, SHORT_INTERVAL_SECONDS)
