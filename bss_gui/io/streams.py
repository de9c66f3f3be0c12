"""Reads and writes large arrays in blocks, so that progress is reported and Cancel works."""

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

PIECE_BYTES = 1 << 22  # The size of a block, which takes only milliseconds to read or copy.
_COMPRESSION_THREADS = 4
_MAX_DEFLATE_RATIO = 1032  # The DEFLATE algorithm cannot compress by more than this factor.


def allocate(shape: Sequence[int], dtype: DTypeLike, name: str) -> np.ndarray:
    """An empty array in native byte order, or an error about the file `name` if it is too large."""
    native = np.dtype(dtype).newbyteorder("=")
    limits.check_size(shape, native.itemsize, name)
    return np.empty(shape, native)


def check_length(path: Path, needed_bytes: int, deflated: bool = False) -> None:
    """Refuse a file that is too short for the `needed_bytes` that its header declares."""
    size = path.stat().st_size
    if size * (_MAX_DEFLATE_RATIO if deflated else 1) < needed_bytes:
        raise BssError(
            f"{path.name} is truncated: its header declares {needed_bytes:,} bytes, and the file "
            f"has {size:,}. Copy it again from its source."
        )


def is_gzip(path: Path) -> bool:
    """Check the magic number, since downloads and renaming often leave the suffix wrong."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_decompressed(path: Path) -> Any:
    """Open a file for binary reading, decompressing it if it is gzipped."""
    return igzip.open(path) if is_gzip(path) else path.open("rb")


def pieces(shape: Sequence[int], item_bytes: int) -> Iterator[tuple[float, tuple[Any, ...]]]:
    """Split an array of this shape into blocks of a few megabytes, in C order.

    Yields the fraction done and the index of each block.
    """
    axis = 0
    while axis < len(shape) - 1 and math.prod(shape[axis + 1 :]) * item_bytes > PIECE_BYTES:
        axis += 1
    step = max(PIECE_BYTES // max(math.prod(shape[axis + 1 :]) * item_bytes, 1), 1)
    total = math.prod(shape[: axis + 1])
    for count, outer in enumerate(np.ndindex(*shape[:axis])):
        for start in range(0, shape[axis], step):
            yield (count * shape[axis] + start) / total, (*outer, slice(start, start + step))


def copy_into(target: np.ndarray, source: Any, step: str) -> None:
    """Copy an array or HDF5 dataset block by block. `step` names the work in the progress bar."""
    for fraction, index in pieces(target.shape, target.itemsize):
        report_progress(fraction, step)
        target[index] = source[index]


def transposed(source: Any, order: Sequence[int], name: str) -> np.ndarray:
    """A contiguous copy of an array or HDF5 dataset, with its axes in the given order."""
    result = allocate([source.shape[axis] for axis in order], source.dtype, name)
    copy_into(result.transpose(np.argsort(order)), source, f"Reading {name}")
    return result


def read_into(target: np.ndarray, stream: Any, dtype: np.dtype, name: str) -> None:
    """Read values of the file's `dtype` into a view whose axes are in the file's order."""
    for fraction, index in pieces(target.shape, dtype.itemsize):
        report_progress(fraction, f"Reading {name}")
        block = target[index]
        reads_in_place = block.flags.c_contiguous and block.dtype == dtype
        buffer = block if reads_in_place else np.empty(block.shape, dtype)
        if stream.readinto(buffer.reshape(-1).view(np.uint8)) != buffer.nbytes:
            raise EOFError("the file ends early")
        if not reads_in_place:
            block[...] = buffer


def read_samples(path: Path, shape: Sequence[int], dtype: np.dtype, by_channel: bool) -> np.ndarray:
    """Read (channels, samples) from a raw file that is interleaved unless `by_channel`."""
    check_length(path, math.prod(shape) * dtype.itemsize)
    stored = allocate(shape, dtype, path.name)
    with path.open("rb") as file:
        read_into(stored if by_channel else stored.T, file, dtype, path.name)
    return stored


def read_volumes(path: Path, shape: Sequence[int], dtype: np.dtype, offset: int) -> np.ndarray:
    """Read (channels, *grid) from a file that may be gzipped, starting at this byte."""
    limits.check_channels(shape, dtype.itemsize, path.name)
    check_length(path, offset + math.prod(shape) * dtype.itemsize, is_gzip(path))
    stored = allocate(shape, dtype, path.name)
    with open_decompressed(path) as stream:
        stream.seek(offset)
        read_into(stored, stream, dtype, path.name)
        verify_checksum(stream)
    return stored


def verify_checksum(stream: Any) -> None:
    """Read past the data, because a compressed stream verifies its checksum only at the end."""
    stream.read(PIECE_BYTES)


def blocks_of(array: np.ndarray, step: str) -> Iterator[np.ndarray]:
    """Yield the array's bytes in C order, block by block. `step` is the progress bar's text."""
    for fraction, index in pieces(array.shape, array.itemsize):
        report_progress(fraction, step)
        yield np.ascontiguousarray(array[index]).reshape(-1).view(np.uint8)


def write_gzip(file: Any, header: bytes, array: np.ndarray) -> None:
    """Write the header and the array's bytes to an open file as one gzip stream."""
    # Maps consist of noise and runs of zeros, so a higher level is slower but no smaller.
    with igzip_threaded.open(
        file, "wb", compresslevel=1, threads=_COMPRESSION_THREADS
    ) as compressed:
        compressed.write(header)
        for block in blocks_of(array, "Writing the maps"):
            compressed.write(block.data)


class ProgressFile(io.BufferedReader):
    """A file that reports progress as a library reads it."""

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
    """The minimum and maximum of the finite values, extended to include zero."""
    low = high = 0.0
    for fraction, index in pieces(array.shape, array.itemsize):
        report_progress(fraction, step)
        block = array[index]
        is_finite = np.isfinite(block)
        finite = block if is_finite.all() else block[is_finite]  # Selecting would copy the block.
        low, high = float(finite.min(initial=low)), float(finite.max(initial=high))
    return low, high
