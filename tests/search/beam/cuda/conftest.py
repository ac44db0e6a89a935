"""The GPU kernels run here as one thread on the CPU, and on real hardware where there is any."""

import numba
import numpy as np
import pytest
from numba.extending import overload

from e2tui.errors import UserError
from e2tui.search.beam.cuda.kernels import expansion, layout, selection
from e2tui.search.beam.cuda.pool import open_cuda_device
from e2tui.search.beam.devices import list_gpu_indices
from e2tui.search.kernels.pointers import cast_pointer

overload(expansion.sync_threads)(lambda: lambda: None)


@numba.njit(nogil=True)
def run_kernel(kernel_index, count_prototype, shared_address, arguments, layer):
    tables = expansion.get_device_tables(arguments, count_prototype)
    position, shared = layout.ThreadIndex(0, 1, 0, 1), cast_pointer(shared_address, np.uint8(0))
    if kernel_index == 0:
        selection.load_parents(arguments, tables, position)
    elif kernel_index == 1:
        selection.choose_thresholds(arguments, position, layer)
    elif kernel_index == 2:
        expansion.expand_layer(arguments, tables, position, shared, layer)
    else:
        selection.store_children(arguments, tables, position)


class EmulatedDevice:
    array_module, name, multiprocessor_count = np, "emulated GPU", 1
    free_bytes = total_bytes = 10**7
    copy_to_host = staticmethod(np.array)

    def get_kernels(self, count_type):
        return layout.Kernels(
            *((index, count_type(0)) for index in range(len(layout.Kernels._fields)))
        )

    def launch(self, kernel, block_count, shared_bytes, *arguments):
        assert block_count > 0 and shared_bytes <= 48 * 1024
        shared = np.full(shared_bytes + 64, 0xAA, np.uint8)
        run_kernel(*kernel, shared.ctypes.data, *arguments)
        assert (shared[shared_bytes:] == 0xAA).all()

    def wait_until_idle(self, deadline):
        return True

    def release_memory(self):
        pass

    def get_address(self, array):
        return array.ctypes.data


@pytest.fixture
def emulated_device_class(monkeypatch):
    """The kernels compile with a sample in proportion to these tests' narrow passes.

    With the usual size, every state would try every tile, at five times the cost of the pass.
    """
    monkeypatch.setattr(expansion, "DOUBLE_BREAK_SAMPLE_SIZE", 32)
    return EmulatedDevice


@pytest.fixture(params=["emulated", "hardware"])
def device(request):
    if request.param == "emulated":
        return request.getfixturevalue("emulated_device_class")()
    try:
        return open_cuda_device(list_gpu_indices("cuda")[0])
    except UserError as error:
        pytest.skip(str(error))


@pytest.fixture
def emulate_gpus(monkeypatch, emulated_device_class):
    """Return a function that installs emulated GPUs for searches in this process."""

    def install(count, device_class=emulated_device_class):
        devices = "e2tui.search.beam.devices"
        monkeypatch.setattr(f"{devices}.has_cuda_libraries", lambda: True)
        monkeypatch.setattr(f"{devices}.list_gpu_indices", lambda _: list(range(count)))
        monkeypatch.setattr(
            "e2tui.search.beam.cuda.pool.open_cuda_device", lambda _: device_class()
        )

    install.device_class = emulated_device_class
    return install
