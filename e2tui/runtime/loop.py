"""The run loop, which every method and every front end shares."""

import os
import socket
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

import msgspec

from e2tui.errors import DeviceError, UserError
from e2tui.puzzle.official import get_rules
from e2tui.runtime.forecast import MIN_PLACEMENTS, Forecast, compute_forecast
from e2tui.runtime.improvement_hook import ImprovementHook, NewBest
from e2tui.runtime.protocol import ErrorResponse
from e2tui.runtime.recorder import RunRecorder
from e2tui.runtime.sample_monitor import SampleMonitor
from e2tui.runtime.searcher import Searcher, SearcherFactory
from e2tui.runtime.server import ViewerServer
from e2tui.runtime.snapshot import Command, RunInfo, RunState, Save, Snapshot, Stop, TogglePause
from e2tui.runtime.totals import SearchTotals, collect_totals, get_device_name, read_stored_totals
from e2tui.search.registry import METHODS
from e2tui.search.status import PassReport, SearchStatus, StopReason
from e2tui.storage.checkpoint import Checkpoint
from e2tui.storage.run_directory import RunDirectory
from e2tui.storage.run_index import ERROR_PREFIX, register_run
from e2tui.storage.run_writer import save_temporary_copy
from e2tui.system.clock import exclude_suspensions, get_active_time
from e2tui.system.out_of_memory import OUT_OF_MEMORY_MESSAGE, OutOfMemoryError, is_out_of_memory
from e2tui.system.resources import get_cpu_count

IDLE_POLL_SECONDS = 0.05
"""The loop checks for a stop at this interval while it is paused or compiling."""
SAVE_RETRY_INTERVAL_SECONDS = 1.0


