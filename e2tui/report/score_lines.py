"""The output of `score`: one line for each board of a collection."""

from collections.abc import Callable, Iterator
from itertools import batched

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from e2tui.errors import PinViolationError
from e2tui.io.board_validation import CheckedBoard
from e2tui.io.collection import BoardCollection
from e2tui.puzzle.fingerprint import compute_fingerprints
from e2tui.report.summaries import describe_board, summarise_board

LINES_PER_WRITE = 500
_BOLD, _RED = Style(bold=True), Style(color="red")


def summarise_boards(collection: BoardCollection) -> Iterator[dict[str, object]]:
    for name, score, fingerprint, summary in _iterate_boards(collection, summarise_board):
        yield summary | {"name": name, "score": score, "fingerprint": fingerprint}


def print_scores(console: Console, collection: BoardCollection) -> None:
    """Print segments, since Rich's layout of text would take half a minute for 100,000 lines."""

    def describe(checked: CheckedBoard) -> tuple[int, Segment]:
        style = _RED if checked.error else None
        return checked.grid.max_score, Segment(f", {describe_board(checked)}", style)

    for boards in batched(_iterate_boards(collection, describe), LINES_PER_WRITE, strict=False):
        segments = []
        for name, score, fingerprint, (max_score, description) in boards:
            segments += [Segment(f"{name}: "), Segment(f"{score}/{max_score}", _BOLD), description]
            segments.append(Segment(f", fingerprint {fingerprint}\n"))
        console.print(Segments(segments), crop=False, end="")


def _iterate_boards[T](
    collection: BoardCollection, describe: Callable[[CheckedBoard], T]
) -> Iterator[tuple[str, int, str, T]]:
    """Yield each board's name, score and fingerprint, and `describe` of an equivalent board."""
    details: dict[int, tuple[str, T | None]] = {}
    for checked, indices, codes in collection.groups:
        # Other errors name a cell, which differs between the boards of a group.
        is_shared = checked.error is None or isinstance(checked.error, PinViolationError)
        shared = describe(checked) if is_shared else None
        fingerprints = compute_fingerprints(codes)
        details.update(
            zip(indices.tolist(), ((each, shared) for each in fingerprints), strict=True)
        )
    for index, score in enumerate(collection.scores.tolist()):
        fingerprint, shared = details[index]
        description = shared or describe(collection.get_checked(index))
        yield collection.get_name(index), score, fingerprint, description
