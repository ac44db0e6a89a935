"""Recognising that the process has reached a limit on memory or threads."""

import errno

from e2tui.errors import UserError

OUT_OF_MEMORY_MESSAGE = (
    "the process ran out of memory or threads: lower --threads or --memory, or raise its limits"
)
_ALLOCATION_FAILURE_MESSAGES = (
    "can't start new thread",
    "failed to map segment",
    "cannot allocate",
    "bad_alloc",
)


class OutOfMemoryError(UserError):
    """The search could not continue. The run has ended, with its best board."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Recognise a failed allocation, as reported by Python, the dynamic loader or LLVM."""
    if error is None:
        return False
    has_message = any(message in str(error).lower() for message in _ALLOCATION_FAILURE_MESSAGES)
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (isinstance(error, RuntimeError | ImportError | OSError) and has_message)
        or is_out_of_memory(error.__cause__ or error.__context__)
    )
