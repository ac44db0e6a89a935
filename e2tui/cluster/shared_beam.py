"""A search whose beam runs on a cluster's workers. Its state is that of a local search."""

import uuid
from collections.abc import Callable

from e2tui.cluster.beam_pool import DaskPool
from e2tui.cluster.beam_tasks import WorkerSetup
from e2tui.errors import UserError
from e2tui.search.beam.beam_pass import MAX_FINALIST_COUNT
from e2tui.search.beam.devices import should_use_gpu
from e2tui.search.engine import Search
from e2tui.search.registry import takes_setting
from e2tui.search.status import Incumbent, StopReason
from e2tui.storage.checkpoint import Checkpoint
lazy from e2tui.cluster.connection import ClusterClient


class SharedBeamSearch(Search):
    """The ladder and the exact solvers run in this process. The constructor waits for a worker."""

    def __init__(
        self,
        cluster: ClusterClient,
        checkpoint: Checkpoint,
        threads: int,
        notify: Callable[[str], None],
    ) -> None:
        self._cluster, self._notify, self._is_cluster_lost = cluster, notify, False
        puzzle, settings = checkpoint.puzzle, checkpoint.settings
        limits = checkpoint.limits.subtract(checkpoint.seconds, checkpoint.rounds)
        setup = WorkerSetup(
            run_id=uuid.uuid4().hex,
            puzzle=puzzle,
            device=settings.device if should_use_gpu(puzzle, settings.device, limits) else "cpu",
            requested_mb=settings.memory,
        )
        has_ladder = takes_setting(settings.method, "rungs")
        self._pool = DaskPool(
            cluster,
            setup,
            notify,
            thread_count=checkpoint.threads,
            max_finalist_count=MAX_FINALIST_COUNT if has_ladder else 1,
        )
        super().__init__(
            puzzle,
            settings,
            checkpoint.seed,
            threads,
            start=checkpoint.start,
            state=checkpoint.search,
            limits=limits,
            beam_pool=self._pool,
        )
        if not self.stop_reason:
            self._pool.wait_for_workers()

    @property
    def stop_reason(self) -> str | None:
        return super().stop_reason or (StopReason.CLUSTER_LOST if self._is_cluster_lost else None)

    def advance(self, seconds_left: float | None, rounds_left: int | None) -> list[Incumbent]:
        incumbents = super().advance(seconds_left, rounds_left)
        try:
            self._pool.update_workers()
        except UserError as error:
            self._notify(f"{error}; `e2tui resume` continues, with or without --scheduler")
            self._is_cluster_lost = True
        return incumbents

    def close(self) -> None:
        super().close()
        self._cluster.close()
