"""The dashboard's panes, at many sizes."""

import pytest
from fake_run import FakeRun
from headless_screen import open_dashboard
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from textual.geometry import Size

from e2tui.rendering.board import BoardStyle, draw_board
from e2tui.rendering.capabilities import ColourDepth, TerminalCapabilities
from e2tui.search.local.acceptance_rules import diagnose_ladder
from e2tui.search.registry import METHODS, MethodSpec
from e2tui.search.status import DeviceStatus, Improvement, SearchStatus
from e2tui.tui.panes.registry import assign_slots
from e2tui.tui.screens.dashboard import DashboardScreen
from e2tui.tui.view_model import DashboardViewModel
from e2tui.tui.widgets import PaneWidget


async def render_text(run, size=(80, 24), terminal=None):
    async with open_dashboard(run.advance(), size, terminal) as driver:
        for _ in range(5):
            run.advance()
            driver.app.screen._poll_snapshot()
        driver.app.screen.update_panes()
        await driver.pilot.pause()
        return driver.get_text()


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.sampled_from(list(METHODS)),
    st.sampled_from([(2, 2), (4, 4), (5, 9), (16, 16), (40, 3)]),
    st.sampled_from([2, 8, 64]),
    st.integers(20, 160),
    st.integers(4, 60),
    st.booleans(),
    st.sampled_from([0, 1, 6]),
)
def test_a_pane_fills_any_size_from_its_minimum(
    method, board, rungs, width, height, has_warning, frame_count
):
    run = FakeRun(method, board, rungs, warnings=("A warning",) * has_warning)
    view = DashboardViewModel(
        run.get_snapshot(), BoardStyle(1, TerminalCapabilities(), letters=False), ""
    )
    for _ in range(frame_count):
        view.update(run.advance().get_snapshot())
    for _, pane in view.build_panes(view.compute_sizes(Size(120, 40)), 0):
        canvas = pane.draw(width, height)
        assert (canvas.width, canvas.height) == (width, height)


@pytest.mark.parametrize("method", METHODS)
async def test_the_panes_tile_the_terminal_as_it_is_resized(method):
    run = FakeRun(method, rungs=64, warnings=("A warning",)).advance()
    async with open_dashboard(run) as driver:
        for width, height in ((220, 70), DashboardScreen.MIN_SIZE, (121, 33), (65, 61), (150, 20)):
            await driver.pilot.resize_terminal(width, height)
            await driver.pilot.pause()
            regions = [widget.region for widget in driver.app.screen.query(PaneWidget)]
            covered = [(x, y) for r in regions for x in r.column_range for y in r.line_range]
            assert sorted(covered) == [(x, y) for x in range(width) for y in range(height)]


@pytest.mark.parametrize("warnings", [(), ("Piece 7 differs from the official set",)])
@pytest.mark.parametrize(
    "terminal", [TerminalCapabilities(), TerminalCapabilities(ColourDepth.NONE)]
)
@pytest.mark.parametrize(("size", "scale"), [((80, 24), 1), ((120, 41), 2), ((200, 60), 3)])
async def test_four_panes_and_the_whole_board_fit(size, scale, terminal, warnings):
    run = FakeRun(warnings=warnings)
    text = await render_text(run, size, terminal)
    board = draw_board(
        run.puzzle, run.get_snapshot().best, BoardStyle(scale, terminal, terminal.needs_letters)
    )
    assert all(row in text for row in board.to_text(terminal).plain.split("\n"))
    for expected in (
        "best board",
        "ladder",
        "swaps",
        "Healthy",
        "best so far",
        "builder",
        *warnings,
    ):
        assert expected in text
    assert "width 4.1k" in text


@pytest.mark.parametrize("warnings", [(), ("A warning",)])
@pytest.mark.parametrize("size", [(80, 24), (120, 38), (120, 40), (200, 60)])
@pytest.mark.parametrize("method", ["build", "hybrid"])
async def test_width_soft_score_and_gpu_fit(method, size, warnings):
    run = FakeRun(method, warnings=warnings)
    run.device = DeviceStatus("NVIDIA H100 80GB HBM3", 61 * 2**30, 80 * 2**30)
    text = await render_text(run, size)
    expected_texts = "width 4.1k", "soft 463.5", "H100", "61.0/80 GiB", "20M placements/s"
    assert [expected for expected in expected_texts if expected not in text] == []
    assert "· 2 threads" not in text


