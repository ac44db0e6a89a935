"""Compiles bytecode and kernels once, so that parallel tests do not each compile their own."""

import compileall
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import e2tui

PROLOGUE = """
import e2tui
from e2tui.cli.startup import optimise_startup

optimise_startup()
"""
SCRIPTS = [
    "e2tui.solve(method='build', rounds=1, save=False)",
    "for method in 'temper', 'climb', 'front': e2tui.solve(method=method, rounds=1, save=False)",
    "from e2tui.search.exact.counting import count_solutions\n"
    "count_solutions(e2tui.load_puzzle('5x5'))",
]
"""Each script compiles the kernels of one package."""


def compile_bytecode():
    """Write `.pyc` files even under PYTHONDONTWRITEBYTECODE, since each subprocess loads them."""
    compileall.compile_dir(Path(e2tui.__file__).parent, quiet=2)


def compile_kernels():
    """Fill the kernel cache. If a kernel does not compile, its own tests report that."""
    commands = ([sys.executable, "-c", PROLOGUE + script] for script in SCRIPTS)
    with ThreadPoolExecutor(len(SCRIPTS)) as executor:
        list(executor.map(subprocess.run, commands))
