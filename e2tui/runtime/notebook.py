"""Draws boards and results in Jupyter."""

from html import escape
from typing import Self

from e2tui.analysis.estimates import Diagnostics
from e2tui.puzzle.model import Board, Puzzle
from e2tui.rendering.text import sanitise_text
lazy from e2tui.analysis.figures import render_diagnostics
lazy from e2tui.io.formats.image import render_svg
lazy from e2tui.rendering.html import render_notebook_output
lazy from e2tui.search.local.sample_state import SampleState

MAX_BOARD_PIXELS = 480


class DisplayedBoard(tuple[int, ...]):
    """A board that Jupyter draws. In every other respect it is a tuple of tiles."""

    puzzle: Puzzle

    @classmethod
    def create(cls, puzzle: Puzzle, board: Board) -> Self:
        displayed = cls(board)
        displayed.puzzle = puzzle
        return displayed

    def _repr_svg_(self) -> str:
        return render_svg(self.puzzle, self).decode()


def render_summary(
    caption: str,
    board: Board,
    diagnostics: Diagnostics | None,
    samples: SampleState | None = None,
) -> str:
    """Return HTML with the text `caption`, `board` if it has a puzzle, and any `diagnostics`."""
    fragments = [f"<p>{escape(sanitise_text(caption))}</p>"]
    if isinstance(board, DisplayedBoard):
        fragments.append(f'<div style="max-width:{MAX_BOARD_PIXELS}px">{board._repr_svg_()}</div>')
    if diagnostics is not None:
        fragments += render_diagnostics(diagnostics, samples)
    return render_notebook_output(fragments)
