"""The dashboard's key bindings, and the hints and help that each method's commands select."""

from collections.abc import Callable

from textual.binding import Binding

from e2tui.runtime.snapshot import Command, Save, TogglePause
from e2tui.search import commands
from e2tui.search.registry import MethodSpec
from e2tui.tui.widgets import KeyHint

HEAT_FACTOR, RUNG_FACTOR, SPACING_FACTOR = 1.05, 1.02, 1.5
COMMAND_FACTORIES: dict[str, Callable[[int], Command]] = {
    "heat": lambda _: commands.ScaleTemperatures(HEAT_FACTOR),
    "cool": lambda _: commands.ScaleTemperatures(HEAT_FACTOR**-1),
    "reset": lambda _: commands.ResetTemperatures(),
    "heat_rung": lambda rung: commands.ScaleRung(rung, RUNG_FACTOR),
    "cool_rung": lambda rung: commands.ScaleRung(rung, RUNG_FACTOR**-1),
    "widen": lambda _: commands.ScaleSpacing(SPACING_FACTOR),
    "narrow": lambda _: commands.ScaleSpacing(SPACING_FACTOR**-1),
    "add_rung": commands.AddRung,
    "remove_rung": commands.RemoveRung,
    "tune": lambda _: commands.ToggleTuning(),
    "reheat": lambda _: commands.Reheat(),
    "beam": lambda _: commands.ToggleBuilder(),
    "hold": lambda _: commands.ToggleHold(),
    "advance": lambda _: commands.MoveFront(1),
    "pull_back": lambda _: commands.MoveFront(-1),
    "pause": lambda _: TogglePause(),
    "save": lambda _: Save(),
}
"""The argument of each `send` action, and how it creates a command from the selected rung."""

_SEARCH_BINDINGS: dict[type | None, list[Binding]] = {
    commands.ScaleTemperatures: [
        Binding("plus,equals_sign,add,equal", "send('heat')", "heat, cool", key_display="+ -"),
        Binding("minus,underscore,subtract", "send('cool')"),
    ],
    commands.ResetTemperatures: [Binding("0", "send('reset')", "restore the temperatures")],
    commands.Reheat: [Binding("r", "send('reheat')", "reheat")],
    None: [
        Binding("up,k", "select_chain(1)", "select a rung or chain", key_display="↑ ↓"),
        Binding("down,j", "select_chain(-1)"),
    ],
    commands.ScaleSpacing: [
        Binding("right", "send('heat_rung')", "cool, heat that rung alone", key_display="← →"),
        Binding("left", "send('cool_rung')"),
        Binding("w", "send('widen')", "widen, narrow the spacing", key_display="w n"),
        Binding("n", "send('narrow')"),
    ],
    commands.AddRung: [
        Binding("a", "send('add_rung')", "add, remove a rung", key_display="a x"),
        Binding("x", "send('remove_rung')"),
    ],
    commands.ToggleHold: [Binding("h", "send('hold')", "hold, release the front")],
    commands.MoveFront: [
        Binding(
            "less_than_sign,comma",
            "send('pull_back')",
            "pull back, advance a row",
            key_display="< >",
        ),
        Binding("greater_than_sign,full_stop", "send('advance')"),
    ],
    commands.ToggleTuning: [Binding("t", "send('tune')", "auto-tune the spacing on, off")],
    commands.ToggleBuilder: [Binding("b", "send('beam')", "beam search off, on")],
}
"""The bindings that the help lists for each command type. Those under None send no command."""
_BOARD_BINDINGS = [
    Binding("v", "cycle_board", "view the best or a live board"),
    Binding(
        "right_square_bracket", "page_boards(1)", "page through kept boards", key_display="[ ]"
    ),
    Binding("left_square_bracket", "page_boards(-1)"),
    Binding("f", "select_region", "rework a region (or drag)"),
    Binding("z", "zoom(1)", "zoom in, out", key_display="z Z"),
    Binding("Z", "zoom(-1)"),
    Binding("H", "pan(-1, 0)", "scroll (or the mouse wheel)", key_display="HJKL"),
    Binding("J,pagedown", "pan(0, 1)"),
    Binding("K,pageup", "pan(0, -1)"),
    Binding("L", "pan(1, 0)"),
    Binding("m", "toggle_marks", "mismatch marks off, on"),
    Binding("p", "toggle_letters", "letters or colours"),
]
_DIAGNOSTICS_BINDING = Binding("i", "toggle_diagnostics", "diagnostics of each rung")
_CONTROL_BINDINGS = [
    Binding("space", "send('pause')", "pause, continue"),
    Binding("s", "send('save')", "save now"),
]
_SCREEN_BINDINGS = [
    Binding("c", "copy_link", "copy and save the board's link"),
    Binding("l", "open_lab", "open the lab"),
    Binding("question_mark", "show_help"),
    Binding("escape", "dismiss_notice"),
]
_OWNER_BINDINGS = [
    Binding("d", "detach", "detach: the run continues"),
    Binding("q", "app.quit", "quit and print the result"),
]
_ATTACHED_BINDINGS = [Binding("q", "app.quit", "leave: the run continues")]
BINDINGS = [binding for group in _SEARCH_BINDINGS.values() for binding in group]
BINDINGS += _BOARD_BINDINGS + _CONTROL_BINDINGS + _SCREEN_BINDINGS + _OWNER_BINDINGS
BINDINGS.append(_DIAGNOSTICS_BINDING)

