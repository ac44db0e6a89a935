"""The lab's screen, which plays the demos and lets the user change their parameters."""

import math
from dataclasses import replace
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer

from e2tui.lab.config import DEFAULT_SEED, SEED, SPACING, SPEED, DemoParameter
from e2tui.lab.demos import DEMOS
from e2tui.rendering.canvas import Canvas, Span, measure_spans
from e2tui.rendering.capabilities import CellStyle, TerminalCapabilities
from e2tui.rendering.components import EMPHASIS, LABEL, fit_spans, truncate_text
from e2tui.rendering.theme import AMBER, BLUE, GOLD, GREEN
from e2tui.tui.screens.base import PaneScreen
from e2tui.tui.screens.help import HelpScreen
from e2tui.tui.widgets import Pane, PaneWidget

_MAX_FRAMES_PER_SECOND = 20
_SELECTED_STYLE = CellStyle(AMBER, bold=True, reverse=True)
_KEY_GROUPS = {
    "Play": [
        Binding("space", "toggle_playback", "play, pause"),
        Binding("full_stop,decimal", "step(1)", "one step back, forward", key_display=", ."),
        Binding("comma,separator", "step(-1)"),
        Binding("r,home", "rewind", "again from the start", key_display="r"),
        Binding("e,end", "seek_end", "skip to the end", key_display="e"),
        Binding(
            "plus,equals_sign,add,equal", "adjust_speed(1)", "faster, slower", key_display="+ -"
        ),
        Binding("minus,underscore,subtract", "adjust_speed(-1)"),
    ],
    "Change": [
        Binding("left,h", "select_parameter(-1)", "choose a setting", key_display="← →"),
        Binding("right,l", "select_parameter(1)"),
        Binding("up,k", "adjust_selected(1)", "change it", key_display="↑ ↓"),
        Binding("down,j", "adjust_selected(-1)"),
        Binding("s", "adjust_seed(1)", "next, previous seed", key_display="s S"),
        Binding("S", "adjust_seed(-1)"),
        Binding("w", "adjust_spacing(1)", "widen, narrow the ladder", key_display="w n"),
        Binding("n", "adjust_spacing(-1)"),
        Binding("0", "reset_config", "this demo's own settings"),
    ],
    "Lab": [
        Binding("1", "open_demo(0)", "open a demo", key_display="1–6"),
        *(Binding(str(index + 1), f"open_demo({index})") for index in range(1, len(DEMOS))),
        Binding("tab", "cycle_demo(1)", "the next demo"),
        Binding("shift+tab", "cycle_demo(-1)"),
        Binding("q", "close", "leave the lab"),
        Binding("escape", "return_to_dashboard"),
        Binding("question_mark", "show_help"),
    ],
}


