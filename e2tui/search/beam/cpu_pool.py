"""The worker pool for this machine's CPU: one worker, which the calling thread drives."""

from e2tui.search.beam.job import BeamJob, JobResult, PassProgress
from e2tui.search.beam.worker import BeamWorker
from e2tui.search.status import DeviceStatus

WORKER_ID = "cpu"


class CpuPool:
    job_seconds, worker_count = 0.0, 1

    def __init__(self, worker: BeamWorker) -> None:
        self._worker, self._is_busy = worker, False

    @property
    def placements_in_progress(self) -> int:
        return self._worker.placements_in_progress

    def list_idle_workers(self) -> list[str]:
        return [] if self._is_busy else [WORKER_ID]

    def submit_job(self, worker: str, job: BeamJob) -> None:
        self._worker.start_job(job)
        self._is_busy = True

    def collect_results(
        self, deadline: float, seconds_left: float | None
    ) -> list[tuple[str, JobResult | None]]:
        result = self._worker.advance(deadline, seconds_left) if self._is_busy else None
        if result is None:
            return []
        self._is_busy = False
        return [(WORKER_ID, result)]

    def get_progress(self) -> PassProgress | None:
        return self._worker.get_progress()

    def get_device_status(self) -> DeviceStatus:
        return DeviceStatus()

    def close(self) -> None:
        self._worker.backend.close()
