"""The CPU kernels against the plain implementation in beam_reference.py."""

import math
from itertools import islice

import beam_reference as reference
import numpy as np
import pytest
from msgspec.structs import replace

from e2tui.errors import UserError
from e2tui.puzzle.generator import generate_puzzle
from e2tui.search.beam import composition
from e2tui.search.beam.backend import StageRequest, build_root_population
from e2tui.search.beam.beam_pass import BeamPass, PassRequest
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.cuda.self_check import list_all_children
from e2tui.search.beam.deferral import decode_paths, encode_paths, pop_deferred, rebuild_rows
from e2tui.search.beam.estimate import FUGACITY, compute_log_pairings
from e2tui.search.beam.fill_order import build_fill_order, orient_grid
from e2tui.search.beam.heuristic import FEATURES
from e2tui.search.beam.inventory import PieceInventory
from e2tui.search.beam.kernels import row as rows
from e2tui.search.beam.kernels.replay import evaluate_rows
from e2tui.search.beam.problem import BeamProblem, Stage, define_beam
from e2tui.search.beam.state import BeamSummary
from e2tui.search.beam.summary import NO_PRESSURE
from e2tui.search.kernels.simd import GROUP_LANES
from e2tui.tuning.features import compute_features
from e2tui.tuning.passes import run_stages


def test_the_estimate_counts_pairings():
    z, span = FUGACITY, 4
    table = np.exp(compute_log_pairings(4, span).ravel())
    assert table[4 * span] == pytest.approx(3 + 6 * z**2 + z**4, rel=0.01)
    assert table[1 * span + 2] == pytest.approx(2 * z + z**3, rel=0.01)


def walk_randomly(problem, max_depth):
    """Yield the depth, path, board and row along one random path, and the row's children."""
    backend, rng = CpuBackend(1, 1e7), np.random.default_rng(0)
    path, row = [], problem.inventory.empty_row
    for depth in range(min(problem.depth, max_depth)):
        children = list(list_all_children(backend, problem, row, depth, depth + 1).elements())
        yield depth, path, problem.build_boards(np.array([path], np.int16))[0], row, children
        tiles, _, row_bytes = children[rng.integers(len(children))]
        path, row = [*path, *tiles], np.frombuffer(row_bytes, np.uint8).copy()


