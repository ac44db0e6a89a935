"""Deferred states: storing them as compressed paths, and rebuilding their rows."""

import math
import zlib

import numpy as np
from numpy.typing import NDArray

from e2tui.errors import UserError
from e2tui.search.beam.kernels.replay import replay_paths
from e2tui.search.beam.placement_tables import allocate_aligned
from e2tui.search.beam.problem import BeamProblem
from e2tui.search.beam.state import DeferredStates

MAX_PART_WIDTH_RATIO = 1.25
"""Deferred states are split only if their width exceeds a pass's by more than this factor."""


def encode_paths(paths: NDArray[np.int16], width: float) -> DeferredStates:
    """Sorting puts common prefixes side by side, and the XOR of neighbours turns them to zeros."""
    paths = np.ascontiguousarray(paths, "<i2")
    paths = paths[np.argsort(paths.view(f"V{paths.strides[0]}").ravel(), kind="stable")]
    paths[1:] ^= paths[:-1].copy()
    return DeferredStates(paths.shape[1], width, zlib.compress(paths.tobytes(), 1))


def decode_paths(states: DeferredStates) -> NDArray[np.int16]:
    differences = np.frombuffer(zlib.decompress(states.paths), "<i2").reshape(-1, states.depth)
    return np.bitwise_xor.accumulate(differences, dtype=np.int16)


def pop_deferred(stack: list[DeferredStates], pass_width: int) -> DeferredStates:
    """Remove the top entry from `stack`, or an even sample of it that fits `pass_width`."""
    states = stack.pop()
    if states.width <= MAX_PART_WIDTH_RATIO * pass_width:
        return states
    paths = decode_paths(states)
    if len(paths) == 1:
        return states
    stride = min(math.ceil(states.width / pass_width), len(paths))
    is_taken = np.arange(len(paths)) % stride == 0
    taken_width = states.width * float(is_taken.mean())
    stack.append(encode_paths(paths[~is_taken], states.width - taken_width))
    return encode_paths(paths[is_taken], taken_width)


def rebuild_rows(problem: BeamProblem, paths: NDArray[np.int16]) -> NDArray[np.uint8]:
    """Return the row at the end of each path. Paths come from files, so each tile is checked."""
    inventory = problem.inventory
    problem.option_lists.rebuild(inventory.empty_row)
    tables = problem.build_stage_tables(problem.stages[0]._replace(end=paths.shape[1]), 0)
    prefix_rows = np.tile(inventory.empty_row, (paths.shape[1] + 1, 1))
    output = allocate_aligned((len(paths), inventory.row_bytes), np.uint8)
    if not replay_paths(tables, problem.tile_colours, paths, prefix_rows, output):
        raise UserError("a stored partial board of the beam search does not fit the puzzle")
    return output
