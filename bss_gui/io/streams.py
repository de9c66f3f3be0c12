"""Moving big arrays to and from files in pieces, so that the work can be watched and cancelled."""

import io
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip, igzip_threaded
from numpy.typing import DTypeLike

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress

PIECE_BYTES = 1 << 22
_PACKING_THREADS = 4
_BEST_DEFLATE_RATIO = 1032


def allocate(shape: Sequence[int], dtype: DTypeLike, name: str) -> np.ndarray:
    """An empty array in native byte order, unless the header that asks for it is past the limit."""
    native = np.dtype(dtype).newbyteorder("=")
    limits.check_size(shape, native.itemsize, name)
    return np.empty(shape, native)


def check_length(path: Path, needed: int, deflated: bool = False) -> None:
    """Refuse at once a file that is too short for what its header announces."""
    size = path.stat().st_size
    if size * (_BEST_DEFLATE_RATIO if deflated else 1) < needed:
        raise BssError(
            f"{path.name} is cut short: its header announces {needed:,} bytes, and the file has "
            f"{size:,}. Copy it again from where it came."
        )


def is_gzip(path: Path) -> bool:
    """Browsers and hand-renaming often leave the suffix wrong, so the contents decide."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def unpacking(path: Path) -> Any:
    return igzip.open(path) if is_gzip(path) else path.open("rb")


def pieces(shape: Sequence[int], item_bytes: int) -> Iterator[tuple[float, tuple[Any, ...]]]:
    """The share done and the index of each block of a few megabytes, in C order."""
    axis = 0
    while axis < len(shape) - 1 and math.prod(shape[axis + 1 :]) * item_bytes > PIECE_BYTES:
        axis += 1
    step = max(PIECE_BYTES // max(math.prod(shape[axis + 1 :]) * item_bytes, 1), 1)
    total = math.prod(shape[: axis + 1])
    for count, outer in enumerate(np.ndindex(*shape[:axis])):
        for start in range(0, shape[axis], step):
            yield (count * shape[axis] + start) / total, (*outer, slice(start, start + step))


def copy_into(target: np.ndarray, source: Any, step: str) -> None:
    for share, index in pieces(target.shape, target.itemsize):
        report_progress(share, step)
        target[index] = source[index]


def transposed(source: Any, order: Sequence[int], name: str) -> np.ndarray:
    """A contiguous copy, with the axes in this order, of an array or an HDF5 data set."""
    result = allocate([source.shape[axis] for axis in order], source.dtype, name)
    copy_into(result.transpose(np.argsort(order)), source, f"Reading {name}")
    return result


def fill(target: np.ndarray, stream: Any, dtype: np.dtype, name: str) -> None:
    """Read numbers of the file's `dtype` into a view whose axes are in the file's order."""
    for share, index in pieces(target.shape, dtype.itemsize):
        report_progress(share, f"Reading {name}")
        block = target[index]
        direct = block.flags.c_contiguous and block.dtype == dtype
        buffer = block if direct else np.empty(block.shape, dtype)
        if stream.readinto(buffer.reshape(-1).view(np.uint8)) != buffer.nbytes:
            raise EOFError("the file ends early")
        if not direct:
            block[...] = buffer


def drain(stream: Any) -> None:
    """A compressed stream only tests its checksum when it is read past the data."""
    stream.read(PIECE_BYTES)


def blocks_of(array: np.ndarray, step: str) -> Iterator[np.ndarray]:
    """The array's bytes in C order, a few megabytes at a time."""
    for share, index in pieces(array.shape, array.itemsize):
        report_progress(share, step)
        yield np.ascontiguousarray(array[index]).reshape(-1).view(np.uint8)


def write_gzip(file: Any, head: bytes, array: np.ndarray) -> None:
    # Maps are noise and runs of zeros, so a higher level costs time and saves nothing.
    with igzip_threaded.open(file, "wb", compresslevel=1, threads=_PACKING_THREADS) as packed:
        packed.write(head)
        for block in blocks_of(array, "Writing the maps"):
            packed.write(block.data)


class WatchedFile(io.BufferedReader):
    """A file that reports how far a library has read it."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path))
        self._step = f"Reading {path.name}"
        self._size = max(path.stat().st_size, 1)
        self._done = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._done = max(self._done, self.tell())
        report_progress(min(self._done / self._size, 1), self._step)
        return super().read(size)


def finite_range(array: np.ndarray, step: str) -> tuple[float, float]:
    """The least and greatest finite values, widened to take in zero."""
    low = high = 0.0
    for share, index in pieces(array.shape, array.itemsize):
        report_progress(share, step)
        block = array[index]
        finite = block[np.isfinite(block)]
        low, high = float(finite.min(initial=low)), float(finite.max(initial=high))
    return low, high
