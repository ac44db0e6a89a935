from headless_screen import open_screen

from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.tui.screens.lab import LabScreen


async def test_a_demo_plays_to_its_end_by_itself():
    async with open_screen(LabScreen(TerminalCapabilities())) as driver:
        await driver.press("+", "+", "+")
        assert "9 → 12 → 13" in await driver.wait_for_text("Stuck at f(13) = 78")


async def test_keys_change_the_step_and_the_parameters():
    async with open_screen(LabScreen(TerminalCapabilities(), demo=2)) as driver:
        assert "■ 2/60" in await driver.press(".", "r", ".", ".", ".", ",")
        assert "step 41" in driver.get_text()
        assert "α 0.85" in await driver.press("down", "down", "down")
        assert "step 16" in driver.get_text()
        assert "T₀ 60" in await driver.press("right", "up")
        assert "schedule linear" in await driver.press("right", "up")
        assert "● f(12) = 69" in await driver.press("right", "down")
        assert "seed 7" in await driver.press("s")
        assert "seed 7" in await driver.press("tab")
        assert "seed 6" in await driver.press("0")


async def test_spacing_reproduces_both_failures():
    async with open_screen(LabScreen(TerminalCapabilities(), demo=5)) as driver:
        assert "Healthy" in await driver.press("e")
        assert (await driver.press(*"nnnn", "e")).count("100%") == 3
        assert "Rungs too close" in driver.get_text()
        assert (await driver.press(*"wwwwwwww", "e")).count(" 0% ") == 3
        assert "Ladder decoupled" in driver.get_text()
        assert "leave the lab" in await driver.press("?")
