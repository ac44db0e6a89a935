"""Gives every Python process two fake GPUs, which run the CPU's kernels.

A file lock in FAKE_GPU_DIRECTORY stands for each GPU's memory, which a process keeps until it
exits. The files `unusable` and `failed` in that directory inject faults.
"""

import fcntl
import os
from pathlib import Path

from e2tui.search.beam import devices
from e2tui.search.beam.cpu_backend import CpuBackend
from e2tui.search.beam.cuda import pool

DIRECTORY = Path(os.environ["FAKE_GPU_DIRECTORY"])


class FakeDevice:
    free_bytes = total_bytes = 8 * 2**30

    def __init__(self, index):
        if (DIRECTORY / "unusable").exists():
            raise RuntimeError("the self-check failed")
        self.name = f"Fake GPU {index}"
        descriptor = os.open(DIRECTORY / f"{index}.lock", os.O_CREAT | os.O_WRONLY)
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


class FakeBackend(CpuBackend):
    allocated_bytes = 2**30

    def __init__(self, device, memory_bytes):
        super().__init__(1, 1e8)

    def start_stage(self, request):
        if (DIRECTORY / "failed").exists():
            raise RuntimeError("illegal address")
        super().start_stage(request)


def list_gpu_indices(device):
    index = device.partition(":")[2]
    return [int(index)] if index else [0, 1]


devices.AUTO_TAKES_GPU = True
devices.has_cuda_libraries, devices.list_gpu_indices = lambda: True, list_gpu_indices
pool.open_cuda_device, pool.CudaBackend, pool.check_device = (
    FakeDevice,
    FakeBackend,
    lambda *_: None,
)
