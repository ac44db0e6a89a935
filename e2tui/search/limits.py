"""The limits that end a run."""

import math
import sys
from typing import Annotated

import msgspec

from e2tui.errors import UserError
from e2tui.options import Option, check_options, parse_duration
lazy from e2tui.search.status import StopReason


class Limits(msgspec.Struct, frozen=True):
    """A run ends at the first of these limits that it reaches. Checkpoints store them."""

    seconds: Annotated[
        float | None,
        Option(
            "Stop after this search time: 90, 10s, 15m, 8h or 2d.",
            "TIME",
            "Limits",
            parse=parse_duration,
        ),
    ] = None
    rounds: Annotated[
        int | None, Option("Stop after N rounds: a reproducible limit.", "N", "Limits", 1)
    ] = None
    target: Annotated[int | None, Option("Stop at this score.", "SCORE", "Limits", 1)] = None

    def __post_init__(self) -> None:
        if self.seconds is not None and not 0 < self.seconds < math.inf:
            raise UserError(f"--seconds must be a number above 0, not {self.seconds:g}")
        check_options(self)

    def offset_by(self, seconds: float, rounds: int) -> Limits:
        """Return these limits counted from `seconds` and `rounds` already spent."""
        return Limits(
            None if self.seconds is None else seconds + self.seconds,
            None if self.rounds is None else rounds + self.rounds,
            self.target,
        )

    def get_remaining(self, seconds: float, rounds: int) -> tuple[float | None, int | None]:
        return (
            None if self.seconds is None else self.seconds - seconds,
            None if self.rounds is None else self.rounds - rounds,
        )

    def subtract(self, seconds: float, rounds: int) -> Limits:
        """Return what is left of these limits. One that has been reached leaves a minimum."""
        seconds_left, rounds_left = self.get_remaining(seconds, rounds)
        return Limits(
            None if seconds_left is None else max(seconds_left, sys.float_info.min),
            None if rounds_left is None else max(rounds_left, 1),
            self.target,
        )

    def find_reached(self, seconds: float, rounds: int, score: int) -> str | None:
        if self.target is not None and score >= self.target:
            return StopReason.TARGET
        if self.rounds is not None and rounds >= self.rounds:
            return StopReason.ROUNDS
        if self.seconds is not None and seconds >= self.seconds:
            return StopReason.SECONDS
        return None

    def get_progress(self, start: tuple[float, int], now: tuple[float, int]) -> float | None:
        """Return the spent fraction of the nearer limit, between two (seconds, rounds) points."""
        fractions = [
            min((reached - first) / (limit - first), 1.0)
            for limit, first, reached in zip((self.seconds, self.rounds), start, now, strict=True)
            if limit is not None and limit > first
        ]
        return max(fractions, default=None)

    def __str__(self) -> str:
        templates = ("{:,g} s", "{:,} rounds", "a score of {}")
        limits = zip(templates, (self.seconds, self.rounds, self.target), strict=True)
        return " or ".join(
            template.format(limit) for template, limit in limits if limit is not None
        )


NO_LIMITS = Limits()
