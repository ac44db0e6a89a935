"""A set of Metropolis chains that advance in rounds, for parallel tempering and annealing."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from e2tui.puzzle.model import Board
from e2tui.search.context import RandomStream, SearchContext, TimeSlice
from e2tui.search.local.replica import Replica
from e2tui.search.state import ChainsState
from e2tui.search.status import ChainStatus

DEFAULT_MOVES = 5000
CELL_MOVES_PER_CALL = 8_000_000
"""A move's cost grows with the cells. This keeps a kernel call near 10 ms."""
OVERRUN_SECONDS = 0.01
"""A round may run this long past its slice before it is deferred to the next one."""
ACCEPTANCE_SMOOTHING = 0.2


@dataclass
class Chain:
    """A position in the ensemble, such as a rung, and the replica that occupies it."""

    replica: Replica
    acceptance: float = 0.0
    remaining_moves: int = 0


class ChainEnsemble:
    def __init__(self, context: SearchContext, count: int, moves: int = DEFAULT_MOVES) -> None:
        self._context = context
        self._moves_per_round = context.settings.moves or moves
        self._moves_per_call = CELL_MOVES_PER_CALL // max(context.puzzle.cell_count, 400)
        self.chains: list[Chain] = []
        self._state = context.get_state("chains", ChainsState, lambda: ChainsState([], [], 0))
        self.moves = self._state.moves
        self._tracking_threshold = 0
        if self._state.replicas:
            for state, acceptance in zip(self._state.replicas, self._state.acceptance, strict=True):
                replica = Replica(context.slot_layout, state.board, state.stream)
                self.chains.append(Chain(replica, acceptance))
            for chain, moves in zip(self.chains, self._state.remaining_moves, strict=False):
                chain.remaining_moves = moves
        else:
            for index in range(count):
                self.insert(index)
        self.chains[0].replica.run_metropolis_steps(1.0, 0)  # compiles

    def __getitem__(self, index: int) -> Replica:
        return self.chains[index].replica

    def insert(self, index: int, board: Board | None = None) -> None:
        context = self._context
        rng = context.create_rng(RandomStream.REPLICA, context.rounds, len(self.chains))
        board = board or context.create_start_board(rng)
        replica = Replica(context.slot_layout, board, int(rng.integers(2**63)))
        self.chains.insert(index, Chain(replica))

    def swap_replicas(self, first: int, second: int) -> None:
        self.chains[first].replica, self.chains[second].replica = self[second], self[first]

    def run_round(self, temperatures: Sequence[float], time_slice: TimeSlice) -> bool:
        """Continue the round until the deadline, and return whether it is complete."""
        if not any(chain.remaining_moves for chain in self.chains):
            self._tracking_threshold = max(self._context.best_energy, self._context.keep_energy + 1)
            for chain in self.chains:
                chain.remaining_moves = self._moves_per_round
                chain.replica.track_best_below(self._tracking_threshold)
        deadline = time_slice.deadline + OVERRUN_SECONDS

        def run_remaining_moves(job: tuple[Chain, float]) -> None:
            chain, temperature = job
            while chain.remaining_moves and time.perf_counter() < deadline:
                moves = min(chain.remaining_moves, self._moves_per_call)
                accepted = chain.replica.run_metropolis_steps(temperature, moves)
                chain.acceptance += ACCEPTANCE_SMOOTHING * (accepted / moves - chain.acceptance)
                chain.remaining_moves -= moves

        moves_before = sum(chain.remaining_moves for chain in self.chains)
        # The hottest chains take longest, so they start first.
        jobs = list(zip(self.chains, temperatures, strict=True))
        self._context.run_parallel(run_remaining_moves, reversed(jobs))
        moves_after = sum(chain.remaining_moves for chain in self.chains)
        self.moves += moves_before - moves_after
        return not moves_after

    def replace_worst(self, count: int, board: Board) -> None:
        """Load `board` into the replica with the highest energy among the first `count`."""
        self[max(range(count), key=lambda index: self[index].energy)].load(board)

    def submit_best(self, count: int, format_source: Callable[[int], str]) -> bool:
        """Submit the best board of the first `count` replicas. Return whether it improved."""
        for chain in self.chains[:count]:
            self._report_boards(chain.replica)
        index = min(range(count), key=lambda index: self[index].lowest_energy)
        replica, context = self[index], self._context
        return replica.lowest_energy < context.best_energy and context.submit_board(
            replica.lowest_board, format_source(index)
        )

    def _report_boards(self, replica: Replica) -> None:
        """Report the lowest board of the round and the current one, if the run keeps them."""
        context = self._context
        if replica.lowest_energy < min(self._tracking_threshold, context.keep_energy + 1):
            context.report_board(replica.lowest_board, replica.lowest_energy)
        if replica.energy <= context.keep_energy:
            context.report_board(replica.board, replica.energy)

    def get_statuses(self, temperatures: Sequence[float]) -> tuple[ChainStatus, ...]:
        return tuple(
            ChainStatus(temperature, chain.replica.energy, chain.acceptance, chain.replica.board)
            for chain, temperature in zip(self.chains, temperatures, strict=True)
        )

    def save_state(self) -> None:
        self._state.replicas = [chain.replica.get_state() for chain in self.chains]
        self._state.acceptance = [chain.acceptance for chain in self.chains]
        self._state.remaining_moves = [chain.remaining_moves for chain in self.chains]
        self._state.moves = self.moves
