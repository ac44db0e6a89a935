"""One beam on a real loopback cluster."""

import json
import shutil
import signal
from pathlib import Path

import pytest
from board_files import load_checked_boards

from e2tui.runtime.client import connect_to_run
from e2tui.search.commands import ResetTemperatures, ScaleTemperatures
from e2tui.storage.run_directory import RunDirectory

pytest.importorskip("distributed")

NARROW_PASSES = (
    "--preload",
    "from e2tui.search.beam import cpu_backend\ncpu_backend.PASS_PLACEMENTS_PER_THREAD = 2**21",
)
"""Worker arguments with which a pass takes under a second, so that waiting for one is short."""


def test_workers_join_and_die_and_the_run_moves_both_ways(
    cli, cli_main, start_cluster, wait_until, tmp_path
):
    cluster, directory = start_cluster(), RunDirectory(tmp_path / "run")
    first_worker = cluster.add_worker(*NARROW_PASSES)
    on_cluster = "--scheduler", cluster.address
    options = "--device", "cpu", "--threads", 1, "--memory", "400M", "--out", directory.path
    local = cli_main.json("run", "official", "--rounds", 1, *options)[-1]

    keep_options = "--keep", 400, "--keep-limit", 2000
    run = cli.start("resume", directory.path, *on_cluster, *keep_options, "--json")
    assert any('"start"' in line for line in run.stdout)
    viewer = connect_to_run(directory, read_only=False)

    def wait_for_beam(condition):
        def get_matching_beam():
            status = viewer.get_snapshot().status
            return status and condition(status.beam) and status.beam

        return wait_until(get_matching_beam)

    wait_for_beam(lambda beam: beam.device.name == "1 worker (cpu)")
    cluster.add_worker(*NARROW_PASSES)
    wait_for_beam(lambda beam: beam.device.name == "2 workers (cpu)")
    first_worker.kill()
    passes = wait_for_beam(lambda beam: beam.device.name == "1 worker (cpu)").passes
    width = wait_for_beam(lambda beam: beam.passes > passes).width
    assert width > local["effective_width"]
    viewer.send(ScaleTemperatures(2))
    wait_for_beam(lambda beam: beam.steering and beam.steering.best_score)
    viewer.send(ResetTemperatures())
    assert wait_for_beam(lambda beam: not beam.steering).width >= width
    run.send_signal(signal.SIGINT)
    run.communicate()
    assert directory.read_checkpoint()[0].stopped == "interrupted"
    assert directory.boards_path.read_bytes().count(b"\n") == 2000

    timed = cli.json("resume", directory.path, "--seconds", 0.5, *on_cluster)[-1]
    assert (timed["stopped"], timed["device"]) == ("seconds", "1 worker (cpu)")
    assert timed["effective_width"] >= width

    run = cli.start("resume", directory.path, *on_cluster, "--json")
    assert any('"start"' in line for line in run.stdout)
    cluster.scheduler.kill()
    run.communicate()
    assert directory.read_checkpoint()[0].stopped == "cluster lost"
    last = cli_main.json("resume", directory.path, "--rounds", 1)[-1]
    assert last["device"] == "cpu"
    assert last["effective_width"] >= timed["effective_width"]


def test_a_fixed_width_a_region_and_stored_islands(cli, start_cluster, tmp_path):
    cluster = start_cluster()
    cluster.add_worker()
    on_cluster = "--scheduler", cluster.address
    options = "--method", "build", "--width", 3000, "--rounds", 2
    last = cli.json("run", "official", *options, *on_cluster)[-1]
    assert (last["rounds"], last["effective_width"]) == (2, 3000)

    start = tmp_path / "start.json"
    start.write_text(json.dumps(last))
    # A cold chain may end its round on the start board, so this one is hot.
    for method in (["build"], ["anneal", "--hot", 2, "--cold", 1]):
        options = "--method", *method, "--start", start, "--free", "mismatches+1", "--keep", 0
        options += "--keep-limit", 200
        reworked = cli.json("run", "official", *options, "--rounds", 1, *on_cluster)[-1]
        assert reworked["score"] >= last["score"]
        kept_boards = load_checked_boards(f"{reworked['run_dir']}/boards.jsonl", None)
        changed_cells = {
            cell
            for board in kept_boards
            for cell, sides in enumerate(board.grid.edges)
            if list(sides) != last["edges"][cell]
        }
        assert changed_cells
        assert changed_cells <= set(reworked["free_cells"])

    for method in ("build", "hybrid"):
        stored = Path(__file__).parent / "format_1" / method
        directory = RunDirectory(shutil.copytree(stored, tmp_path / method))
        before = directory.read_checkpoint()[0]
        assert before.engine == "islands"
        last = cli.json("resume", directory.path, "--rounds", 1, *on_cluster)[-1]
        assert (last["stopped"], last["rounds"]) == ("rounds", before.rounds + 1)
        assert last["score"] >= before.score