class LabScreen(PaneScreen):
    BINDINGS: ClassVar[list[BindingType]] = [key for keys in _KEY_GROUPS.values() for key in keys]
    DEFAULT_CSS = """
    LabScreen {
        #header { height: 3; }
        &.-tall #header { height: 5; }
        #demo { height: 1fr; min-width: 80; min-height: 18; }
    }
    """
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012
    MIN_SIZE = (80, 24)

    def __init__(
        self,
        terminal: TerminalCapabilities,
        seed: int = DEFAULT_SEED,
        demo: int = 0,
        *,
        over_dashboard: bool = False,
    ) -> None:
        super().__init__(terminal)
        self._is_over_dashboard = over_dashboard
        self._demo_index, self._demo = demo, DEMOS[demo]
        self._config = replace(self._demo.config, seed=seed)
        self._playback = self._demo.create_playback(self._config)
        self._parameter_index, self._step_index = 0, 0
        self._is_playing = True
        self._timer: Timer | None = None

    def on_mount(self) -> None:
        self.call_after_refresh(self._restart_timer)

    def on_screen_resume(self) -> None:
        self.call_after_refresh(self.update_panes)

    def compose_panes(self) -> ComposeResult:
        yield PaneWidget(self.terminal, "header")
        yield PaneWidget(self.terminal, "demo")

    def update_panes(self) -> None:
        if not self.is_active:
            return
        self.query_one("#header", PaneWidget).update(Pane(self._draw_header))
        draw_demo = partial(self._playback.draw, self._step_index)
        self.query_one("#demo", PaneWidget).update(Pane(draw_demo))
        hints = [("1–6", "demo"), ("space", "pause" if self._is_advancing else "play")]
        hints += [(",.", "step"), ("←→↑↓", "change")]
        hints += [("s", "seed")] if SEED in self._demo.parameters else []
        hints += [("r", "again"), ("+-", "speed"), ("e", "end")]
        self.footer.show_hints(hints, "back" if self._is_over_dashboard else "quit")

    @property
    def _is_advancing(self) -> bool:
        return self._is_playing and self._step_index < self._playback.length

    def _draw_header(self, width: int, height: int) -> Canvas:
        canvas = Canvas(width, height)
        x = canvas.put_text(0, 0, " e2tui lab ", CellStyle(GOLD, bold=True, reverse=True)) + 1
        for index, demo in enumerate(DEMOS):
            style = CellStyle(BLUE, bold=True, reverse=True) if index == self._demo_index else None
            x = canvas.put_text(x, 0, f" {index + 1}", style or CellStyle(AMBER))
            x = canvas.put_text(x, 0, f" {demo.name} ", style or LABEL)
        x, y = 0, (height - 1) // 2
        for index, parameter in enumerate(self._demo.parameters):
            highlight = _SELECTED_STYLE if index == self._parameter_index else None
            x = canvas.put_text(x, y, f" {parameter.label} ", highlight or LABEL)
            value = parameter.format_value(self._config)
            x = canvas.put_text(x, y, f"{value} ", highlight or EMPHASIS)
        state = fit_spans([self._format_state()], width - x)
        canvas.put_spans(width - measure_spans(state) - 1, y, state)
        has_ended = self._step_index == self._playback.length
        caption = truncate_text(self._playback.get_caption(self._step_index), width - 1)
        caption_style = CellStyle(GOLD, bold=True) if has_ended else CellStyle()
        canvas.put_text(1, height - 1, caption, caption_style)
        return canvas

    def _format_state(self) -> list[Span]:
        glyph, colour = ("▶", GREEN) if self._is_advancing else ("■", AMBER)
        position = f"{self._step_index}/{self._playback.length}"
        return [(f" {glyph} ", CellStyle(colour)), (position, LABEL)]

    def _restart_timer(self) -> None:
        """Restart the timer, so that a new frame stays for a whole step."""
        if self._timer:
            self._timer.stop()
        steps_per_second = self._demo.steps_per_second * self._config.speed
        steps_per_frame = math.ceil(steps_per_second / _MAX_FRAMES_PER_SECOND)
        self._timer = self.set_interval(
            steps_per_frame / steps_per_second, lambda: self._advance_playback(steps_per_frame)
        )
        self.update_panes()

    def _advance_playback(self, steps: int) -> None:
        if self._is_advancing and self.is_active:
            self._seek(self._step_index + steps)

    def _seek(self, step_index: int) -> None:
        self._step_index = min(max(step_index, 0), self._playback.length)
        self.update_panes()

    def _restart_demo(self) -> None:
        self._playback, self._step_index = self._demo.create_playback(self._config), 0
        self._restart_timer()

    def _adjust_parameter(self, parameter: DemoParameter, step_count: int) -> None:
        config = parameter.adjust(self._config, step_count)
        if parameter not in self._demo.parameters or config == self._config:
            return
        self._config = config
        if parameter == SPEED:
            self._restart_timer()
        else:
            self._restart_demo()

    def action_toggle_playback(self) -> None:
        self._is_playing = not self._is_advancing
        if self._step_index == self._playback.length:
            self._step_index = 0
        self._restart_timer()

    def action_step(self, steps: int) -> None:
        self._is_playing = False
        self._seek(self._step_index + steps)

    def action_rewind(self) -> None:
        self._restart_demo()

    def action_seek_end(self) -> None:
        self._seek(self._playback.length)

    def action_select_parameter(self, step: int) -> None:
        self._parameter_index = (self._parameter_index + step) % len(self._demo.parameters)
        self.update_panes()

    def action_adjust_selected(self, step_count: int) -> None:
        self._adjust_parameter(self._demo.parameters[self._parameter_index], step_count)

    def action_adjust_speed(self, step_count: int) -> None:
        self._adjust_parameter(SPEED, step_count)

    def action_adjust_seed(self, step_count: int) -> None:
        self._adjust_parameter(SEED, step_count)

    def action_adjust_spacing(self, step_count: int) -> None:
        self._adjust_parameter(SPACING, step_count)

    def action_open_demo(self, index: int) -> None:
        """Open demo `index` with the current seed, so that demos can be compared."""
        self._demo_index, self._demo, self._parameter_index = index, DEMOS[index], 0
        self._is_playing = True
        self._config = replace(self._demo.config, seed=self._config.seed, speed=self._config.speed)
        self._restart_demo()

    def action_reset_config(self) -> None:
        self._config = self._demo.config
        self._restart_demo()

    def action_cycle_demo(self, step: int) -> None:
        self.action_open_demo((self._demo_index + step) % len(DEMOS))

    def action_show_help(self) -> None:
        self.app.push_screen(HelpScreen(self.terminal, _KEY_GROUPS))

    def action_return_to_dashboard(self) -> None:
        if self._is_over_dashboard:
            self.action_close()

    def action_close(self) -> None:
        if self._is_over_dashboard:
            self.app.pop_screen()
        else:
            self.app.exit()
