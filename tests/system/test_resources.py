import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="needs Linux's rlimits and affinity"
)


def build_ulimit_prefix(option):
    return "sh", "-c", f'ulimit {option} && exec "$@"', "sh"


@pytest.mark.parametrize("option", ["-v 1200000", "-d 700000"])
def test_a_run_and_its_resume_fit_an_rlimit(cli, tmp_path, option):
    prefix, directory = build_ulimit_prefix(option), tmp_path / "run"
    # This width allocates the largest pool that the memory budget allows.
    options = "--width", 10**9, "--threads", 32, "--out", directory
    first = cli.json("run", "official", *options, "--rounds", 4, prefix=prefix)[-1]
    second = cli.json("resume", directory, "--rounds", 2, prefix=prefix)[-1]
    assert (first["stopped"], second["stopped"], second["rounds"]) == ("rounds", "rounds", 6)


def test_the_default_thread_count_follows_affinity(cli):
    cpus = {min(os.sched_getaffinity(0))}
    arguments = "run", "8x8", "--method", "climb"
    start = cli.json(*arguments, preexec_fn=lambda: os.sched_setaffinity(0, cpus))[0]
    assert start["threads"] == 1


def test_cgroup_limits_bound_threads_and_memory():
    script = """
import types, proclimits
proclimits.get_cpu_limit = lambda: 0.5
proclimits.get_memory_budget = lambda: types.SimpleNamespace(limit=800_000_000)
from e2tui.system.resources import get_cpu_count
from e2tui.search.memory import compute_memory_budget_mb
print(get_cpu_count(), compute_memory_budget_mb(1000, 1))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 600\n"