class RunLoop:
    """A run from a checkpoint to its next stop. It takes ownership of the directory's lock."""

    def __init__(
        self,
        origin: Checkpoint,
        directory: RunDirectory | None,
        create_searcher: SearcherFactory,
        *,
        notices: Iterable[str] = (),
        owner: socket.socket | None = None,
        notice_queue: SimpleQueue[str] | None = None,
        is_on_cluster: bool = False,
        hook_command: str | None = None,
    ) -> None:
        threads = origin.threads or get_cpu_count()
        run_dir = str(directory.path) if directory else None
        rules, record = get_rules(origin.puzzle)
        self.info = RunInfo(
            origin.puzzle,
            origin.settings,
            origin.seed,
            threads,
            run_dir,
            rules,
            record,
            is_on_cluster,
            origin.free_cells,
        )
        self.directory = directory
        self._origin = origin
        search_origin = msgspec.structs.replace(origin, puzzle=origin.build_search_puzzle())
        self._create_searcher = partial(create_searcher, search_origin, threads)
        self._recorder = RunRecorder(origin, directory)
        self.kept_boards = self._recorder.kept_boards
        self._monitor = SampleMonitor(origin, directory, self._recorder.add_notice)
        self._server = ViewerServer(owner)
        self._is_background = owner is not None
        """Whether the run is in a solver process, which prints nothing."""
        self._stop_request: str | None = None
        """The latest reason given to `stop`, as opposed to a limit that was reached."""
        self._notice_queue = notice_queue or SimpleQueue()
        self._hook: ImprovementHook | None = None
        if hook_command is not None:
            self._hook = ImprovementHook(hook_command, directory, self._notice_queue.put)
        self._hook_board = origin.best or origin.start
        """The latest best board that is not new to the user."""
        self._pending_search: Future[Searcher] | None = None
        self._search: Searcher | None = None
        self._device_name: str | None = None
        self._totals = SearchTotals()
        self._start_placements = 0
        self._is_paused = self._is_finished = False
        self._stop_reason: str | None = None
        self._slice_start_time = get_active_time()
        # In this order: a listed run accepts viewers, and a run with a log can be resumed.
        self._listen_for_viewers()
        self._recorder.save(None)
        self._log_start()
        for notice in notices:
            self._recorder.add_notice(notice)

    @property
    def is_compiling(self) -> bool:
        """Whether a kernel is still compiling, for which Python would wait before exiting."""
        return self._pending_search is not None and not self._pending_search.done()

    def stop(self, reason: str) -> None:
        """Stop after the current slice. This is safe in a signal handler and from any thread."""
        self._stop_reason = self._stop_reason or reason
        self._stop_request = reason

    def run_until_stopped(
        self, on_snapshot: Callable[[Snapshot], None] = lambda _: None
    ) -> Snapshot:
        """Search until the run is stopped, then save it and unlock its directory.

        `on_snapshot` receives a brief snapshot after each slice, and then the final one. After
        `OutOfMemoryError` or `DeviceError`, `take_snapshot` still returns the final one.
        """
        final_message: Snapshot | ErrorResponse | None = None
        try:
            failure = self._search_until_stopped(on_snapshot)
            self._close_hook()
            if self._is_background and self.directory is not None:
                self._preserve_result(self.directory)
            stored_state = self._recorder.checkpoint.search
            self._monitor.finish_diagnostics(self._search, stored_state, self._stop_reason)
            self._is_finished, self._totals = True, self._get_totals()
            final_message = self.take_snapshot()
        except UserError as error:
            self._recorder.finish(self._search, f"{ERROR_PREFIX}{error}")
            self._close_hook()
            final_message = ErrorResponse(str(error))
            raise
        finally:
            self._close(final_message)
        on_snapshot(final_message)
        if failure is not None:
            raise failure
        return final_message

    def _search_until_stopped(self, on_snapshot: Callable[[Snapshot], None]) -> UserError | None:
        """Search, then save. Return the error if a GPU failed or the process ran out of memory."""
        try:
            with exclude_suspensions():
                self._start_searcher()
                while not self._stop_reason:
                    self._run_iteration()
                    on_snapshot(self.take_snapshot(brief=True))
            self._recorder.finish(self._search, self._stop_reason)
        except DeviceError as error:
            if self._search is not None:
                self._recorder.synchronise_best(self._search)  # The failed slice may have gained.
            self._stop_reason = StopReason.DEVICE_FAILED
            self._recorder.add_notice(str(error))
            self._recorder.finish(self._search, self._stop_reason)
            return error
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        else:
            return None
        # The search may be halfway through a step, so its state is that of the last checkpoint.
        self._search, self._stop_reason = None, StopReason.OUT_OF_MEMORY
        if self._pending_search is not None:
            self._pending_search.add_done_callback(_close_search)
            self._pending_search = None
        self._recorder.add_notice(OUT_OF_MEMORY_MESSAGE.capitalize())
        self._recorder.finish(None, StopReason.OUT_OF_MEMORY)
        return OutOfMemoryError(OUT_OF_MEMORY_MESSAGE)

    def _get_totals(self) -> SearchTotals:
        if self._search is None:
            return read_stored_totals(self._recorder.checkpoint.search, self._device_name)
        return collect_totals(self._search.get_status())

    def _preserve_result(self, directory: RunDirectory) -> None:
        """Keep a result that could not be saved from disappearing with a background process."""
        recorder = self._recorder

        def is_at_risk() -> bool:
            return not recorder.saved and not directory.was_deleted()

        def must_wait() -> bool:
            return is_at_risk() and not self._server.has_owner and not self._stop_request

        if must_wait():
            self._is_paused = True
            recorder.add_notice("The search has ended and waits for disk space to save its result")
        retry_time = 0.0
        while must_wait():
            self._server.publish_snapshot(self.take_snapshot, urgent=False)
            for command in self._server.receive_commands(IDLE_POLL_SECONDS):
                if isinstance(command, Stop):
                    self.stop(command.reason)
            if get_active_time() >= retry_time or self._stop_request:
                recorder.save(self._search, stopped=self._stop_reason)
                retry_time = get_active_time() + SAVE_RETRY_INTERVAL_SECONDS
        if is_at_risk():
            with suppress(OSError):
                copy = save_temporary_copy(
                    directory.path.name, recorder.checkpoint, self.kept_boards
                )
                register_run(copy)
                recorder.add_notice(f"Saved a copy of the run in {copy.path}")

    def take_snapshot(self, *, brief: bool = False) -> Snapshot:
        """Return the current state. `brief` omits the status, which copies every chain's board."""
        recorder, origin = self._recorder, self._origin
        now = recorder.seconds, recorder.rounds
        status = None if brief or self._search is None else self._search.get_status()
        return Snapshot(
            info=self.info,
            state=self._get_state(),
            seconds=recorder.seconds,
            rounds=recorder.rounds,
            progress=origin.limits.get_progress((origin.seconds, origin.rounds), now),
            status=status,
            best=recorder.best,
            improvements=recorder.improvements,
            notices=recorder.notices,
            stopped=self._stop_reason if self._is_finished else None,
            saved=recorder.saved,
            totals=self._totals,
            diagnostics=self._monitor.diagnostics,
            kept_count=len(self.kept_boards),
            forecast=self._compute_forecast(status),
        )

    def take_pass_report(self) -> PassReport | None:
        """Return the passes that have ended since the last call."""
        return self._search.take_pass_report() if self._search else None

    def _compute_forecast(self, status: SearchStatus | None) -> Forecast | None:
        info, seconds = self.info, self._recorder.seconds - self._origin.seconds
        if status is None or status.beam is None or info.free_cells or seconds <= 0:
            return None
        if self._stop_reason == StopReason.OPTIMAL:
            return None
        # A resumed run may have other hardware, so this process's speed counts once it is known.
        placements = status.placements - self._start_placements
        if placements < MIN_PLACEMENTS:
            placements, seconds = status.placements, self._recorder.seconds
        return compute_forecast(
            status.beam.growth,
            self._recorder.score,
            info.puzzle.max_score,
            placements / seconds,
            is_official=info.record is not None,
        )

    def _get_state(self) -> RunState:
        if self._is_finished:
            return RunState.FINISHED
        if self._search is None:
            return RunState.COMPILING
        return RunState.PAUSED if self._is_paused else RunState.RUNNING

    def _listen_for_viewers(self) -> None:
        if self.directory is not None:
            self.directory.remove(self.directory.socket_path)  # A killed run leaves one.
            try:
                self._server.listen(self.directory.socket_path)
            except OSError as error:
                self._recorder.add_notice(f"No viewer can attach to this run: {error.strerror}")

    def _start_searcher(self) -> None:
        self._server.publish_snapshot(self.take_snapshot, urgent=True)
        # Compiling cannot be interrupted, so this thread stays free for signals and viewers.
        executor = ThreadPoolExecutor(1, "e2tui-start")
        self._pending_search = executor.submit(self._create_searcher)
        executor.shutdown(wait=False)

    def _run_iteration(self) -> None:
        state = self._get_state()
        if self._search is None:
            self._await_search()
        elif not self._is_paused:
            self._advance_search(self._search)
        for notice in self._search.take_notices() if self._search else ():
            self._recorder.add_notice(notice)
        self._submit_best_to_hook()
        self._record_queued_notices()
        timeout = IDLE_POLL_SECONDS if state == RunState.PAUSED else 0
        commands = self._server.receive_commands(timeout)
        self._apply_commands(commands)
        if self._server.owner_disconnected:
            self.stop(StopReason.HANG_UP)
        if self.directory is not None and self.directory.was_deleted():
            self.stop(StopReason.DIRECTORY_DELETED)  # No viewer could connect to stop the run.
        is_urgent = bool(commands) or state != self._get_state()
        if self._server.has_viewers:
            self._monitor.refresh_diagnostics(self._search)
        self._server.publish_snapshot(self.take_snapshot, urgent=is_urgent)

    def _record_queued_notices(self) -> None:
        """Record the notices from the threads of the searcher and the hook."""
        while not self._notice_queue.empty():
            self._recorder.add_notice(self._notice_queue.get())

    def _submit_best_to_hook(self) -> None:
        recorder, info = self._recorder, self.info
        if self._hook and recorder.best and recorder.best != self._hook_board:
            self._hook_board, improvement = recorder.best, recorder.improvements[-1]
            path = self.directory.best_path if self.directory and recorder.saved else None
            self._hook.submit_best(
                NewBest(info.puzzle, recorder.best, improvement, info.seed, path)
            )

    def _close_hook(self) -> None:
        if self._hook is not None:
            self._submit_best_to_hook()
            self._hook.close()
            self._record_queued_notices()

    def _await_search(self) -> None:
        assert self._pending_search is not None
        if wait([self._pending_search], IDLE_POLL_SECONDS).done:
            search = self._search = self._pending_search.result()
            status = search.get_status()
            self._device_name, self._start_placements = get_device_name(status), status.placements
            self._recorder.synchronise_best(search)
            self._check_limits(search)
            self._slice_start_time = get_active_time()

    def _advance_search(self, search: Searcher) -> None:
        recorder = self._recorder
        remaining = self._origin.limits.get_remaining(recorder.seconds, recorder.rounds)
        incumbents = search.advance(*remaining)
        now = get_active_time()
        recorder.seconds += now - self._slice_start_time
        recorder.rounds, self._slice_start_time = search.rounds, now
        for incumbent in incumbents:
            recorder.record_best(incumbent)
        recorder.record_boards(search)
        self._monitor.write_trace(search)
        self._check_limits(search)
        if not self._stop_reason:
            recorder.write_due_files(search)

    def _check_limits(self, search: Searcher) -> None:
        recorder = self._recorder
        is_optimiser = METHODS[self.info.settings.method].is_optimiser
        if recorder.score == self.info.puzzle.max_score and is_optimiser:
            self._stop_reason = self._stop_reason or StopReason.SOLVED
        limit = self._origin.limits.find_reached(recorder.seconds, recorder.rounds, recorder.score)
        self._stop_reason = self._stop_reason or search.stop_reason or limit

    def _apply_commands(self, commands: list[Command]) -> None:
        for command in commands:
            self._recorder.log_event("command", msgspec.to_builtins(command))
            if isinstance(command, Stop):
                self.stop(command.reason)
            elif isinstance(command, TogglePause):
                self._is_paused, self._slice_start_time = not self._is_paused, get_active_time()
            elif not isinstance(command, Save):
                notice = self._search.apply_command(command) if self._search else "Still compiling"
                if notice:
                    self._recorder.add_notice(notice)
        if Save() in commands or TogglePause() in commands:
            self._recorder.save(self._search, paused=self._is_paused)
        if Save() in commands:
            notice = f"Saved in {self.info.run_dir}" if self._recorder.saved else "Could not save"
            self._recorder.add_notice(notice)

    def _log_start(self) -> None:
        details = {
            "puzzle": self.info.puzzle.name,
            "seed": self.info.seed,
            "threads": self.info.threads,
            "method": self.info.settings.method,
            "host": socket.gethostname(),
            "pid": os.getpid(),
        }
        self._recorder.log_event("start", details)

    def _close(self, final_message: Snapshot | ErrorResponse | None) -> None:
        if self.directory is not None:
            self.directory.remove(self.directory.socket_path)
            self.directory.unlock()
        self._server.close(final_message, lambda: self._stop_request == StopReason.TERMINATED)
        if self._pending_search is not None:
            self._pending_search.add_done_callback(_close_search)


def _close_search(pending_search: Future[Searcher]) -> None:
    if pending_search.exception() is None:
        pending_search.result().close()
