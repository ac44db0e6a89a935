"""Prints boards in a terminal, alone or side by side with their differences."""

from itertools import zip_longest

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from e2tui.errors import UserError
from e2tui.io.board_validation import CheckedBoard
from e2tui.puzzle.cycles import Cycle, find_cycles
from e2tui.puzzle.edge_grid import EdgeGrid
from e2tui.puzzle.fingerprint import compute_fingerprint
from e2tui.puzzle.pieces import count_piece_types
from e2tui.rendering.board import get_wrap_columns, render_board
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.text import format_count
from e2tui.report.summaries import describe_board

_GAP_COLUMNS, _MAX_LISTED_CELLS = 3, 5


def format_caption(checked: CheckedBoard) -> Text:
    return Text.assemble(
        f"{checked.name}: ",
        (f"{checked.grid.score}/{checked.grid.max_score}", "bold"),
        (f", {describe_board(checked)}", "red" if checked.error else ""),
    )


def print_board(console: Console, checked: CheckedBoard, *, ascii_only: bool) -> None:
    terminal = TerminalCapabilities.detect(console, ascii_only=ascii_only)
    drawing = render_board(
        *checked.get_drawable(),
        terminal,
        console.width,
        console.height - 2,
        wrap_columns=get_wrap_columns(console),
    )
    console.print(drawing, soft_wrap=True)
    caption = format_caption(checked)
    caption.plain = terminal.transliterate(caption.plain)
    console.print(caption, soft_wrap=True)


class BoardDiff:
    """The difference between two boards, with the second rotated to best match the first."""

    def __init__(self, first: CheckedBoard, second: CheckedBoard) -> None:
        self.first, self.second = first, second
        self.before = first.grid
        if sorted(self.before[:2]) != sorted(second.grid[:2]):
            raise UserError("the boards are of different sizes")
        self.turns = second.grid.find_best_rotation(self.before)
        self.after = second.grid.rotate(self.turns)
        all_pieces = count_piece_types(self.before.placed) | count_piece_types(self.after.placed)
        if all_pieces.total() > len(self.before.edges):
            raise UserError("the boards do not use the same pieces")
        self.cycles = find_cycles(self.before, self.after)
        self.changed_count = sum(len(cycle.cells) for cycle in self.cycles)

    def summarise(self) -> dict[str, object]:
        return {
            "score_a": self.before.score,
            "score_b": self.after.score,
            "turns": self.turns,
            "fingerprint_a": compute_fingerprint(self.before),
            "fingerprint_b": compute_fingerprint(self.after),
            "changed": self.changed_count,
            "cycles": [{"length": len(cycle.cells), **cycle._asdict()} for cycle in self.cycles],
        }

    def print(self, console: Console, *, ascii_only: bool) -> None:
        terminal = TerminalCapabilities.detect(console, ascii_only=ascii_only)
        equal_cells = set(self.before.find_equal_cells(self.after)) if self.changed_count else set()
        columns = (console.width - _GAP_COLUMNS) // 2

        def render_lines(checked: CheckedBoard, grid: EdgeGrid) -> list[Text]:
            puzzle = checked.get_drawable()[0]
            puzzle = puzzle if grid == checked.grid else grid.derive_puzzle(checked.name)
            board = grid.to_board(puzzle)
            drawing = render_board(
                puzzle,
                board,
                terminal,
                columns,
                faded=equal_cells,
                wrap_columns=get_wrap_columns(console),
            )
            return list(drawing.split())

        left, right = render_lines(self.first, self.before), render_lines(self.second, self.after)
        if 2 * max(map(len, left)) + _GAP_COLUMNS > console.width:
            lines = [*left, Text(), *right]
        else:
            rows = zip_longest(left, right, fillvalue=Text())
            lines = [Text(" " * _GAP_COLUMNS).join(row) for row in rows]
        console.print(Text("\n").join(lines), soft_wrap=True)
        for letter, checked in (("A", self.first), ("B", self.second)):
            caption = terminal.transliterate(format_caption(checked).plain)
            console.print(Text(f"{letter}  ", "bold") + Text(caption, "not bold"), soft_wrap=True)
        if self.cycles:
            console.print()
            console.print(self._build_cycle_table())
        console.print(Text("\n" + self._format_summary()))

    def _build_cycle_table(self) -> Table:
        columns = (Column(name, justify="right") for name in ("cycle", "length", "alone", "change"))
        table = Table(*columns, "cells (row,column)", box=None, pad_edge=False)
        initial_score = self.before.score
        for number, cycle in enumerate(self.cycles, 1):
            change = cycle.score - initial_score
            style = "green" if change > 0 else "red" if change < 0 else ""
            numbers = map(str, (number, len(cycle.cells), cycle.score))
            table.add_row(*numbers, Text(f"{change:+}", style), self._format_cycle(cycle))
        return table

    def _format_cycle(self, cycle: Cycle) -> Text:
        coordinates = ["{},{}".format(*divmod(cell, self.before.width)) for cell in cycle.cells]
        ellipsis = ["..."] if len(coordinates) > _MAX_LISTED_CELLS else []
        path = " > ".join(coordinates[:_MAX_LISTED_CELLS] + ellipsis)
        if not cycle.closed:
            return Text(f"{path} (open)")
        return Text(f"{path} turns in place" if len(coordinates) == 1 else path)

    def _format_summary(self) -> str:
        rotation = f"B is turned {90 * self.turns} degrees clockwise. " if self.turns else ""
        if not self.cycles:
            return f"{rotation}The boards are the same."
        initial_score = self.before.score
        gain_count = sum(cycle.score > initial_score for cycle in self.cycles)
        loss_count = sum(cycle.score < initial_score for cycle in self.cycles)
        summary = f"{rotation}{format_count(len(self.cycles), 'cycle')}"
        summary += f" over {format_count(self.changed_count, 'cell')}."
        if len(self.cycles) == 1:
            return summary
        return f"{summary} Alone, {loss_count} would lower A's score and {gain_count} raise it."
