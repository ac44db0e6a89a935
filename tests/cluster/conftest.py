"""Real Dask processes on loopback, started by the commands in docs/cluster.md."""

import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

MANUAL = (Path(__file__).parents[2] / "docs/cluster.md").read_text().replace("\\\n", "")


def find_documented_command(start):
    """Return the first command in the manual that begins with `start`."""
    return re.search(rf"^ *({re.escape(start)}.*?) *&?$", MANUAL, re.MULTILINE)[1]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    def __init__(self, directory, cleanup, *, tls=False):
        self._directory, self._cleanup, self._port = directory, cleanup, find_free_port()
        self.address = f"{'tls' if tls else 'tcp'}://127.0.0.1:{self._port}"
        self.environment = self._create_certificate() if tls else {}
        self.processes = []
        self.scheduler = self._start("dask scheduler " + ("--protocol" if tls else "--host"))

    def add_worker(self, *arguments, **environment):
        """Start a worker without a nanny, so that it is not restarted when killed."""
        start = f"dask worker {self.address[:3]}://"
        return self._start(start, "--nworkers", "1", "--no-nanny", *arguments, **environment)

    def add_documented_workers(self):
        return self._start("dask worker tcp://")

    def list_listeners(self, *others):
        roots = [psutil.Process(process.pid) for process in (*self.processes, *others)]
        return [
            connection.laddr
            for root in roots
            for process in (root, *root.children(recursive=True))
            for connection in process.net_connections("inet")
            if connection.status == psutil.CONN_LISTEN
        ]

    def _create_certificate(self):
        subprocess.run(
            shlex.split(find_documented_command("openssl")),
            cwd=self._directory,
            check=True,
            capture_output=True,
        )
        script = re.search(r"^export DASK.*?^done", MANUAL, re.MULTILINE | re.DOTALL)[0]
        output = subprocess.check_output(
            ["sh", "-c", f"{script}\nenv"], cwd=self._directory, text=True
        )
        return dict(line.split("=", 1) for line in output.splitlines() if line.startswith("DASK_"))

    def _start(self, start, *extra_arguments, **environment):
        line = (
            find_documented_command(start)
            .replace("8786", str(self._port))
            .replace("$HEAD", "127.0.0.1")
        )
        overrides = {
            "DASK_TEMPORARY_DIRECTORY": str(self._directory),
            **self.environment,
            **environment,
        }
        log = self._directory / f"{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(
                [sys.executable, "-m", *shlex.split(line), *extra_arguments],
                env=os.environ | overrides,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        process.count_registrations = lambda: log.read_text().count("Registered to")
        process.is_serving = lambda: "Scheduler at" in log.read_text()
        self.processes.append(process)
        self._cleanup.callback(_kill_process_group, process)
        return process


def _kill_process_group(process):
    if process.poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
    process.wait()


@pytest.fixture
def start_cluster(tmp_path_factory, wait_until):
    with ExitStack() as cleanup:

        def start(**options):
            cluster = Cluster(tmp_path_factory.mktemp("dask"), cleanup, **options)
            wait_until(cluster.scheduler.is_serving)
            return cluster

        yield start


@pytest.fixture
def manual():
    return MANUAL