async def test_header_shows_the_best_score_beside_the_record():
    run = FakeRun(name="official")
    top, second, *_ = (await render_text(run)).split("\n")
    assert "official 16×16 · 1 pin · hybrid" in top
    assert "running 0:01" in top
    assert f"best {run.puzzle.compute_score(run.get_snapshot().best)}/480  record 470" in second
    assert "6.0M moves/s" in second


@pytest.mark.parametrize(
    ("method", "present", "absent"),
    [
        ("hybrid", ["being built", "round trips", "◆"], "ghost"),
        ("temper", ["ghost 0.170     31"], "builder"),
        ("anneal", ["chains", "cooling", "geometric", "acceptance"], "swaps"),
        ("front", ["behind the front", "/16 held", "T 0.300", "energy by row", "42%"], "acc"),
        ("restart", ["climbs", "local optima", "1,351 climbs"], "temp"),
        ("build", ["being built", "width 4.1k", "passes 0", "20M┤"], "ladder"),
    ],
)
async def test_panes_adapt_to_the_method(method, present, absent):
    text = await render_text(FakeRun(method), (120, 40))
    assert [expected for expected in present if expected not in text] == []
    assert absent not in text


@pytest.mark.parametrize("method", METHODS)
async def test_ascii_mode_transliterates_every_glyph(method):
    for size in ((80, 24), (200, 60)):
        text = await render_text(FakeRun(method), size, TerminalCapabilities(ascii_only=True))
        assert text.isascii()
        assert "?" not in text.replace("? help", "")


async def test_method_without_chains_or_beam_shows_its_statistics(monkeypatch):
    labels = {"trials": "trials run", "rate": "success rate", "unset": "not measured"}
    monkeypatch.setitem(METHODS, "climb", MethodSpec("toy", "toy:Toy", statistics=labels))
    run = FakeRun("climb").advance()
    run.update_snapshot(status=SearchStatus(7, 0, 0, counters={"trials": 1234567, "rate": 0.25}))
    async with open_dashboard(run) as driver:
        text = " ".join((await driver.press("up", "v", "v")).split())
        help_text = await driver.press("?")
    for row in ("rounds 7", "trials run 1,234,567", "success rate 0.25", "not measured –"):
        assert f"│ {row} │" in text
    assert "best so far" in text
    assert "Search" not in help_text


def test_pane_without_a_free_slot_is_rejected():
    with pytest.raises(ValueError, match="'cooling' has no free slot"):
        assign_slots(["swap_rates", "cooling"])


async def test_a_long_ladder_follows_the_selected_rung():
    async with open_dashboard(FakeRun(rungs=64).advance()) as driver:
        driver.app.screen.action_select_chain(62)
        text = await driver.press("up")
    assert "▸64" in text
    assert "–64 of 64" in text
    assert "–63 of 63" in text


@pytest.mark.parametrize("size", [(80, 24), (120, 30), (120, 40), (200, 60)])
async def test_a_diagnosis_of_two_failures_fits(size):
    run = FakeRun(rungs=64).advance()
    rates = (*[0.4] * 61, 0.0, 1.0)
    health, diagnosis = diagnose_ladder(rates)
    ladder = replace(
        run.get_snapshot().status.ladder, swap_rates=rates, health=health, diagnosis=diagnosis
    )
    run.update_snapshot(status=replace(run.get_snapshot().status, ladder=ladder))
    async with open_dashboard(run, size) as driver:
        region = driver.app.screen.query_one("#middle").region.shrink((1, 1, 1, 1))
        rows = driver.get_text().split("\n")[region.y : region.bottom]
    assert diagnosis in " ".join(row[region.x : region.right].strip() for row in rows)


async def test_improvement_list_omits_details_that_do_not_fit():
    run = FakeRun().advance()
    run.update_snapshot(improvements=(Improvement(0.2, 480, "builder, width 210,222"),))
    assert "480 builder, width 210,222 " in await render_text(run, (200, 60))
    assert "480 builder " in await render_text(run)


async def test_puzzle_name_is_not_interpreted_as_markup_or_escapes():
    text = await render_text(FakeRun(name="[red]\x1b[2J拼图"))
    assert "[red]?[2J拼图" in text


async def test_header_shows_that_the_run_is_not_saved():
    run = FakeRun()
    run.update_snapshot(saved=False)
    assert "not saved" in await render_text(run)
