"""The wording of a forecast, which the dashboard and the summary share."""

from e2tui.runtime.forecast import MAX_WAIT_SECONDS, Forecast, ScoreForecast, WaitForecast

EXTRAPOLATED_NOTE = "~ is extrapolated"
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def list_forecast_lines(forecast: Forecast) -> list[str]:
    """Return a line for each horizon, and one for the next seam."""
    lines = [
        f"{_format_horizon(score)}{score.expected:.1f} ({score.low} to {score.high})"
        for score in forecast.scores
    ]
    return [*lines, _format_wait(forecast.next_seam)]


def list_forecast_figures(forecast: Forecast) -> list[str]:
    """Return `list_forecast_lines` without the ranges and fractions."""
    figures = [f"{_format_horizon(score)}{score.expected:.0f}" for score in forecast.scores]
    return [*figures, _format_wait(forecast.next_seam)]


def _format_horizon(score: ScoreForecast) -> str:
    return f"+{_format_interval(score.seconds)} {'~' * score.is_extrapolated}"


def _format_wait(wait: WaitForecast) -> str:
    interval = ">1y" if wait.seconds >= MAX_WAIT_SECONDS else _format_interval(wait.seconds)
    return f"{wait.score} in {'~' * wait.is_extrapolated}{interval}"


def _format_interval(seconds: int) -> str:
    unit = next(unit for unit, length in _UNIT_SECONDS.items() if seconds >= length)
    return f"{round(seconds / _UNIT_SECONDS[unit])}{unit}"
