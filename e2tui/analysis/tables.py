"""Formats diagnostics as rows and sentences, for the terminal, the dashboard and HTML."""

import math

from e2tui.analysis.estimates import Diagnostics, LandscapeEstimate, RungEstimate, ScoreCount
from e2tui.rendering.capabilities import TerminalCapabilities
from e2tui.rendering.text import format_count, format_temperature

RUNG_ESTIMATE_HEADINGS = (
    "rung",
    "temperature",
    "mean energy",
    "heat capacity",
    "τ (rounds)",
    "effective samples",
)
SCORE_HEADINGS = ("score", "log10 boards", "boards")
_UNKNOWN = "–"
_ASCII_SPELLINGS = str.maketrans({"±": "+-", "Λ": "Lambda", "τ": "tau"})


def spell_symbols(text: str, terminal: TerminalCapabilities) -> str:
    """Return `text` in the character set of `terminal`, which may make it longer."""
    return terminal.transliterate(text.translate(_ASCII_SPELLINGS)) if terminal.ascii_only else text


def format_estimate(value: float | None, error: float | None) -> str:
    """Format `value` like 41.27 ± 0.15, with two significant digits of `error`."""
    if value is None:
        return _UNKNOWN
    if not error:
        return f"{value:.4g}"
    decimals = min(max(1 - math.floor(math.log10(error)), 0), 5)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def format_rung_estimates(rungs: tuple[RungEstimate, ...]) -> list[tuple[str, ...]]:
    """Return rows under `RUNG_ESTIMATE_HEADINGS`."""
    return [
        (
            str(number),
            format_temperature(rung.temperature),
            format_estimate(rung.mean_energy, rung.mean_energy_error),
            format_estimate(rung.heat_capacity, rung.heat_capacity_error),
            _UNKNOWN if rung.autocorrelation_time is None else f"{rung.autocorrelation_time:,.1f}",
            _UNKNOWN if rung.effective_samples is None else f"{rung.effective_samples:,.0f}",
        )
        for number, rung in enumerate(rungs, 1)
    ]


def format_score_counts(scores: tuple[ScoreCount, ...]) -> list[tuple[str, ...]]:
    """Return rows under `SCORE_HEADINGS`."""
    return [
        (
            str(each.score),
            format_estimate(each.log10_boards, each.log10_boards_error),
            format_power_of_ten(each.log10_boards),
        )
        for each in scores
    ]


def format_power_of_ten(exponent: float) -> str:
    """Format 10 ** `exponent` like 3.9, 552,960 or 1.1e557."""
    if exponent < 6:
        return f"{10**exponent:,.{int(exponent < 1)}f}"
    mantissa, carry = f"{10 ** (exponent % 1):.1e}".split("e")
    return f"{mantissa}e{int(exponent) + int(carry)}"


def describe_diagnostics(diagnostics: Diagnostics) -> list[str]:
    """Return one sentence for each estimate that is not in the table of rungs."""
    ladder, lines = diagnostics.ladder, []
    if ladder.burn_in is not None:
        thinning = f", one in {ladder.thin:,} rounds" if ladder.thin > 1 else ""
        count = format_count(ladder.samples, "sample")
        lines.append(f"{count} of each rung after round {ladder.burn_in:,}{thinning}")
    if ladder.round_trip_time is not None:
        lines.append(
            f"{format_count(ladder.round_trips, 'round trip')} of {ladder.round_trip_time:,.1f} "
            f"rounds on average ({ladder.min_round_trip_time:,} to {ladder.max_round_trip_time:,})"
        )
    if ladder.communication_barrier is not None:
        lines.append(
            f"Communication barrier Λ = {ladder.communication_barrier:.2f}, "
            f"which suggests {ladder.suggested_rungs} rungs"
        )
    return lines + (_describe_landscape(diagnostics.landscape) if diagnostics.landscape else [])


def list_warnings(diagnostics: Diagnostics) -> tuple[str, ...]:
    landscape = diagnostics.landscape
    return diagnostics.ladder.warnings + (landscape.warnings if landscape else ())


def _describe_landscape(landscape: LandscapeEstimate) -> list[str]:
    lines = []
    if landscape.freezing_point is not None:
        temperature = format_estimate(landscape.freezing_point, landscape.freezing_point_error)
        lines.append(f"Freezing point T = {temperature}, where the heat capacity peaks")
    elif len(landscape.curve) > 1:
        lines.append("No freezing point: the heat capacity is highest at an end of the ladder")
    if landscape.scores:
        best = landscape.scores[0]
        count = format_estimate(best.log10_boards, best.log10_boards_error)
        total = format_power_of_ten(landscape.log10_legal_boards)
        lines.append(f"Of {total} legal boards, 10^({count}) score {best.score}")
    return lines
