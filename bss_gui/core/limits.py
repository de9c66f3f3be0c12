"""Sizes past which input is refused at once. All are set above what labs bring."""

import math
from collections.abc import Sequence

from bss_gui.core.errors import BssError

MAX_CHANNELS = 4096
MAX_SAMPLES = 500_000_000
MAX_SOURCES = 64
MAX_FILES = 200_000
MAX_BYTES = 64 * 2**30


def check_size(shape: Sequence[int], item_bytes: int, name: str) -> None:
    """Refuse an array that a header announces, before anything is allocated for it."""
    size = math.prod(map(int, shape)) * item_bytes
    if size > MAX_BYTES:
        raise BssError(
            f"{name} holds {' × '.join(map(str, shape))} values ({size / 2**30:,.1f} GiB), "
            f"and the limit is {MAX_BYTES / 2**30:.1f} GiB. Crop or bin it first."
        )


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise BssError(f"There are {count:,} {things}, and the limit is {limit:,}.")
