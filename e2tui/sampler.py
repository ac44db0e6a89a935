"""`Sampler`: parallel tempering that a notebook advances round by round."""

import math
import secrets
import signal
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from e2tui.analysis.diagnostics import compute_diagnostics
from e2tui.analysis.estimates import Diagnostics
from e2tui.analysis.landscape import analyse_samples
from e2tui.api import PathName, load_search_inputs, to_builtin
from e2tui.options import RunOptions, convert_options
from e2tui.puzzle.model import Board, Puzzle
from e2tui.puzzle.region import pin_held_cells
from e2tui.runtime.notebook import DisplayedBoard, render_summary
from e2tui.runtime.requests import GENERATED_SEED_LIMIT, NewRunRequest
from e2tui.runtime.result import Result
from e2tui.runtime.signals import stop_on_signals
from e2tui.search.context import SearchContext, TimeSlice
from e2tui.search.limits import Limits
from e2tui.search.local.sample_state import TRACE_COLUMNS
from e2tui.search.local.sampling import EquilibriumSampling
from e2tui.search.registry import Settings
from e2tui.system.resources import get_cpu_count
from e2tui.validation import convert_value

type Temperatures = float | Sequence[float]
_TRACE_TYPE = np.dtype([(name, float if name == "temperature" else int) for name in TRACE_COLUMNS])
_WHOLE_ROUND = TimeSlice(math.inf, None, None)


class Sampler:
    """The method `sample` under your own loop. It writes no files.

    The arguments are those of `e2tui.sample`. A bad one raises `UserError`.

        sampler = e2tui.Sampler("8x8", temperatures=[0.5], seed=1)
        for _ in range(100):
            sampler.step()
            sampler.temperatures = [0.99 * t for t in sampler.temperatures]
    """

    def __init__(
        self,
        puzzle: Puzzle | PathName | None = None,
        temperatures: Temperatures | None = None,
        *,
        clues: int | None = None,
        start: Result | Sequence[int] | PathName | None = None,
        free: str | Sequence[str] = (),
        seed: int | None = None,
        threads: int | None = None,
        moves: int | None = None,
        burn_in: int = 0,
        thin: int = 1,
    ) -> None:
        self.puzzle, start_board = load_search_inputs(puzzle, clues, start)
        self._options = {"method": "sample", "moves": moves, "burn_in": burn_in or 0, "thin": thin}
        settings = self._convert_settings(temperatures)
        arguments: dict[str, object] = {
            "puzzle": self.puzzle,
            "settings": settings,
            "start": start_board,
        }
        arguments["free"] = [free] if isinstance(free, str) else free or ()
        request = convert_value(to_builtin(arguments), NewRunRequest)
        options = convert_options(to_builtin({"seed": seed, "threads": threads}), RunOptions)
        self.seed = secrets.randbelow(GENERATED_SEED_LIMIT) if seed is None else int(seed)
        self._context = SearchContext(
            pin_held_cells(self.puzzle, request.start, request.list_free_cells()),
            settings,
            self.seed,
            options.threads or get_cpu_count(),
            request.start,
            limits=Limits(rounds=1),  # A limit on rounds fits the same ladder on any thread count.
        )
        self._ladder = EquilibriumSampling(self._context)

    def step(self, rounds: int = 1) -> NDArray[np.void]:
        """Run `rounds` rounds, and return their rows of the trace as a structured array.

        Ctrl-C takes effect at the end of a round, so the sampler remains usable.
        """
        context = self._context
        limits = convert_options(to_builtin({"rounds": rounds}), Limits)
        end_round = context.rounds + (limits.rounds or 1)
        with stop_on_signals(lambda _: None) as received:
            while context.rounds < end_round and not received:
                context.rounds += self._ladder.step(_WHOLE_ROUND)
        samples, context.new_samples = context.new_samples, []
        for signal_number in received:
            signal.raise_signal(signal_number)
        return np.fromiter((row for each in samples for row in each.list_rows()), _TRACE_TYPE)

    @property
    def rounds(self) -> int:
        return self._context.rounds

    @property
    def temperatures(self) -> tuple[float, ...]:
        """Coldest first. Assigning keeps the boards, drops the samples and repeats the burn-in."""
        return tuple(self._ladder.samples.temperatures)

    @temperatures.setter
    def temperatures(self, temperatures: Temperatures) -> None:
        settings = self._convert_settings(() if temperatures is None else temperatures)
        self._ladder.restart_at(list(settings.temperatures or ()))

    @property
    def energies(self) -> tuple[int, ...]:
        """The number of mismatched seams on each rung."""
        return tuple(chain.replica.energy for chain in self._ladder.ensemble.chains)

    @property
    def acceptance(self) -> tuple[float, ...]:
        """The recent fraction of each rung's moves that was accepted."""
        return tuple(chain.acceptance for chain in self._ladder.ensemble.chains)

    @property
    def boards(self) -> tuple[Board, ...]:
        chains = self._ladder.ensemble.chains
        return tuple(DisplayedBoard.create(self.puzzle, chain.replica.board) for chain in chains)

    @property
    def best_board(self) -> Board:
        return DisplayedBoard.create(self.puzzle, self._context.best.board)

    @property
    def best_score(self) -> int:
        return self._context.best.score

    def compute_diagnostics(self, *, landscape: bool = False) -> Diagnostics:
        """Return the estimates since the temperatures were set. `landscape` can take seconds."""
        samples = self._ladder.samples
        if landscape:
            return analyse_samples(self._context.puzzle, samples, self.seed)
        return compute_diagnostics(samples)

    def __repr__(self) -> str:
        names = ("rounds", "temperatures", "energies", "best_score", "seed")
        return f"Sampler({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"

    def _repr_html_(self) -> str:
        caption = f"{self.puzzle.name} after {self.rounds:,} rounds: the coldest rung's board"
        samples = self._ladder.samples
        return render_summary(caption, self.boards[0], compute_diagnostics(samples), samples)

    def _convert_settings(self, temperatures: Temperatures | None) -> Settings:
        values = to_builtin(self._options | {"temperatures": temperatures})
        if isinstance(values["temperatures"], int | float):
            values["temperatures"] = [values["temperatures"]]
        return convert_options(values, Settings)
