import pytest

from e2tui.io.loading import load_puzzle
from e2tui.puzzle.official import get_rules
from e2tui.puzzle.pieces import (
    count_colours,
)

OFFICIAL = load_puzzle("official", clues=5)


def test_the_bundled_set_has_the_published_colour_counts_and_clues():
    counts = count_colours(OFFICIAL.pieces)
    assert [counts[colour] for colour in range(1, 23)] == [24] * 5 + [48] * 5 + [50] * 12
    assert (OFFICIAL.pieces[0], OFFICIAL.pieces[255]) == ((0, 0, 1, 3), (19, 22, 21, 22))
    assert [tile // 4 + 1 for _, tile in OFFICIAL.pins] == [139, 208, 255, 181, 249]


@pytest.mark.parametrize(
    ("options", "rules"),
    [
        ({}, ("starter only", 470)),
        ({"clues": 0}, ("no clues", None)),
        ({"clues": 5}, ("five clues", 466)),
        ({"pins": ["1,0,0"]}, ("2 pins", None)),
        ({"clues": 0, "pins": ["139,8,7,0"]}, ("starter only", 470)),
        ({"clues": 0, "pins": ["139,8,7,1"]}, ("1 pin", None)),
    ],
)
def test_a_record_is_quoted_only_under_its_own_rules(options, rules):
    assert get_rules(load_puzzle("official", **options)) == rules


def test_mismatched_pins_rule_out_a_perfect_score():
    assert "do not match" in load_puzzle("official", pins=["256,8,8,0"]).warnings[0]
