import pytest
from fake_run import FakeRun
from headless_screen import open_dashboard

from e2tui.io.formats.viewer_link import build_bucas_link
from e2tui.runtime.snapshot import RunState, Save, TogglePause
from e2tui.search import commands
from e2tui.tui import keys
from e2tui.tui.keys import HEAT_FACTOR, RUNG_FACTOR, SPACING_FACTOR
from e2tui.tui.screens.base import ExitReason


async def test_keys_become_commands():
    run = FakeRun().advance()
    async with open_dashboard(run) as driver:
        await driver.press("+", "-", "up", "up", "right", "down", "left", *"wnaxtrb", "space", "s")
    assert run.sent_commands == [
        commands.ScaleTemperatures(HEAT_FACTOR),
        commands.ScaleTemperatures(1 / HEAT_FACTOR),
        commands.ScaleRung(2, RUNG_FACTOR),
        commands.ScaleRung(1, 1 / RUNG_FACTOR),
        commands.ScaleSpacing(SPACING_FACTOR),
        commands.ScaleSpacing(1 / SPACING_FACTOR),
        commands.AddRung(1),
        commands.RemoveRung(1),
        commands.ToggleTuning(),
        commands.Reheat(),
        commands.ToggleBuilder(),
        TogglePause(),
        Save(),
    ]


async def test_read_only_viewer_sends_no_commands():
    run = FakeRun().advance()
    async with open_dashboard(run, read_only=True, attached=True) as driver:
        assert "This viewer is read-only" in await driver.press("+", "space", "s")
        assert "rung 2 ─" in await driver.press("up", "v")
        text = await driver.press("?")
    assert "leave: the run continues" in text
    assert "heat" not in text
    assert run.sent_commands == []


@pytest.mark.parametrize(
    ("keys", "exit_reason"),
    [(["q"], ExitReason.QUIT), (["d"], ExitReason.DETACH), (["l", "ctrl+c"], ExitReason.QUIT)],
)
async def test_exit_keys_return_their_reason(keys, exit_reason):
    async with open_dashboard(FakeRun().advance()) as driver:
        await driver.pilot.press(*keys)
    assert driver.app.return_value == exit_reason


async def test_the_screen_follows_a_run_from_compiling_to_finished():
    run = FakeRun()
    async with open_dashboard(run) as driver:
        assert "Compiling the search" in driver.get_text()
        assert "no board yet" in await driver.press("c")
        run.advance().update_snapshot(notices=("The checkpoint was damaged",))
        await driver.wait_for_text("The checkpoint was damaged")
        await driver.wait_for_text("● running")
        run.update_snapshot(state=RunState.FINISHED, stopped="time limit")
        assert "finished" in await driver.wait_for_text("time limit")
        assert "The run has finished" in await driver.press("+")
    assert run.sent_commands == []


async def test_the_link_is_copied_and_saved(tmp_path):
    run = FakeRun(run_dir=str(tmp_path)).advance()
    link = build_bucas_link(run.puzzle, run.get_snapshot().best)
    async with open_dashboard(run) as driver:
        assert "and saved to" in await driver.press("c")
        assert driver.app.clipboard == link
    assert (tmp_path / "link.txt").read_text() == link + "\n"


@pytest.mark.parametrize(("colours", "expected"), [(17, "but not saved"), (40, "more colours")])
async def test_link_failure_shows_its_reason(tmp_path, colours, expected):
    run = FakeRun(colours=colours, run_dir=str(tmp_path / "missing")).advance()
    async with open_dashboard(run) as driver:
        assert expected in await driver.press("c")


async def test_a_large_board_scrolls_to_its_far_corner_and_back():
    async with open_dashboard(FakeRun(size=(30, 30)).advance()) as driver:
        start = await driver.press("p")
        corner = await driver.press(*"LLLLJJJJ")
        assert "HJKL scroll" in start
        assert "│· · · ·" not in start
        assert "· · · · · · ·" in corner
        assert await driver.press("L", "J") == corner
        assert await driver.press(*"HHHHKKKK") == start


async def test_views_zoom_and_resizing():
    async with open_dashboard(FakeRun().advance()) as driver:
        assert "╭─ rung 1" in await driver.press("v")
        assert "╭─ being built" in await driver.press("v")
        small = await driver.press("v")
        assert "▙" not in small
        assert "▙" in await driver.press("z")
        assert await driver.press("Z", "Z") == small
        await driver.pilot.resize_terminal(120, 40)
        await driver.wait_for_text("▙")
        await driver.pilot.resize_terminal(40, 10)
        await driver.wait_for_text("too small")
        await driver.pilot.resize_terminal(80, 24)
        await driver.wait_for_text(small)


async def test_a_click_on_a_rung_shows_its_board():
    async with open_dashboard(FakeRun().advance()) as driver:
        await driver.pilot.click(offset=(45, 3))
        await driver.wait_for_text("╭─ rung 8")


async def test_help_shows_every_warning_in_full():
    warnings = ("Piece 7 differs " + "a great deal " * 6 + "indeed", "No perfect score exists")
    async with open_dashboard(FakeRun(warnings=warnings).advance()) as driver:
        assert "(? for all)" in driver.get_text()
        text = await driver.press("?")
        assert all(
            expected in text
            for expected in ("indeed", warnings[1], "beam search off, on", "detach")
        )
        assert "indeed" not in await driver.press("escape")


def test_no_key_has_two_bindings():
    bound_keys = [key for binding in keys.BINDINGS for key in binding.key.split(",")]
    assert len(set(bound_keys)) == len(bound_keys)


async def test_a_listed_key_closes_the_help_and_acts():
    run = FakeRun().advance()
    async with open_dashboard(run) as driver:
        text = await driver.press("?", "f5")
        assert "? close" in text
        assert "↑↓ scroll" not in text
        assert "? close" not in await driver.press("+")
        await driver.pilot.press("?", "q")
    assert run.sent_commands == [commands.ScaleTemperatures(HEAT_FACTOR)]
    assert driver.app.return_value == ExitReason.QUIT


async def test_help_that_is_taller_than_the_terminal_scrolls():
    warnings = tuple(f"Warning number {number}." for number in range(20))
    async with open_dashboard(FakeRun(warnings=warnings).advance()) as driver:
        text = await driver.press("?")
        assert "↑↓ scroll" in text
        assert warnings[-1] not in text
        await driver.press("pagedown")
        await driver.wait_for_text(warnings[-1])


async def test_lab_opens_over_the_dashboard_and_receives_the_keys():
    run = FakeRun().advance()
    async with open_dashboard(run) as driver:
        await driver.press("l")
        await driver.wait_for_text("three peaks")
        await driver.press("+", "space", "q")
        await driver.wait_for_text("best so far")
    assert run.sent_commands == []
