"""A count on a real Dask cluster."""

from e2tui.io.loading import load_puzzle
from e2tui.search.exact.counting import count_solutions


def test_a_cluster_counts_each_solution_once(cli, start_cluster):
    cluster = start_cluster()
    cluster.add_worker()
    result = cli.json("count", "6x6", "--scheduler", cluster.address)[-1]
    assert result["complete"]
    assert result["solutions"] == count_solutions(load_puzzle("6x6")).solutions > 0