def test_every_child_has_its_value_from_scratch_and_can_be_rebuilt(small_problem):
    problem, puzzle = small_problem, small_problem.inventory.puzzle
    weights = problem.stages[len(problem.stages) // 2].weights * (np.array(FEATURES) != "dead end")
    for depth, path, board, row, children in walk_randomly(problem, 36):
        expected = reference.list_children(puzzle, board, problem.tables.cells[depth])
        actual = [reference.get_colours(puzzle, tiles[0]) for tiles, _, _ in children]
        assert sorted(actual) == sorted(expected)
        child_rows = np.array([np.frombuffer(row_bytes, np.uint8) for _, _, row_bytes in children])
        unused = problem.inventory.count_unused(row[None])
        stage = Stage(depth + 1, min(depth + 2, problem.depth), 1.0, weights)
        tables = problem.build_stage_tables(stage, 0, unused if stage.end > stage.start else None)
        values = np.zeros(len(children), np.int32)
        evaluate_rows(tables, child_rows, values, np.zeros(0, np.bool_))
        # Potentials are rounded in other groups when they are added than when they are summed.
        assert [value for _, value, _ in children] == pytest.approx(values, abs=6)
        rebuilt = rebuild_rows(problem, np.array([path], np.int16))[0]
        assert rebuilt[rows.MISMATCHES :].tolist() == row[rows.MISMATCHES :].tolist()


def test_an_inventory_wider_than_one_vector_gives_the_same_children():
    puzzle, _ = generate_puzzle(18, 17, 5, 12, seed=1)
    definition = define_beam(puzzle, build_fill_order(puzzle, 0), np.random.default_rng(1))
    problem = BeamProblem(puzzle, definition)
    assert problem.option_lists.probes.word_count > GROUP_LANES
    for depth, _, board, _, children in walk_randomly(problem, 30):
        expected = reference.list_children(puzzle, board, problem.tables.cells[depth])
        actual = [reference.get_colours(puzzle, tiles[0]) for tiles, _, _ in children]
        assert sorted(actual) == sorted(expected)


def test_the_features_equal_the_reference(small_problem):
    problem, puzzle = small_problem, small_problem.inventory.puzzle
    sides = orient_grid(puzzle, problem.definition.orientation).sides
    for depth, _, board, row, _ in islice(walk_randomly(problem, 30), 1, None, 4):
        unused = problem.inventory.count_unused(row[None])
        actual = dict(
            zip(FEATURES, compute_features(problem, depth, row[None], unused)[0], strict=True)
        )
        expected = {
            **reference.compute_colour_features(puzzle, board),
            **reference.compute_frontier_features(puzzle, board, sides),
            "mismatch": reference.count_mismatches(puzzle, board),
        }
        tolerance = problem.inventory.wildcard / rows.NAT / 2 + 0.02
        assert {name: actual[name] for name in expected} == pytest.approx(expected, abs=tolerance)


def test_a_layer_prefers_children_that_are_not_dead_ends(official, official_definition):
    problem = BeamProblem(official, official_definition)
    beam_pass = BeamPass(problem, CpuBackend(1, 1e7), BeamSummary(), PassRequest(300, 0, 480))
    depth = next(depth for depth, _ in run_stages(beam_pass) if depth > 200)
    parent_rows = beam_pass.population.rows[beam_pass.population.values != rows.EMPTY_SLOT]
    problem.option_lists.rebuild(np.bitwise_or.reduce(parent_rows))

    def get_dead_end_share(penalty):
        weights = np.where(np.array(FEATURES) == "dead end", -penalty, problem.stages[-3].weights)
        tables = problem.build_stage_tables(Stage(depth, depth + 1, 1.0, weights), 480)
        children = run_layer(tables, parent_rows, 20, NO_PRESSURE).children
        slots, counters = children.values != rows.EMPTY_SLOT, problem.inventory.counter_bytes
        # The kernel looks in the parent's inventory, which still has the piece just placed.
        child_rows = children.rows[slots]
        child_rows[:, counters] = parent_rows[children.parent_slots[slots]][:, counters]
        features = compute_features(problem, depth + 1, child_rows, beam_pass.estimate_unused())
        return features[:, FEATURES.index("dead end")].mean()

    assert get_dead_end_share(30) == 0 < get_dead_end_share(0)


def run_layer(tables, parent_rows, quota, log_pressure):
    backend, limits = CpuBackend(1, 1e7), np.array([[quota], [log_pressure], [500]], float)
    backend.start_stage(StageRequest(tables, build_root_population(backend, parent_rows), *limits))
    return backend.poll_stage(math.inf)


@pytest.mark.parametrize("pressure_ratio", [0, 3])
def test_a_layer_keeps_the_best_children_within_the_allowance(
    official, official_definition, pressure_ratio
):
    problem = BeamProblem(official, official_definition)
    weights = dict.fromkeys(FEATURES, 0) | {
        "inner: pairings": 1,
        "frame: pairings": 1,
        "mismatch": -2,
    }

    def evaluate_board(board):
        features = reference.compute_colour_features(official, board)
        features["mismatch"] = reference.count_mismatches(official, board)
        return rows.NAT * sum(weights[name] * value for name, value in features.items())

    rng, depth, cells = np.random.default_rng(0), 18, problem.tables.cells
    boards = [official.pinned_board] * 8
    for cell in cells[:depth]:
        choices = [list(reference.list_children(official, b, cell).values()) for b in boards]
        boards = [children[rng.integers(len(children))] for children in choices]
    values = sorted(
        (
            evaluate_board(child)
            for board in boards
            for child in reference.list_children(official, board, cells[depth]).values()
            if reference.count_mismatches(official, child)
            <= reference.count_mismatches(official, board) + 1
        ),
        reverse=True,
    )
    # The earlier passes take 3/4 of the quota at the value of the child with rank 40.
    own_count, cutoff = 40, values[39]
    earlier_count = pressure_ratio * own_count
    log_pressure = NO_PRESSURE
    if earlier_count:
        log_pressure = math.log(earlier_count) + rows.DENSITY_SLOPE * cutoff
    parents = rebuild_rows(problem, np.array(boards, np.int16)[:, cells[:depth]].copy())
    tables = problem.build_stage_tables(
        Stage(depth, depth + 1, 1.0, np.array([*weights.values()])), 480
    )
    result = run_layer(tables, parents, own_count + earlier_count, log_pressure)
    kept = np.sort(result.children.values[result.children.values != rows.EMPTY_SLOT])[::-1]
    bucket_size = 1 << rows.BUCKET_SHIFT
    assert len(kept) == result.counts[0] == pytest.approx(own_count, abs=5)
    assert (kept > np.array(values[: len(kept)]) - bucket_size).all()


def test_deferred_paths_survive_encoding_and_splitting():
    paths = np.random.default_rng(0).integers(1024, size=(50, 20), dtype=np.int16)
    stack, parts = [encode_paths(paths, 1000)], []
    while stack:
        parts.append(pop_deferred(stack, 100))
    assert max(part.width for part in parts) <= 125
    assert sum(part.width for part in parts) == pytest.approx(1000)
    assert sorted(path for part in parts for path in decode_paths(part).tolist()) == sorted(
        paths.tolist()
    )


@pytest.mark.parametrize("path", [[-1], [1024], [600], [0, 0]])
def test_an_illegal_stored_path_is_rejected(official, official_definition, path):
    with pytest.raises(UserError, match="does not fit"):
        rebuild_rows(BeamProblem(official, official_definition), np.array([path], np.int16))


def test_an_illegal_stored_fill_order_is_rejected(official, official_definition):
    reversed_order = official_definition.grid_indices[::-1]
    with pytest.raises(UserError, match="fill order"):
        BeamProblem(official, replace(official_definition, grid_indices=reversed_order))


def test_composition_annealing_drives_colours_out_of_the_group(official):
    group = composition.anneal_group(
        PieceInventory(official), (0.58, 0.58), np.random.default_rng(1)
    )
    assert len(set(group)) == len(group)
    counts = np.bincount(official.tile_colours[4 * group].ravel(), minlength=23)
    assert np.sort(counts[6:])[:2].sum() < 6