_PRIMARY_HINTS = [
    (commands.ScaleTemperatures, ("+-", "heat")),
    (commands.ScaleSpacing, ("↑↓←→", "rung")),
    (commands.ScaleSpacing, ("wn", "spacing")),
    (commands.ToggleBuilder, ("b", "builder")),
    (commands.ToggleHold, ("h", "hold")),
    (commands.MoveFront, ("<>", "front")),
]
_SECONDARY_HINTS = [
    (commands.ResetTemperatures, ("0", "restore")),
    (commands.ToggleTuning, ("t", "tune")),
    (commands.Reheat, ("r", "reheat")),
    (commands.AddRung, ("ax", "rungs")),
]
_DEFINITIONS = {
    "replicas": "Cells ahead of the front are molten, and cool from red to blue behind it. "
    "Diversity is the share of solid cells in which two replicas differ.",
    "cold": "Acc is the fraction of moves accepted.",
    "rungs": "◆ follows one replica on its round trips through the ladder.",
    "width": "Width is the partial boards that the beam search has kept at each cell. "
    "The soft score rises with each good board. β = 1/T is the beam's cost of a mismatch. "
    "+1m, +1h and +1d are forecasts; ~ is extrapolated.",
}
"""The help's definitions, each shown for the methods that have the setting it is keyed by."""


def has_diagnostics(spec: MethodSpec) -> bool:
    return "samples" in spec.state


def list_key_groups(spec: MethodSpec, read_only: bool, attached: bool) -> dict[str, list[Binding]]:
    """Return the bindings that the help lists, by heading."""
    search_bindings: list[Binding] = []
    for command_type, bindings in _SEARCH_BINDINGS.items():
        can_send = command_type in spec.commands and not read_only
        if can_send or (command_type is None and "chains" in spec.panes):
            search_bindings += bindings
    search_bindings += [_DIAGNOSTICS_BINDING] * has_diagnostics(spec)
    run_bindings = _SCREEN_BINDINGS + (_ATTACHED_BINDINGS if attached else _OWNER_BINDINGS)
    groups = {
        "Search": search_bindings,
        "Board": _BOARD_BINDINGS,
        "Run": run_bindings if read_only else _CONTROL_BINDINGS + run_bindings,
    }
    return {heading: bindings for heading, bindings in groups.items() if bindings}


def list_hints(spec: MethodSpec, can_send: bool, attached: bool) -> list[KeyHint]:
    """Return the footer's hints, the most useful first."""
    view, kept, link, lab = ("v", "view"), ("[]", "kept"), ("c", "link"), ("l", "lab")
    diagnostics = [("i", "diagnostics")] * has_diagnostics(spec)
    rework = ("f", "rework")
    if not can_send:
        return [*diagnostics, view, kept, rework, ("z", "zoom"), link, lab]
    primary = [hint for command, hint in _PRIMARY_HINTS if command in spec.commands]
    secondary = [hint for command, hint in _SECONDARY_HINTS if command in spec.commands]
    if len(primary) <= 1:  # There is space for all of the method's hints before the general ones.
        primary, secondary = primary + secondary, []
    primary += diagnostics
    detach = [] if attached else [("d", "detach")]
    general = [("space", "pause"), view, lab, *detach, link, kept, rework]
    return [*primary, *general, *secondary, ("s", "save")]


def build_glossary(spec: MethodSpec) -> str:
    definitions = [text for setting, text in _DEFINITIONS.items() if setting in spec.settings]
    return " ".join(["Score counts matched seams, and energy the rest.", *definitions])
