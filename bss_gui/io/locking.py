"""A lock between processes that also works on file systems that have no locks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bss_gui.core.errors import BssError


@contextmanager
def exclusive_lock(path: Path, busy_message: str) -> Iterator[bool]:
    """Lock a file for the duration of the block, and yield whether that was possible.

    The operating system releases the lock even after a crash. Many network shares refuse all
    locks, and the block then runs without one, since the work matters more than the precaution.

    Raises:
        BssError: With `busy_message`, if another process holds the lock.
    """
    lock = FileLock(path, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise BssError(busy_message) from None
    except (OSError, NotImplementedError):
        pass
    try:
        yield lock.is_locked
    finally:
        lock.release()
