"""A client of a Dask scheduler that never blocks its caller and opens no listening socket."""

import asyncio
import logging
import math
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Future
from pkgutil import resolve_name
from typing import Any

import dask.config
from dask.utils import parse_timedelta
from distributed import Client, KilledWorker

from e2tui.cluster import build_id
from e2tui.cluster.tasks import run_task
from e2tui.errors import UserError

CONNECT_TIMEOUT_SECONDS, POLL_INTERVAL_SECONDS, CLOSE_TIMEOUT_SECONDS = 10, 0.5, 2
NO_WORKERS_NOTICE = "Waiting for a worker to join the cluster"


class ClusterClient:
    """A client that sends each task to a named worker with the same e2tui source.

    TLS needs nothing here: the client takes it from the address and Dask's own configuration.
    """

    def __init__(self, address: str, notify: Callable[[str], None]) -> None:
        self._address = address
        deferred_notices: list[str] = []
        self._notify: Callable[[str], None] = deferred_notices.append
        self._timeout_seconds = parse_timedelta(
            dask.config.get("distributed.comm.timeouts.connect")
        )
        self._max_silent_polls: int = math.ceil(self._timeout_seconds / POLL_INTERVAL_SECONDS)
        """Timeouts count polls, so that a suspension of this process cannot trigger one."""
        self._poll_count = 0
        self._heartbeats: dict[str, tuple[float, int]] = {}
        """For each worker, its last heartbeat's timestamp and the poll that first returned it."""
        self._thread_counts: dict[str, int] = {}
        self._rejections: dict[str, str] = {}
        self._departures: dict[str, asyncio.Future[None]] = {}
        self._disconnect_message: str | None = None
        self._background: set[asyncio.Task[None]] = set()
        # Dask logs tracebacks for what `notify` and `UserError` report in one line.
        logging.disable()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="e2tui-dask", daemon=True).start()
        self._client: Any = asyncio.run_coroutine_threadsafe(self._connect(), self._loop).result()
        try:
            self.get_workers()
        except UserError:
            self.close()
            raise
        self._notify = notify
        for notice in deferred_notices:
            notify(notice)

    def get_workers(self) -> Mapping[str, int]:
        threads, rejections = self._thread_counts, [*self._rejections.values()]
        if self._disconnect_message:
            raise UserError(self._disconnect_message)
        if rejections and len(rejections) == len(self._departures):
            raise UserError(f"no worker can be used: {rejections[0]}")
        return threads

    def submit(self, worker: str, task: Callable[..., bytes], message: bytes) -> Future[bytes]:
        """Run `task` on `worker`. If the worker leaves, the future raises `BrokenExecutor`."""
        return asyncio.run_coroutine_threadsafe(
            self._run_on_worker(worker, task, message), self._loop
        )

    def reject_worker(self, worker: str, cause: str) -> None:
        """Exclude `worker` from `get_workers`, and notify the user of `cause`."""
        self._loop.call_soon_threadsafe(self._record_rejection, worker, cause)

    def close(self) -> None:
        self._notify = lambda _: None
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _connect(self) -> Any:
        try:
            self._client = await Client(  # type: ignore[no-untyped-call]
                self._address,
                timeout=CONNECT_TIMEOUT_SECONDS,
                asynchronous=True,
                set_as_default=False,
            )
            await self._poll_workers()
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            cause = str(error.__cause__ or error) or f"no answer in {CONNECT_TIMEOUT_SECONDS} s"
            raise UserError(f"cannot use the scheduler at {self._address}: {cause}") from None
        if self._background:
            await asyncio.wait(self._background, timeout=CONNECT_TIMEOUT_SECONDS)
        else:
            self._notify(NO_WORKERS_NOTICE)
        self._start_task(self._poll_until_disconnected())
        return self._client

    def _start_task(self, coroutine: Any) -> None:
        task = asyncio.create_task(coroutine)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def _poll_until_disconnected(self) -> None:
        cause = ""
        try:
            while self._client.status == "running":
                await self._poll_workers()
                await asyncio.sleep(POLL_INTERVAL_SECONDS)
        except TimeoutError as error:
            cause = f": {error}"
        except OSError:
            pass
        self._disconnect_message = f"lost the scheduler at {self._address}{cause}"
        for worker in [*self._departures]:
            self._departures.pop(worker).set_result(None)

    async def _fetch_workers(self) -> dict[str, dict[str, Any]]:
        """Return the scheduler's record of each worker. Raises `TimeoutError` if it is frozen."""
        request = asyncio.ensure_future(self._client.scheduler.identity(n_workers=-1))
        for _ in range(self._max_silent_polls):
            await asyncio.wait([request], timeout=POLL_INTERVAL_SECONDS)
            if request.done():
                return dict(request.result()["workers"])
        request.cancel()
        raise TimeoutError(f"no response in {self._timeout_seconds:g} s")

    def _is_responsive(self, worker: str, heartbeat_time: float) -> bool:
        """Record the worker's last heartbeat, and return whether it is within the timeout."""
        if worker not in self._heartbeats or self._heartbeats[worker][0] != heartbeat_time:
            self._heartbeats[worker] = heartbeat_time, self._poll_count
        return self._poll_count - self._heartbeats[worker][1] < self._max_silent_polls

    async def _poll_workers(self) -> None:
        registered = await self._fetch_workers()
        self._poll_count += 1
        responsive: dict[str, int] = {
            worker: record["nthreads"]
            for worker, record in registered.items()
            if self._is_responsive(worker, record["last_seen"])
        }
        for worker in responsive.keys() - self._departures.keys():
            self._departures[worker] = self._loop.create_future()
            self._start_task(self._verify_worker(worker, responsive[worker]))
        for worker in self._departures.keys() - responsive.keys():
            self._thread_counts = {
                other: n for other, n in self._thread_counts.items() if other != worker
            }
            self._rejections.pop(worker, None)
            self._departures.pop(worker).set_result(None)
            timeout = f"has not responded for {self._timeout_seconds:g} s"
            event = timeout if worker in registered else "left"
            self._notify(
                f"Worker {worker} {event}" + ("" if responsive else f". {NO_WORKERS_NOTICE}")
            )

    async def _verify_worker(self, worker: str, threads: int) -> None:
        """Accept or reject `worker` by its build ID, read with a standard library function."""
        name = f"{build_id.__name__}:BUILD_ID"
        try:
            responses = await self._client.run(
                resolve_name, name, workers=[worker], on_error="return"
            )
        except OSError as error:
            responses = {worker: error}
        worker_build = responses.get(worker)
        if worker_build == build_id.BUILD_ID and worker in self._departures:
            self._thread_counts = self._thread_counts | {worker: threads}
        elif isinstance(worker_build, str | ImportError):
            installed = (
                f"e2tui {worker_build}"
                if isinstance(worker_build, str)
                else "no e2tui or an older one"
            )
            self._record_rejection(
                worker, f"it has {installed}, but this is e2tui {build_id.BUILD_ID}"
            )
        else:
            await asyncio.sleep(2 * POLL_INTERVAL_SECONDS)  # It may only have left.
            self._record_rejection(worker, f"the scheduler cannot reach it ({worker_build})")

    def _record_rejection(self, worker: str, cause: str) -> None:
        if worker in self._departures:
            self._thread_counts = {
                other: n for other, n in self._thread_counts.items() if other != worker
            }
            self._rejections[worker] = f"worker {worker} is refused: {cause}"
            self._notify(f"Worker {worker} is refused: {cause}")

    async def _run_on_worker(
        self, worker: str, task: Callable[..., bytes], message: bytes
    ) -> bytes:
        departure = self._departures.get(worker)
        if departure is None or self._client.status != "running":
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            raise BrokenExecutor(worker)
        remote = self._client.submit(run_task, task, message, workers=[worker], pure=False)
        response = asyncio.ensure_future(remote)
        try:
            await asyncio.wait([response, departure], return_when=asyncio.FIRST_COMPLETED)
            if not response.done() or response.cancelled():
                raise BrokenExecutor(worker)
            result: bytes = response.result()
        except (KilledWorker, CancelledError) as error:
            raise BrokenExecutor(worker) from error
        finally:
            response.cancel()
            remote.release()
        return result

    async def _close(self) -> None:
        for task in asyncio.all_tasks():
            if task in self._background:
                task.cancel()
        await asyncio.wait(
            [asyncio.ensure_future(self._client.close())], timeout=CLOSE_TIMEOUT_SECONDS
        )
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
