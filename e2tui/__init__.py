"""A dashboard and solver for Eternity II and other edge-matching puzzles.

result = e2tui.solve("official", seconds=10)
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from e2tui.api import resume, sample, solve
    from e2tui.errors import UserError
    from e2tui.io.loading import load_puzzle
    from e2tui.runtime.result import Result
    from e2tui.sampler import Sampler

__all__ = ["Result", "Sampler", "UserError", "load_puzzle", "resume", "sample", "solve"]

_MODULE_NAMES = {
    "Result": "runtime.result",
    "Sampler": "sampler",
    "UserError": "errors",
    "load_puzzle": "io.loading",
    "resume": "api",
    "sample": "api",
    "solve": "api",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that the command line starts without numpy."""
    if name not in _MODULE_NAMES:
        raise AttributeError(f"module 'e2tui' has no attribute {name!r}")
    return getattr(import_module(f"e2tui.{_MODULE_NAMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
