from fake_run import FakeRun
from headless_screen import open_dashboard
from msgspec.structs import replace
from textual.geometry import Size

from e2tui.rendering.board import BoardStyle, draw_board
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.theme import parse_rgb
from e2tui.runtime.snapshot import RunState
from e2tui.search import commands
from e2tui.tui.panes.front import draw_row_energies, list_cell_tints
from e2tui.tui.view_model import BoardChoice, DashboardViewModel


async def test_keys_steer_the_front_and_the_board_follows_the_run():
    run = FakeRun("front").advance()
    async with open_dashboard(run) as driver:
        assert "behind the front" in await driver.press(*"h<>,.")
        assert "best board" in await driver.press("v")
        assert "behind the front" in await driver.press("v")
        status = run.snapshot.status
        status = replace(status, front=replace(status.front, is_transposed=True))
        run.update_snapshot(state=RunState.FINISHED, status=status)
        await driver.wait_for_text("best board")
        assert "energy by column" in driver.get_text()
    moves = [commands.MoveFront(-1), commands.MoveFront(1)]
    assert run.sent_commands == [commands.ToggleHold(), *moves, *moves]


def test_the_board_is_tinted_from_blue_to_red():
    run = FakeRun("front").advance(2.5)
    front = run.snapshot.status.front
    style = BoardStyle(2, TerminalCapabilities(), letters=False, tints=list_cell_tints(front))
    styles = draw_board(run.puzzle, front.board, style).styles

    def compute_red_minus_blue(row):
        colours = [parse_rgb(each.background) for each in styles[2 * row]]
        return sum(red - blue for red, _, blue in colours)

    assert compute_red_minus_blue(1) < 0 < compute_red_minus_blue(8)
    assert compute_red_minus_blue(15) > 0


def test_the_bars_follow_the_board_when_the_front_starts_at_the_far_side():
    front = FakeRun("front").advance(1).snapshot.status.front
    baselines = [
        "".join(draw_row_energies(replace(front, is_reversed=is_reversed), 23, 8).glyphs[5][6:22])
        for is_reversed in (False, True)
    ]
    assert baselines[0].endswith("~~~")
    assert baselines[1] == baselines[0][::-1]


def test_a_region_is_selected_on_an_untinted_board():
    snapshot = FakeRun("front").advance(2.5).snapshot
    style = BoardStyle(1, TerminalCapabilities(), letters=False)
    drawings = []
    for choice in (BoardChoice.FRONT, BoardChoice.BEST):
        view = DashboardViewModel(snapshot, style, "")
        view.board_choice = choice
        view.start_selection()
        sizes = view.compute_sizes(Size(80, 24))
        drawings.append(dict(view.build_panes(sizes, 0))["board"].draw(*sizes.board).styles)
    assert drawings[0] == drawings[1]
