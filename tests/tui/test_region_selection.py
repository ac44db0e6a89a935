import pytest
from fake_run import FakeRun
from headless_screen import open_dashboard
from textual.geometry import Offset, Size

from e2tui.rendering.board import BoardStyle
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.runtime.snapshot import RunState
from e2tui.tui.panes.board import draw_board_pane, locate_cell
from e2tui.tui.selection import ReworkChoice


def create_run():
    """Return a run whose best board has one rotated tile, at row 2, column 2."""
    run = FakeRun().advance()
    run.update_snapshot(best=tuple(t ^ (c == 34) for c, t in enumerate(run.solution)))
    return run


async def test_keys_select_a_region_of_the_board_that_was_shown():
    run = create_run()
    expected_start = run.snapshot.best
    async with open_dashboard(run) as driver:
        assert "free 0-3,0-3" in await driver.press("f")
        run.update_snapshot(best=run.solution, state=RunState.FINISHED)
        await driver.pilot.press("up", "right", "shift+down", "H", "space", "x", "enter")
    assert driver.app.return_value == ReworkChoice(expected_start, ("0-4,1-3", "mismatches"))
    assert run.sent_commands == []


async def test_a_drag_selects_a_region_and_escape_cancels_it():
    run = create_run()
    async with open_dashboard(run) as driver:
        await driver.pilot.click("#board", (9, 9))
        assert "best board" in driver.get_text()
        await driver.pilot.mouse_down("#board", (15, 6))
        await driver.pilot.mouse_up("#board", (1, 0))
        assert "free 0-5,0-7" in driver.get_text()
        assert "best board" in await driver.press("escape", "space")
    assert len(run.sent_commands) == 1


async def test_a_read_only_viewer_cannot_rework():
    async with open_dashboard(create_run(), read_only=True, attached=True) as driver:
        assert "This viewer is read-only" in await driver.press("f", "enter")
        assert driver.app.return_value is None


@pytest.mark.parametrize(
    ("scale", "size", "scroll"),
    [
        (1, Size(40, 24), Offset(0, 0)),
        (2, Size(71, 38), Offset(0, 0)),
        (3, Size(35, 20), Offset(20, 9)),
    ],
)
def test_a_point_locates_the_cell_that_is_drawn_there(scale, size, scroll):
    run, style = FakeRun(pins=()), BoardStyle(scale, TerminalCapabilities(), letters=True)
    canvas = draw_board_pane(run.puzzle, run.solution, "", style, scroll, (5 * 16 + 6,), *size)
    points = [Offset(x, y) for y in range(size.height - 1) for x in range(size.width)]
    selected = [point for point in points if canvas.styles[point.y][point.x].reverse]
    assert len(selected) == 2 * scale**2
    assert {locate_cell(run.puzzle, style, scroll, size, point) for point in selected} == {(6, 5)}
