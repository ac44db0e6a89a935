"""Runs a screen without a terminal, and reads its text."""

from contextlib import asynccontextmanager

from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.tui.app import ScreenApp
from e2tui.tui.screens.dashboard import DashboardScreen


class ScreenDriver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    def get_text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        await self.pilot.press(*keys)
        return self.get_text()

    async def wait_for_text(self, expected):
        for _ in range(400):
            if expected in self.get_text():
                return self.get_text()
            await self.pilot.pause(0.05)
        raise AssertionError(f"no {expected!r} in\n{self.get_text()}")


@asynccontextmanager
async def open_screen(screen, size=(80, 24)):
    async with ScreenApp(screen).run_test(size=size) as pilot:
        driver = ScreenDriver(pilot)
        while not driver.get_text().strip():  # The panes are blank until Textual's first refresh.
            await pilot.pause(0.01)
        await pilot.pause()
        yield driver


def open_dashboard(run, size=(80, 24), terminal=None, read_only=False, attached=False):
    return open_screen(
        DashboardScreen(
            run, terminal or TerminalCapabilities(), read_only=read_only, attached=attached
        ),
        size,
    )
