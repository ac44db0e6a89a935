import re
from dataclasses import replace

import pytest

from e2tui.lab.demos import DEMOS
from e2tui.rendering.capabilities import TerminalCapabilities

FINAL_CAPTIONS = [
    "Stuck at f(13) = 78",
    "climbs found the top",
    "escaped across the valley",
    "froze at step 7",
    "passes 1% of the time",
    "down to rung 1. The ghost is stuck",
]


@pytest.mark.parametrize(("demo", "expected"), list(zip(DEMOS, FINAL_CAPTIONS, strict=True)))
def test_default_config_has_the_intended_outcome(demo, expected):
    playback = demo.create_playback(demo.config)
    assert expected in playback.get_caption(playback.length)


@pytest.mark.parametrize("demo", DEMOS, ids=lambda demo: demo.name)
def test_demo_fits_80_ascii_columns_at_parameter_extremes(demo):
    for parameter in demo.parameters:
        for value in (parameter.values[0], parameter.values[-1]):
            playback = demo.create_playback(replace(demo.config, **{parameter.field: value}))
            for step_index in (0, 1, playback.length // 2, playback.length):
                assert len(playback.get_caption(step_index)) < 80
                canvas = playback.draw(step_index, 80, 20)
                assert "?" not in canvas.to_text(TerminalCapabilities(ascii_only=True)).plain


def test_step_shows_delta_probability_draw_and_result():
    playback = DEMOS[2].create_playback(DEMOS[2].config)
    index, step = next(pair for pair in enumerate(playback.steps) if not pair[1].accepted)
    text = playback.draw(index + 1, 80, 20).to_text(TerminalCapabilities()).plain
    assert re.search(rf"{step.delta} +\S+ +{step.probability:.2f} +{step.draw:.2f} ✗", text)


def test_table_option_prints_success_rates(cli_main):
    text = " ".join(cli_main("lab", "--table", "--seeds", "20", "--ascii").stdout.split())
    assert "-5 0.88 0.61 0.19 0.01" in text
    assert "hill climbing from 9 20 0% 0% 0%" in text
    assert "ghost 2 0%" in text
    assert text.isascii()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [((), "needs a terminal"), (("--seeds", "5"), "needs --table"), (("--seed", "-1"), "--seed")],
)
def test_invalid_arguments_print_one_error_line(cli_main, arguments, expected):
    result = cli_main("lab", *arguments)
    assert result.returncode == 2
    assert expected in result.stderr
    assert result.stderr.count("\n") == 1
