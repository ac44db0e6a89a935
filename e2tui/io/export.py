"""Encodes puzzles and boards in a registered format, and writes them atomically."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from e2tui.errors import IllegalBoardError, UnknownFormatError, UserError, WrongContentError
from e2tui.io import registry
from e2tui.io.board_validation import CheckedBoard
from e2tui.io.source import describe_source, prefix_errors
from e2tui.puzzle.model import Board, Puzzle
from e2tui.system.atomic_write import is_stream, stage_output_file

STANDARD_OUTPUT = Path("-")


def select_format(requested: str | None, output_path: Path | None, default: str) -> str:
    """Return the `requested` format, else that of the path's extension, else `default`."""
    if requested is not None:
        if requested not in registry.OUTPUT_FORMATS:
            names = ", ".join(registry.OUTPUT_FORMATS)
            raise UnknownFormatError(f"--format must be one of {names}, not {requested!r}")
        return requested
    suffix = output_path.suffix.lower() if output_path else ""
    known_suffixes = (*registry.FORMAT_BY_SUFFIX, *registry.TEXT_SUFFIXES)
    if suffix and suffix not in known_suffixes:
        raise UnknownFormatError(
            f"{describe_source(str(output_path))}: the extension {describe_source(suffix)} "
            f"is unknown; use one of {', '.join(known_suffixes)}"
        )
    return registry.FORMAT_BY_SUFFIX.get(suffix, default)


def export_puzzle(puzzle: Puzzle, format_name: str, about: str = "", **options: float) -> bytes:
    """`options` are the keywords of the format's writer, such as a sheet's `piece_size`."""
    if writer := registry.FORMATS[format_name].write_puzzle:
        return bytes(registry.load_function(writer)(puzzle, about, **options))
    names = ", ".join(registry.PUZZLE_FORMATS)
    message = f"{format_name} is a format for boards; for a puzzle, --format is one of {names}"
    raise WrongContentError(message, found="puzzle", expected="board")


def export_board(puzzle: Puzzle, board: Board, format_name: str, **options: float) -> bytes:
    """Encode `board`, or only `puzzle` if the format cannot hold a board."""
    if writer := registry.FORMATS[format_name].write_board:
        return bytes(registry.load_function(writer)(puzzle, board))
    return export_puzzle(puzzle, format_name, "", **options)


def export_checked_board(checked: CheckedBoard, format_name: str, **options: float) -> bytes:
    if registry.FORMATS[format_name].has_piece_numbers:
        if checked.error:
            raise IllegalBoardError(f"{checked.name} is not a legal board: {checked.error}")
        if checked.puzzle is None:
            raise UserError(f"--format {format_name} needs piece numbers: give --puzzle")
    puzzle, board = checked.get_exportable(format_name)
    return export_board(puzzle, board, format_name, **options)


def check_overwrite(*paths: Path | None, force: bool) -> None:
    for path in paths:
        if path and path != STANDARD_OUTPUT and path.is_file() and not (force or is_stream(path)):
            raise UserError(f"{describe_source(str(path))} exists; --force replaces it")


def write_output(data: bytes, output_path: Path | None) -> None:
    """Write `data` to `output_path`, or to standard output if that is None or `-`."""
    write_outputs([(output_path, data)])


def write_outputs(outputs: Sequence[tuple[Path | None, bytes]]) -> None:
    """Write each (path, data) pair. No file is replaced until all have been written in full."""
    with ExitStack() as staged_files:
        for path, data in outputs:
            if path is not None and path != STANDARD_OUTPUT:
                staged_files.enter_context(_stage_file_with_error_prefix(path, data))
        for path, data in outputs:
            if path is None or path == STANDARD_OUTPUT:
                sys.stdout.buffer.write(data)
                sys.stdout.flush()


@contextmanager
def _stage_file_with_error_prefix(path: Path, data: bytes) -> Iterator[None]:
    """Put `path` in the errors of its own write, and not in those of the `with` block."""
    with ExitStack() as staged_file:
        with prefix_errors(describe_source(str(path))):
            path.parent.mkdir(parents=True, exist_ok=True)
            staged_file.enter_context(stage_output_file(path, data))
        yield
        with prefix_errors(describe_source(str(path))):
            staged_file.close()
