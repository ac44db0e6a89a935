"""Allocates the GPUs of a batch. A search takes most of a GPU's memory, so it runs one job."""

from collections.abc import Sequence
from contextlib import suppress

from e2tui.batch.jobs import Job
from e2tui.errors import UserError
from e2tui.runtime.requests import list_required_gpus
from e2tui.search.beam import devices
from e2tui.search.registry import takes_setting

CPU, ANY_GPU = "cpu", "cuda"


class GpuAllocator:
    """Assigns jobs to queues, which are named like devices, and queues to workers.

    Each of this machine's GPUs belongs to one process, because an idle process that has used a
    GPU keeps some of its memory. The GPUs of a cluster are unknown here, so there `auto` is the
    CPU, and any worker serves every queue.
    """

    def __init__(self, jobs: Sequence[Job], *, is_local: bool) -> None:
        """Raise a `UserError` if a job names a GPU that this machine lacks."""
        self._is_local = is_local
        self._queue_names: dict[str, str] = {}
        self._gpu_indices: set[int] = set()
        for arm_id, request in {job.arm.id: job.arm.request for job in jobs}.items():
            settings = request.settings
            self._queue_names[arm_id] = settings.device if settings.requires_gpu else CPU
            if not (is_local and takes_setting(settings.method, "device")):
                continue
            if indices := list_required_gpus(settings):
                self._gpu_indices.update(indices)
                if settings.device != ANY_GPU:
                    self._queue_names[arm_id] = f"{ANY_GPU}:{indices[0]}"  # No leading zeros.
            elif devices.should_use_gpu(request.puzzle, settings.device, request.limits):
                with suppress(UserError):
                    self._gpu_indices.update(devices.list_gpu_indices(ANY_GPU))
                    self._queue_names[arm_id] = ANY_GPU

    def get_queue_name(self, job: Job) -> str:
        return self._queue_names[job.arm.id]

    def list_gpu_queues(self, worker_index: int, worker_count: int) -> list[tuple[str, str]]:
        """Return the GPU queues of a worker, each with the device that runs its jobs there."""
        if not self._is_local:
            return [(name, name) for name in sorted({*self._queue_names.values()} - {CPU})]
        indices = sorted(self._gpu_indices)[worker_index::worker_count]
        names = [f"{ANY_GPU}:{index}" for index in indices]
        return [(queue_name, name) for name in names for queue_name in (name, ANY_GPU)]
