import pytest

from e2tui.puzzle.document import list_bundled_names, load_bundled
from e2tui.puzzle.generator import generate_puzzle, get_default_colour_counts
from e2tui.puzzle.model import GREY
from e2tui.puzzle.pieces import (
    count_colours,
    count_duplicates,
)


@pytest.mark.parametrize(("width", "height"), [(2, 2), (2, 9), (7, 5), (16, 16)])
def test_generated_puzzles_are_solvable_and_balanced(width, height):
    frame, inner = get_default_colour_counts(width, height)
    puzzle, solution = generate_puzzle(width, height, frame, inner, seed=3, clues=2)
    puzzle.check_board(solution)
    assert puzzle.compute_score(solution) == puzzle.max_score
    assert (puzzle, solution) == generate_puzzle(width, height, frame, inner, seed=3, clues=2)
    counts = count_colours(puzzle.pieces)
    for colour_class in (
        [c for c in counts if c <= frame],
        [c for c in counts if c > frame] or [GREY],
    ):
        assert (
            max(map(counts.__getitem__, colour_class)) - min(map(counts.__getitem__, colour_class))
            <= 2
        )
    if height == 16:
        assert (frame, inner, count_duplicates(puzzle.pieces)) == (5, 17, 0)


@pytest.mark.parametrize("name", [name for name in list_bundled_names() if name != "official"])
def test_bundled_puzzles_come_from_their_stated_command(name):
    document = load_bundled(name)
    frame, inner, seed = map(int, document.about.split()[4::2])
    generated, _ = generate_puzzle(document.width, document.height, frame, inner, seed)
    assert generated.pieces == document.pieces
