"""Textual's terminal driver, with input decoding that accepts any bytes."""

import os
import select
from contextlib import suppress

from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_POLL_SECONDS = 0.05


class TerminalDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        """Parse input as Latin-1, where Textual's strict UTF-8 decoder would end the app.

        Every binding is an ASCII key. With one character per byte, an X10 mouse report also
        keeps its three coordinate bytes, so it neither leaks nor consumes a key.
        """
        parser = XTermParser()
        while not self.exit_event.is_set():
            try:
                for event in parser.tick():
                    self.process_message(event)
                if select.select([self.fileno], [], [], _POLL_SECONDS)[0]:
                    if not (data := self._read_input()):
                        return
                    for event in parser.feed(data.decode("latin-1")):
                        self.process_message(event)
            except ValueError, ArithmeticError:  # An escape sequence with invalid parameters.
                parser = XTermParser()

    def _read_input(self) -> bytes:
        """Return the available input, or no bytes after a hang-up."""
        with suppress(OSError):
            return os.read(self.fileno, 4096)
        return b""
