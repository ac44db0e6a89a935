"""Atomic file replacement: a failed or interrupted write leaves the previous file intact."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_STANDARD_STREAMS = (Path("/dev/stdout"), Path("/dev/stderr"))
_DESCRIPTOR_DIRECTORIES = (Path("/dev/fd"), Path("/proc/self/fd"))
_TEMPORARY_NAME, _OUTPUT_TEMPORARY_NAME = ".e2tui-{}.tmp", ".e2tui-{}.part"
"""They differ because an output file may be staged in a directory that another process locks."""


def write_atomically(
    path: Path,
    data: bytes,
    *,
    durable: bool = True,
    backup_path: Path | None = None,
    directory_fd: int | None = None,
) -> None:
    """Write `data` to a temporary file and rename it to `path`, keeping the old permission bits.

    A symlink at `path` is replaced, not followed. `durable` calls fsync before the rename. The old
    file is renamed to `backup_path`, if given. Relative paths start from `directory_fd`, if given.
    """
    with _stage_file(path, data, _TEMPORARY_NAME, durable, backup_path, directory_fd):
        pass


def remove_temporary_files(directory: Path) -> None:
    """Remove what killed calls of `write_atomically` left in `directory`, which must be locked."""
    for path in directory.glob(_TEMPORARY_NAME.format("*")):
        with suppress(OSError):
            path.unlink()


@contextmanager
def stage_output_file(path: Path, data: bytes) -> Iterator[None]:
    """Write a user's `path` if the `with` block succeeds. Follow symlinks; append to a stream."""
    if is_stream(path):
        yield
        with path.open("ab") as stream:
            stream.write(data)
        return
    target = path.resolve()
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    with _stage_file(target, data, _OUTPUT_TEMPORARY_NAME):
        yield


@contextmanager
def _stage_file(
    path: Path,
    data: bytes,
    name_template: str,
    durable: bool = True,
    backup_path: Path | None = None,
    directory_fd: int | None = None,
) -> Iterator[None]:
    def rename_file(source: Path, destination: Path) -> None:
        os.replace(source, destination, src_dir_fd=directory_fd, dst_dir_fd=directory_fd)

    temporary_path = path.with_name(name_template.format(secrets.token_hex(6)))
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with os.fdopen(os.open(temporary_path, flags, 0o666, dir_fd=directory_fd), "wb") as file:
            # The old file may not exist, and some file systems have no permission bits.
            with suppress(OSError):
                os.fchmod(file.fileno(), os.stat(path, dir_fd=directory_fd).st_mode & 0o777)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        yield
        if backup_path is not None:
            with suppress(FileNotFoundError):
                rename_file(path, backup_path)
        rename_file(temporary_path, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary_path, dir_fd=directory_fd)
        raise


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, device or open descriptor, which cannot be replaced."""
    if path in _STANDARD_STREAMS or path.parent in _DESCRIPTOR_DIRECTORIES:
        return True
    try:
        mode = path.stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))
