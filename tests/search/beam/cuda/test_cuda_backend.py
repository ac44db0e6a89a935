import subprocess
import sys

import numpy as np
import pytest

import e2tui
from e2tui.errors import UserError
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.cuda.backend import CudaBackend
from e2tui.search.beam.cuda.kernels.layout import BLOCK_SIZE, LaunchArguments
from e2tui.search.beam.cuda.self_check import compare_backends
from e2tui.search.beam.devices import has_cuda_libraries
from e2tui.search.beam.problem import BeamProblem
from e2tui.search.beam.summary import compute_soft_score
from e2tui.search.beam.worker import BeamWorker


def test_the_children_equal_the_cpus(device, small_problem):
    assert compare_backends(small_problem, CudaBackend(device, 1e7), 1) > small_problem.depth


def test_the_children_equal_the_cpus_on_the_official_puzzle(device, official, official_definition):
    problem = BeamProblem(official, official_definition)
    assert compare_backends(problem, CudaBackend(device, 1e7), 1) > 50_000


def test_a_pass_scores_like_the_cpus(device, official, build_job, short_lookahead):
    def run_passes(backend):
        worker = BeamWorker(official, backend)
        results = [worker.run_job(build_job(1000, seed=seed), lambda: False) for seed in range(16)]
        for result in results:
            official.check_board(result.finalists[0])
            assert official.compute_score(result.finalists[0]) == max(result.final_counts)
        soft_scores = [compute_soft_score(result.final_counts) for result in results]
        return np.mean(soft_scores), np.mean([result.placement_count for result in results])

    actual, expected = run_passes(CudaBackend(device, 1e8)), run_passes(CpuBackend(1, 1e8))
    assert actual[0] == pytest.approx(expected[0], abs=1)
    assert actual[1] == pytest.approx(expected[1], rel=0.15)


def test_the_kernels_compile():
    pytest.importorskip("numba_cuda_mlir")
    from numba_cuda_mlir import cuda, types
    from numba_cuda_mlir.numba_cuda.types import NamedUniTuple

    from e2tui.search.beam.cuda.kernels.compiler import define_kernels

    arguments = NamedUniTuple(types.int64, len(LaunchArguments._fields), LaunchArguments)
    for kernel in define_kernels(np.uint16):
        signature = types.void(arguments, types.int64)
        ptx, _ = cuda.compile_ptx(kernel, signature, cc=(8, 0), launch_bounds=BLOCK_SIZE)
        assert ".entry" in ptx
        assert ("bar.sync" in ptx or "barrier.sync" in ptx) == (kernel.__name__ == "expand_layer")


def test_two_gpus_share_a_beam_that_resumes_on_the_cpu_and_back(emulate_gpus, monkeypatch):
    monkeypatch.setattr("e2tui.search.beam.strategy.ROUND_PLACEMENTS", 300_000)
    emulate_gpus(2)
    options = {"method": "build", "rounds": 1, "threads": 1}
    first = e2tui.solve("official", device="cuda", seed=1, **options)
    assert first.device == "2 × emulated GPU"
    second = e2tui.resume(first.run_dir, rounds=1, device="cpu")
    third = e2tui.resume(first.run_dir, rounds=2, device="cuda")
    assert (second.device, third.device) == ("cpu", first.device)
    assert 0 < first.effective_width <= second.effective_width <= third.effective_width
    assert first.placements < second.placements + 300_000
    assert first.soft_score <= second.soft_score <= third.soft_score


@pytest.mark.parametrize(
    ("puzzle", "limits", "expected"),
    [
        ("official", {"seconds": 60, "target": 400}, "emulated GPU"),
        ("official", {"target": 400}, "emulated GPU"),
        ("official", {"seconds": 2, "target": 400}, "cpu"),
        ("official", {"rounds": 1}, "cpu"),
        ("4x4", {"seconds": 60}, "cpu"),
    ],
)
def test_auto_can_take_a_gpu_for_a_long_and_hard_search(
    emulate_gpus, monkeypatch, puzzle, limits, expected
):
    emulate_gpus(1)
    assert e2tui.solve(puzzle, save=False, **limits).device == "cpu"
    monkeypatch.setattr("e2tui.search.beam.devices.AUTO_TAKES_GPU", True)
    assert e2tui.solve(puzzle, save=False, **limits).device == expected


def test_auto_rejects_a_gpu_that_computes_wrongly(emulate_gpus, monkeypatch):
    monkeypatch.setattr("e2tui.search.beam.devices.AUTO_TAKES_GPU", True)

    class FaultyDevice(emulate_gpus.device_class):
        def launch(self, kernel, block_count, shared_bytes, arguments, layer):
            arguments = arguments._replace(penalty=arguments.penalty + 1)
            super().launch(kernel, block_count, shared_bytes, arguments, layer)

    emulate_gpus(1, FaultyDevice)
    with pytest.warns(UserWarning, match="Searching on the CPU.*differ from the CPU's"):
        assert e2tui.solve("official", target=400, save=False).device == "cpu"
    with pytest.raises(UserError, match=r"--device cuda: .*differ from the CPU's"):
        e2tui.solve("official", target=400, save=False, device="cuda")


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "ran out of memory"),
        (RuntimeError("illegal address\n..."), "illegal address"),
    ],
)
def test_a_device_error_ends_the_run_with_its_board_saved(emulate_gpus, tmp_path, error, message):
    improvements = []

    class FailingDevice(emulate_gpus.device_class):
        def launch(self, *arguments):
            if improvements and improvements[-1].source.startswith("builder"):
                raise error
            super().launch(*arguments)

    emulate_gpus(1, FailingDevice)
    with pytest.raises(UserError, match=f"the GPU failed: .*{message}"):
        e2tui.solve(
            "official",
            method="build",
            device="cuda",
            out=tmp_path,
            on_improvement=improvements.append,
        )
    resumed = e2tui.resume(tmp_path, rounds=1, threads=1, device="cpu")
    assert resumed.device == "cpu"
    assert resumed.improvements[: len(improvements)] == tuple(improvements)


@pytest.mark.skipif(has_cuda_libraries(), reason="the CUDA libraries are installed")
@pytest.mark.parametrize("command", ["run", "batch", "bench"])
def test_device_cuda_without_the_libraries_names_the_extra(cli, command, runs_directory):
    result = cli(command, "--device", "cuda", "--seconds", 1)
    assert result.returncode == 2
    assert "e2tui[cuda]" in result.stderr
    assert not any(runs_directory.iterdir())


def test_a_cpu_search_imports_no_gpu_library():
    script = "import sys, e2tui; e2tui.solve('8x8', rounds=1, save=False); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "numba" in output.split()
    assert not [name for name in output.split() if name.startswith(("cupy", "numba_cuda", "cuda"))]
