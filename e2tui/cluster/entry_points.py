"""The entry points to a cluster, which can be imported without Dask."""

import socket
from collections.abc import Callable
from importlib.util import find_spec
from queue import SimpleQueue

from e2tui.errors import UserError
from e2tui.runtime.loop import RunLoop
from e2tui.runtime.requests import RunRequest, open_run
from e2tui.runtime.searcher import Searcher
from e2tui.storage.checkpoint import ISLANDS_ENGINE, Checkpoint
lazy from e2tui.cluster.connection import ClusterClient
lazy from e2tui.cluster.islands import IslandSearch
lazy from e2tui.cluster.shared_beam import SharedBeamSearch


def connect_to_cluster(address: str, notify: Callable[[str], None]) -> ClusterClient:
    # Given no address, Dask would start a cluster of its own, with a web server open to all.
    if not address.strip():
        raise UserError("--scheduler takes an address such as tcp://127.0.0.1:8786")
    if find_spec("distributed") is None:
        raise UserError("--scheduler needs Dask: install e2tui with its extra, e2tui[cluster]")
    return ClusterClient(address, notify)


def open_local_or_cluster_run(request: RunRequest, owner: socket.socket | None = None) -> RunLoop:
    """Open a run on this machine, or on a cluster if `request` names a scheduler."""
    if request.scheduler is None:
        return open_run(request, owner=owner)
    notices: SimpleQueue[str] = SimpleQueue()
    # Connect first, so that a wrong address or version leaves no empty run behind.
    cluster = connect_to_cluster(request.scheduler, notices.put)

    def create_search(origin: Checkpoint, threads: int) -> Searcher:
        if origin.engine == ISLANDS_ENGINE:
            return IslandSearch(cluster, origin, notices.put)
        return SharedBeamSearch(cluster, origin, threads, notices.put)

    return open_run(request, create_search, owner, notices)
