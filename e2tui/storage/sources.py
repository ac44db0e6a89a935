"""Resolution of a puzzle argument that may be the listed name of a run."""

from e2tui.puzzle.document import BUNDLED_PREFIX, find_bundled_name
from e2tui.storage.run_index import resolve_run_name

DEFAULT_PUZZLE = f"{BUNDLED_PREFIX}official"


def resolve_puzzle_source(source: str) -> str:
    """Return what `load_puzzle` should read: a file, else a bundled puzzle, else a listed run."""
    return source if "\0" in source or find_bundled_name(source) else resolve_run_name(source)
