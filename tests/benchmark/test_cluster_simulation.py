from e2tui.benchmark.cluster_simulation import simulate_cluster
from e2tui.io.loading import load_puzzle


def test_a_shared_beam_beats_independent_passes_at_equal_placements(short_lookahead):
    puzzle, limit = load_puzzle("official"), 4_000_000
    shared = simulate_cluster(puzzle, 8, 256, limit, seed=1)
    independent = simulate_cluster(puzzle, 8, 256, limit, seed=1, is_shared=False)
    for trial in (shared, independent):
        assert limit <= trial.placement_count < 1.05 * limit
    assert shared.soft_score > independent.soft_score
    assert shared.max_stack_size > independent.max_stack_size == 0
