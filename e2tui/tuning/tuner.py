"""Repeats a tuning step on a pool of processes, and saves the heuristic after each."""

import json
import math
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from e2tui.search.beam.heuristic import HEURISTIC, Heuristic
from e2tui.system.atomic_write import write_atomically
from e2tui.tuning.allocation import allocate_widths
from e2tui.tuning.evolution import evolve_heuristic, measure_fitness
from e2tui.tuning.passes import TrainingShape, Trial
from e2tui.tuning.regression import regress_heuristic

VALIDATION_SEEDS = range(2**31, 2**31 + 10**6)
"""Training draws its seeds from below these."""
VALIDATION_SHARE = 0.25
STEP_FUNCTIONS = {
    "regression": regress_heuristic,
    "widths": allocate_widths,
    "evolution": evolve_heuristic,
}


def format_heuristic(heuristic: Heuristic) -> str:
    """Return JSON with one curve on each line."""

    def format_lines(fields: dict[str, object], indent: str) -> str:
        return ",\n".join(f"{indent}{json.dumps(k)}: {json.dumps(v)}" for k, v in fields.items())

    fields = msgspec.to_builtins(heuristic)
    blocks = [
        f'  "{name}": {{\n{format_lines(fields.pop(name), "    ")}\n  }}'
        for name in ("widths", "weights")
    ]
    return "{\n" + ",\n".join([format_lines(fields, "  "), *blocks]) + "\n}\n"


def tune_heuristic(
    method: Literal["regression", "widths", "evolution"],
    output_path: Path,
    shapes: list[TrainingShape],
    *,
    width: int,
    pass_count: int,
    step_count: int,
    seed: int,
    worker_count: int,
) -> Iterator[tuple[float, float]]:
    """Yield the mean fitness and its standard error, at the start and after each step."""
    take_step = STEP_FUNCTIONS[method]
    heuristic, rng = HEURISTIC, np.random.default_rng(seed)
    seeds = VALIDATION_SEEDS[: max(math.ceil(VALIDATION_SHARE * pass_count), 2)]
    measure_fitness(Trial(heuristic, shapes[0], 1, 0))  # Compiles the kernels once for all.
    with ProcessPoolExecutor(worker_count) as pool:
        for step in range(step_count + 1):
            if step:
                heuristic = take_step(heuristic, shapes, width, pass_count, rng, pool.map)
            write_atomically(output_path, format_heuristic(heuristic).encode())
            trials = [Trial(heuristic, shapes[s % len(shapes)], width, s) for s in seeds]
            fitness = np.array(list(pool.map(measure_fitness, trials)))
            yield float(fitness.mean()), float(fitness.std(ddof=1)) / math.sqrt(len(fitness))
