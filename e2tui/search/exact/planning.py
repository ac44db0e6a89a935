"""Chooses the corner pin and the fill order of an exhaustive search, and estimates its size."""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from e2tui.puzzle.model import GREY, Puzzle
from e2tui.puzzle.pieces import count_piece_types, normalise_rotation
from e2tui.search.exact import estimate
from e2tui.search.exact.cyclic_orders import list_angular_order, list_rotated_trees
from e2tui.search.exact.kernels.backtracking import sample_tree
from e2tui.search.exact.kernels.order_annealing import anneal_order
from e2tui.search.exact.state import LAYOUT_VERSION, SearchPlan, TreeSpec
from e2tui.search.exact.tables import SearchTree

PLANNING_SHARE, MIN_PLANNING_STEPS, MAX_PLANNING_STEPS = 0.01, 20_000, 4_000_000
"""Annealing and sampling each take this many steps for a node of the tree, within these limits."""
MIN_NODES_TO_COMPARE, MAX_CELLS_TO_COMPARE = 3e7, 144
"""A smaller tree is searched sooner than its alternatives are sampled. A larger board's samples
are too noisy to rank them."""
MAX_LOG_UNDERESTIMATE = math.log(30)
"""A sample this far below Owen's estimate of a large tree has died out before the widest level."""
MIN_NODES_TO_ROTATE, MAX_CELLS_TO_ROTATE = 3e6, 100
"""Rotated trees are sampled if the single tree is this large, and has at most this many levels."""


def plan_search(puzzle: Puzzle, max_mismatches: int, seed: int) -> SearchPlan:
    """Owen's estimate chooses the orders, and sampling chooses among the corner pieces."""
    rng = np.random.default_rng(seed)
    corner_pieces = [] if puzzle.pins else _list_corner_pieces(puzzle)
    # A half turn swaps opposite corners, so an oblong board needs a tree for each of two corners.
    corner_cells = [0] if puzzle.width == puzzle.height else [0, puzzle.width - 1]
    pins = [
        _pin_corner(puzzle, cell, piece) for piece in corner_pieces[:1] for cell in corner_cells
    ]
    orders, log_counts = zip(
        *(_optimise_order(add_pins(puzzle, each), max_mismatches, rng) for each in pins or [()]),
        strict=True,
    )
    log_nodes = float(np.logaddexp.reduce(log_counts))
    options: list[tuple[TreeSpec, ...]] = [(TreeSpec((), orders[0]),)] if puzzle.pins else []
    for piece in corner_pieces:
        pins = [_pin_corner(puzzle, cell, piece) for cell in corner_cells]
        options += [
            tuple(map(TreeSpec, pins, each, strict=True))
            for each in _list_reflections(puzzle, orders)
        ]
    is_large = log_nodes > math.log(MIN_NODES_TO_COMPARE)
    if not is_large or puzzle.cell_count > MAX_CELLS_TO_COMPARE:
        options = options[:1]
    step_count = _get_planning_steps(log_nodes) // len(orders) // 2

    def sample_option(specs: tuple[TreeSpec, ...]) -> float:
        trees = (build_tree(puzzle, spec, max_mismatches, seed) for spec in specs)
        tree_steps = step_count * len(orders) // len(specs)
        return float(np.logaddexp.reduce([_sample_log_nodes(t, tree_steps, rng) for t in trees]))

    sampled_log_nodes = [sample_option(option) for option in options]
    can_rotate = puzzle.pins and max_mismatches and len(orders[0]) <= MAX_CELLS_TO_ROTATE
    if can_rotate and sampled_log_nodes[0] > math.log(MIN_NODES_TO_ROTATE):
        for order in (orders[0], list_angular_order(puzzle)):
            options.append(list_rotated_trees(puzzle, order, max_mismatches))
            sampled_log_nodes.append(sample_option(options[-1]))
    best = int(np.argmin(sampled_log_nodes))
    # With mismatches, only the sample includes the pruning by parity.
    has_died_out = is_large and sampled_log_nodes[best] < log_nodes - MAX_LOG_UNDERESTIMATE
    is_sample_better = max_mismatches or not has_died_out
    log10_nodes = (sampled_log_nodes[best] if is_sample_better else log_nodes) / math.log(10)
    return SearchPlan(options[best], max_mismatches, seed, log10_nodes, LAYOUT_VERSION)


def add_pins(puzzle: Puzzle, pins: tuple[tuple[int, int], ...]) -> Puzzle:
    return replace(puzzle, pins=puzzle.pins + pins)


def build_tree(puzzle: Puzzle, spec: TreeSpec, max_mismatches: int, seed: int) -> SearchTree:
    return SearchTree(
        add_pins(puzzle, spec.corner_pins), spec.order, max_mismatches, seed, spec.mismatch_limits
    )


def _list_corner_pieces(puzzle: Puzzle) -> list[int]:
    """Return one corner piece of each type that has the fewest copies."""
    corners = {n: sides for n, sides in enumerate(puzzle.pieces) if sides.count(GREY) == 2}
    copies = count_piece_types(corners.values())
    pieces = {normalise_rotation(sides): piece for piece, sides in corners.items()}
    return [piece for sides, piece in pieces.items() if copies[sides] == min(copies.values())]


def _pin_corner(puzzle: Puzzle, cell: int, piece: int) -> tuple[tuple[int, int], ...]:
    tiles = 4 * piece + np.arange(4)
    return ((cell, int(tiles[puzzle.fits_border([cell] * 4, tiles)][0])),)


def _list_reflections(
    puzzle: Puzzle, orders: tuple[tuple[int, ...], ...]
) -> Iterator[tuple[tuple[int, ...], ...]]:
    yield orders
    if (side := puzzle.width) == puzzle.height:
        yield (tuple(cell % side * side + cell // side for cell in orders[0]),)


def _get_planning_steps(log_nodes: float) -> int:
    log_steps = min(log_nodes + math.log(PLANNING_SHARE), math.log(MAX_PLANNING_STEPS))
    return max(int(math.exp(log_steps)), MIN_PLANNING_STEPS)


def _optimise_order(
    puzzle: Puzzle, max_mismatches: int, rng: np.random.Generator
) -> tuple[tuple[int, ...], float]:
    """Return a fill order of the unpinned cells, and the log of its estimated node count."""
    model = estimate.build_count_model(puzzle, max_mismatches)
    order = estimate.list_rectangle_order(puzzle)
    if not len(order):
        return (), 0.0
    log_nodes = estimate.sum_log_counts(estimate.compute_log_counts(model, order))
    uniforms = rng.random((_get_planning_steps(log_nodes) // max(len(order), 32), 5))
    orders = np.tile(order, (3, 1))
    log_nodes = anneal_order(model, orders, np.full(puzzle.cell_count, -1), uniforms)
    return tuple(orders[0].tolist()), log_nodes


def _sample_log_nodes(tree: SearchTree, step_count: int, rng: np.random.Generator) -> float:
    if not len(tree.order):
        return 0.0
    workspace = tree.create_workspace()
    level_count, block_size = workspace.rows.shape[:2]
    phases = rng.random((step_count // (level_count * block_size) + 1, level_count))
    child_counts = np.zeros(phases.shape, np.int64)
    sample_tree(tree.tables, workspace, phases, child_counts)
    log_strides = np.log(np.maximum(child_counts / block_size, 1))
    log_weights = (log_strides.cumsum(1) - log_strides)[child_counts > 0]
    log_total = np.logaddexp.reduce(log_weights + np.log(child_counts[child_counts > 0]))
    return max(float(log_total) - math.log(len(phases)), 0.0)
