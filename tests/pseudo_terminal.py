"""A real process on a real pseudo-terminal, with an emulated screen."""

import fcntl
import os
import select
import subprocess
import termios
import time

import pyte

TIMEOUT_SECONDS = 120
POLL_INTERVAL_SECONDS = 0.05
_UNINHERITED_VARIABLES = ("COLORTERM", "NO_COLOR", "COLUMNS", "LINES")


class PseudoTerminal:
    """Runs `command` in a new session. `variables` extend its environment."""

    def __init__(self, command, *, size=(80, 24), variables=None, is_controlling=True, **options):
        self.master_fd, self.slave_fd = os.openpty()
        termios.tcsetwinsize(self.slave_fd, size[::-1])
        self.output = b""
        self.screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self.screen)
        inherited = {k: v for k, v in os.environ.items() if k not in _UNINHERITED_VARIABLES}
        self.process = subprocess.Popen(
            [*map(str, command)],
            env=inherited | {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"} | (variables or {}),
            start_new_session=True,
            preexec_fn=lambda: is_controlling and fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave_fd) | options,
        )

    def get_text(self):
        return "\n".join(self.screen.display)

    def is_echoing(self):
        return bool(termios.tcgetattr(self.slave_fd)[3] & termios.ECHO)

    def send(self, data):
        os.write(self.master_fd, data)

    def wait_until(self, condition, *, require_process=False):
        """Read output until `condition` is true. With `require_process`, fail once it exits."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            has_exited = self.process.poll() is not None
            has_output = self._read_output()
            assert has_output or not (has_exited and require_process), self.get_text()
            assert time.monotonic() < deadline, self.get_text()

    def wait_for_text(self, text):
        self.wait_until(lambda: text in self.get_text(), require_process=True)

    def read_until(self, expected):
        """Return the bytes read from now until they contain `expected`."""
        start = len(self.output)
        self.wait_until(lambda: expected in self.output[start:], require_process=True)
        return self.output[start:]

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        return self.process.returncode

    def stall_output(self):
        termios.tcflow(self.slave_fd, termios.TCOOFF)

    def hang_up(self):
        if self.master_fd is not None:
            os.close(self.master_fd)
            self.master_fd = None

    def close(self):
        self.hang_up()
        self.process.kill()
        self.process.wait()
        os.close(self.slave_fd)

    def _read_output(self):
        if self.master_fd is None:
            time.sleep(POLL_INTERVAL_SECONDS)
            return False
        if not select.select([self.master_fd], [], [], POLL_INTERVAL_SECONDS)[0]:
            return False
        data = os.read(self.master_fd, 1 << 16)
        self.output += data
        self._stream.feed(data)
        return True
