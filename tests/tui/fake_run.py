"""A `RunConnection` with synthetic snapshots, for any method, puzzle and number of rungs."""

import random

from msgspec.structs import replace

from e2tui.puzzle.generator import generate_puzzle, get_default_colour_counts
from e2tui.puzzle.model import EMPTY
from e2tui.runtime.protocol import create_empty_snapshot
from e2tui.runtime.snapshot import RunInfo, RunState
from e2tui.search.local.acceptance_rules import diagnose_ladder
from e2tui.search.registry import Settings
from e2tui.search.status import (
    BeamStatus,
    ChainStatus,
    ClimbStatus,
    CoolingStatus,
    DeviceStatus,
    FrontRow,
    FrontStatus,
    Improvement,
    LadderStatus,
    SearchStatus,
)


def rotate_random_tiles(puzzle, board, count, rng):
    """Return `board` with up to `count` unpinned interior tiles rotated."""
    pinned = dict(puzzle.pins)
    inner = [
        c for c in range(puzzle.cell_count) if min(puzzle.neighbours[c]) >= 0 and c not in pinned
    ]
    tiles = list(board)
    for cell in rng.sample(inner, min(count, len(inner))):
        tiles[cell] ^= 1
    return tuple(tiles)


class FakeRun:
    def __init__(
        self, method="hybrid", size=(16, 16), rungs=8, colours=None, run_dir=None, **puzzle
    ):
        colours = colours or get_default_colour_counts(*size)[1]
        generated, self.solution = generate_puzzle(
            *size, 3, colours, seed=1, clues=int(min(size) > 2)
        )
        self.puzzle = replace(generated, **puzzle)
        self.method, self.rungs = method, rungs
        self.rng = random.Random(1)
        self.device = DeviceStatus()
        self.sent_commands = []
        settings = Settings(method=self.method, ghost=self.method == "temper")
        info = RunInfo(self.puzzle, settings, 7, 2, run_dir, "1 pin", self.puzzle.max_score - 10)
        self.snapshot = create_empty_snapshot(info)

    def get_snapshot(self):
        return self.snapshot

    def send(self, command):
        self.sent_commands.append(command)

    def update_snapshot(self, **fields):
        self.snapshot = replace(self.snapshot, **fields)

    def advance(self, seconds=0.25):
        now = self.snapshot.seconds + seconds
        board = rotate_random_tiles(self.puzzle, self.solution, 3 + int(12 / (1 + now)), self.rng)
        score, improvements = self.puzzle.compute_score(board), self.snapshot.improvements
        if not improvements or score > improvements[-1].score:
            self.update_snapshot(
                best=board, improvements=(*improvements, Improvement(now, score, "rung 1"))
            )
        self.update_snapshot(
            state=RunState.RUNNING, seconds=now, status=self._create_status(now, board)
        )
        return self

    def _create_front_status(self, progress, board):
        width, height = self.puzzle.width, self.puzzle.height
        row_count = int(progress * height) + 1
        rows = tuple(FrontRow(0.3 * 0.75**lag, 0.5**lag, 0.6**lag) for lag in range(row_count))[
            ::-1
        ]
        temperatures = [row.temperature for row in rows] + [0] * (height - row_count)
        return FrontStatus(
            sweep=2,
            position=progress * height,
            row_count=height,
            is_transposed=False,
            is_held=True,
            temperature=0.3,
            replica_count=self.rungs,
            diversity=0.42,
            board=board[: row_count * width] + (EMPTY,) * ((height - row_count) * width),
            cell_temperatures=tuple(value for value in temperatures for _ in range(width)),
            rows=rows,
            energies=tuple(3 + index**2 // 9 for index in range(self.rungs)),
        )

    def _create_status(self, now, board):
        progress = now / 5 % 1
        status = SearchStatus(int(now * 100), int(now * 6e6), 0)
        if self.method == "front":
            return replace(status, front=self._create_front_status(progress, board))
        if self.method in ("hybrid", "build"):
            placed = int(progress * self.puzzle.cell_count)
            partial = board[:placed] + (EMPTY,) * (self.puzzle.cell_count - placed)
            mismatches = int(16 * progress**4)
            beam = BeamStatus(
                True,
                int(now / 5),
                4096,
                progress,
                partial,
                mismatches,
                463,
                soft_score=463.52,
                device=self.device,
                penalty=4.9,
            )
            status = replace(status, beam=beam, placements=int(now * 2e7))
        if self.method == "build":
            return status
        is_thermal = self.method not in ("climb", "restart")
        chains = tuple(
            ChainStatus(
                is_thermal * 0.17 * 1.02**rung, 20 + 6 * rung + self.rng.randrange(5), 0.012, board
            )
            for rung in range(self.rungs)
        )
        status = replace(status, chains=chains)
        if self.method == "anneal":
            curve = tuple(0.24 * 0.99**step for step in range(40))
            return replace(status, cooling=CoolingStatus("geometric", curve, progress, 1))
        if not is_thermal:
            optima = tuple((300 + step, 101 - (step - 10) ** 2) for step in range(21))
            return replace(status, climb=ClimbStatus(1351, optima))
        rates = tuple(0.3 + pair % 5 / 20 for pair in range(self.rungs - 1))
        ghost = replace(chains[0], energy=31) if self.snapshot.info.settings.ghost else None
        ladder = LadderStatus(
            rates, 3, int(now) % self.rungs, False, *diagnose_ladder(rates), ghost
        )
        return replace(status, ladder=ladder)
