"""Size limits, which reject corrupt or oversized input before any memory is allocated for it."""

import math
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from bss_gui.core.errors import BssError
from bss_gui.core.formatting import size_text

MAX_CHANNELS = 4096
MAX_SAMPLES = 500_000_000
MAX_SOURCES = 64
MAX_FILES = 200_000
MAX_BYTES = 64 * 2**30

# The memory limit of a Linux container is in one of these files, for cgroup version 2 or 1.
_CONTAINER_CAPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_size(shape: Sequence[int], item_bytes: int, name: str) -> None:
    """Raise `BssError` if an array of the shape that a header declares would not fit in memory."""
    size, limit = math.prod(map(int, shape)) * item_bytes, min(MAX_BYTES, memory())
    if size > limit:
        raise BssError(
            f"{name} contains {size_text(shape)} values ({size / 2**30:,.1f} GiB), "
            f"and the limit on this computer is {limit / 2**30:.1f} GiB. Crop or bin it first."
        )


def check_channels(shape: Sequence[int], item_bytes: int, name: str) -> None:
    """Raise `BssError` if a declared shape (channels, *grid) exceeds any of the limits."""
    check_size(shape, item_bytes, name)
    check_count(shape[0], MAX_CHANNELS, f"channels in {name}")
    check_count(math.prod(map(int, shape[1:])), MAX_SAMPLES, f"samples in each channel of {name}")


def check_count(count: int, limit: int, description: str) -> None:
    if count > limit:
        raise BssError(f"There are {count:,} {description}, and the limit is {limit:,}.")


@cache
def memory() -> int:
    """Return the most memory, in bytes, that this process could use.

    Linux overcommits memory, so a larger allocation would succeed and the process be killed later.
    """
    caps = [MAX_BYTES]
    if sys.platform == "win32":
        import ctypes

        # MEMORYSTATUSEX has 64 bytes. Its first 8 give that size, and the next 8 the total memory.
        status = (ctypes.c_uint64 * 8)(64)
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        caps.append(status[1])
    else:
        import resource

        caps.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
        for name in _CONTAINER_CAPS:
            with suppress(OSError, ValueError):
                caps.append(int(Path(name).read_text()))
    return min(cap for cap in caps if cap > 0)
