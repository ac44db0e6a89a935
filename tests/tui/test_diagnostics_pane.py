import pytest
from enumeration import PUZZLE
from fake_run import FakeRun
from headless_screen import open_dashboard

import e2tui
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.runtime.client import connect_to_run
from e2tui.tui.panes.diagnostics import draw_diagnostics


@pytest.fixture(scope="module")
def diagnostics():
    sampler = e2tui.Sampler(PUZZLE, [0.3, 0.5, 1], seed=1, threads=1, moves=10)
    sampler.step(120)
    return sampler.compute_diagnostics(landscape=True)


@pytest.mark.parametrize("size", [(20, 4), (45, 6), (80, 21), (200, 57)])
def test_the_pane_fits_any_size_in_ascii(diagnostics, size):
    terminal = TerminalCapabilities(ascii_only=True)
    canvas = draw_diagnostics(diagnostics, 0, "close", terminal, *size)
    text = canvas.to_text(terminal).plain
    assert (canvas.width, canvas.height) == size
    assert "temp" in text
    assert "?" not in text


async def test_a_key_toggles_the_view(diagnostics):
    run = FakeRun("temper", rungs=3).advance()
    run.update_snapshot(diagnostics=diagnostics)
    async with open_dashboard(run) as driver:
        text = await driver.press("i")
        for expected in ("heat capacity", "Λ =", "round trips of", "Too short to trust"):
            assert expected in text
        assert "best board" not in text
        assert "best board" in await driver.press("i")


def test_a_viewer_receives_live_diagnostics(start_live_run, run_request, wait_until):
    viewer = connect_to_run(start_live_run(run_request).directory)

    def count_samples():
        diagnostics = viewer.get_snapshot().diagnostics
        return diagnostics and diagnostics.ladder.samples

    assert wait_until(count_samples) > 0
    viewer.close()
