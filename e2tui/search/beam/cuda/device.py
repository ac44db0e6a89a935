"""A real GPU: CuPy holds its arrays, and NVIDIA's numba compiler runs the kernels."""

import time
from typing import Any

import cupy
from numba_cuda_mlir import cuda

from e2tui.search.beam.cuda.kernels.compiler import compile_kernels
from e2tui.search.beam.cuda.kernels.layout import BLOCK_SIZE, Kernels
from e2tui.search.beam.kernels.tables import DeviceArray

POLL_SECONDS = 0.0001


class CudaDevice:
    """It makes GPU `index` current, so it belongs to the thread that creates it."""

    array_module = cupy
    copy_to_host = staticmethod(cupy.asnumpy)

    def __init__(self, index: int) -> None:
        self._index = index
        cupy.cuda.Device(index).use()
        cuda.select_device(index)
        properties = cupy.cuda.runtime.getDeviceProperties(index)
        self.name: str = properties["name"].decode()
        self.multiprocessor_count: int = properties["multiProcessorCount"]
        self.free_bytes, self.total_bytes = cupy.cuda.runtime.memGetInfo()

    def get_kernels(self, count_type: Any) -> Kernels:
        return compile_kernels(count_type, self._index)

    def launch(self, kernel: Any, block_count: int, shared_bytes: int, *arguments: Any) -> None:
        kernel[block_count, BLOCK_SIZE, 0, shared_bytes](*arguments)

    def wait_until_idle(self, deadline: float) -> bool:
        while not cupy.cuda.Stream.null.done:
            if time.perf_counter() > deadline:
                return False
            time.sleep(POLL_SECONDS)
        return True

    def release_memory(self) -> None:
        cupy.get_default_memory_pool().free_all_blocks()

    def get_address(self, array: DeviceArray) -> int:
        return int(array.data.ptr)
