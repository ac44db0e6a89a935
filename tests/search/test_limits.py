import math

import pytest

from e2tui.errors import UserError
from e2tui.options import convert_options
from e2tui.search.limits import Limits


@pytest.mark.parametrize(
    ("seconds", "rounds", "score", "reason"),
    [(9.9, 99, 49, None), (10, 0, 0, "seconds"), (0, 100, 0, "rounds"), (10, 100, 50, "target")],
)
def test_the_first_limit_reached_is_named(seconds, rounds, score, reason):
    assert Limits(10, 100, 50).find_reached(seconds, rounds, score) == reason


def test_progress_follows_the_nearer_limit_from_the_point_of_resuming():
    limits = Limits(10, 100).offset_by(50, 1000)
    assert limits.get_remaining(52, 1050) == (8, 50)
    assert limits.get_progress((50, 1000), (52, 1050)) == 0.5
    assert Limits(target=5).get_progress((0, 0), (1, 1)) is None


@pytest.mark.parametrize(
    "limit",
    [{"seconds": 0}, {"seconds": math.nan}, {"seconds": math.inf}, {"rounds": 0}, {"target": -1}],
)
def test_an_invalid_limit_is_rejected_by_name(limit):
    with pytest.raises(UserError, match=f"--{next(iter(limit))}"):
        Limits(**limit)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("90", 90), ("1e2", 100), ("10s", 10), ("15m", 900), (" 1.5 H", 5400), ("2d", 172_800)],
)
def test_seconds_takes_a_duration_with_a_unit(text, expected):
    assert convert_options({"seconds": text}, Limits).seconds == expected


@pytest.mark.parametrize("text", ["", "h", "10ms", "1h30m", "3w", "0m", "-1h", "nan", "infd"])
def test_an_invalid_duration_is_rejected(text):
    with pytest.raises(UserError, match="--seconds"):
        convert_options({"seconds": text}, Limits)
