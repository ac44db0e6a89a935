"""Compilation precedes the search, so that it never takes from `--seconds`."""

import subprocess
import sys

SCRIPT = """
from numba.core.dispatcher import Dispatcher

from e2tui import load_puzzle
from e2tui.search.engine import Search
from e2tui.search.registry import METHODS, Settings

compile_kernel = Dispatcher.compile


def report_and_compile(dispatcher, signature):
    print(method, dispatcher.py_func.__name__)
    return compile_kernel(dispatcher, signature)


for method in METHODS:
    search = Search(load_puzzle("official", clues=5), Settings(method=method), 1, 1)
    Dispatcher.compile = report_and_compile
    while search.rounds < 2 and not search.stop_reason:
        search.advance(None, 2 - search.rounds)
    Dispatcher.compile = compile_kernel
    search.close()
"""


def test_no_kernel_is_compiled_or_loaded_during_a_search():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True) == ""
