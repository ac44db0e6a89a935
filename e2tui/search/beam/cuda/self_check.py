"""Compares a GPU's children with the CPU's, exactly, on a puzzle small enough to keep them all."""

import math
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.beam.backend import BeamBackend, StageRequest, build_root_population
from e2tui.search.beam.beam_pass import BeamPass, PassRequest
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.cuda.backend import CudaBackend, Device
from e2tui.search.beam.fill_order import build_fill_order
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.problem import BeamProblem, define_beam
from e2tui.search.beam.state import BeamSummary
from e2tui.search.beam.summary import NO_PRESSURE

CHECK_MEMORY_BYTES = 1e7
MAX_CHILD_COUNT = 8000
LAYER_COUNT = 2

type Child = tuple[tuple[int, ...], int, bytes]
"""The tiles that a state placed, its value and its row."""


def list_all_children(
    backend: BeamBackend, problem: BeamProblem, row: NDArray[np.uint8], start: int, end: int
) -> Counter[Child]:
    """Return every descendant at depth `end` of one row at depth `start`, without selection."""
    stage = problem.stages[len(problem.stages) // 2]._replace(start=start, end=end)
    problem.option_lists.rebuild(problem.inventory.empty_row)
    limits = np.full(end - start, float(MAX_CHILD_COUNT))
    unused = problem.inventory.count_unused(row[None])
    tables = problem.build_stage_tables(stage, 2 * problem.depth, unused)
    parents = build_root_population(backend, row[None].copy())
    backend.start_stage(StageRequest(tables, parents, limits, NO_PRESSURE * limits, limits))
    result = backend.poll_stage(math.inf)
    assert result is not None
    child_rows, values, _, tiles = (backend.copy_to_host(array) for array in result.children)
    child_rows[:, rows.RANK : rows.COUNTS] = 0
    return Counter(
        (tuple(tiles[slot, : end - start].tolist()), int(values[slot]), child_rows[slot].tobytes())
        for slot in np.flatnonzero(values != rows.EMPTY_SLOT)
    )


def compare_backends(problem: BeamProblem, backend: BeamBackend, layer_count: int) -> int:
    """Raise unless `backend` gives the CPU's children all along one path. Return their number."""
    cpu, row, total = CpuBackend(1, CHECK_MEMORY_BYTES), problem.inventory.empty_row, 0
    for start in range(0, problem.depth, layer_count):
        end = min(start + layer_count, problem.depth)
        expected = list_all_children(cpu, problem, row, start, end)
        if list_all_children(backend, problem, row, start, end) != expected:
            raise RuntimeError(f"its partial boards of {end} tiles differ from the CPU's")
        row, total = np.frombuffer(max(expected)[2], np.uint8), total + expected.total()
    return total


def check_device(device: Device, count_type: Any) -> None:
    """Raise unless the kernels for `count_type` compile, run and agree with the CPU."""
    puzzle, _ = generate_puzzle(6, 5, frame_colours=3, inner_colours=4, seed=0, clues=2)
    definition = define_beam(puzzle, build_fill_order(puzzle, 0), np.random.default_rng(0))
    problem = BeamProblem(puzzle, definition, count_type)
    backend = CudaBackend(device, CHECK_MEMORY_BYTES)
    compare_backends(problem, backend, LAYER_COUNT)
    # A whole pass also compiles the array operations, which would otherwise count as search time.
    beam_pass = BeamPass(problem, backend, BeamSummary(), PassRequest(100, 0, puzzle.max_score))
    while beam_pass.result is None:
        beam_pass.start_stage(math.inf)
        beam_pass.poll_stage(math.inf)
    if puzzle.compute_score(beam_pass.result.finalists[0]) != max(beam_pass.result.final_counts):
        raise RuntimeError("its best board does not have the score that it reports")
