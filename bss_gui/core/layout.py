"""Where in the input files each channel of a dataset was read from.

A project saves this, so that it can read the same values again without repeating the choice and
ordering of files, series and frames, whose rules may differ between releases.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bss_gui.core.load_options import LoadOptions

CHECKSUM_VALUES = 4096  # Few enough to take no time, and enough to notice any correction or filter.


class Block(NamedTuple):
    """A part of a channel that is stored in one file: the whole channel, or one slice of it."""

    file: Path  # A member of a ZIP archive has the archive's path as its folder.
    position: int  # The frame of a DICOM file, or the channel of any other file, from 0.
    # The slice within that frame or channel, if the block is not all of it. A DICOM frame has
    # several slices if it is a mosaic, which tiles the slices of a volume into one image.
    tile: int | None = None
    is_imaginary: bool = False  # The channel is then the magnitude of a real and an imaginary part.


@dataclass(frozen=True, eq=False)
class Layout:
    """The blocks of each channel in slice order, and the arguments that the file reader had."""

    channels: tuple[tuple[Block, ...], ...]
    options: LoadOptions
    # Each file was read as one channel, so that a plain 3-D array was a volume and not channels.
    as_channel: bool = False
    checksum: int = 0  # Of the array that was loaded, to tell it from arrays derived from it.

    def with_channels(self, channels: Sequence[int]) -> "Layout":
        return replace(self, channels=tuple(self.channels[i] for i in channels))


def sample_checksum(stored: np.ndarray) -> int:
    """A CRC of the shape and of evenly spaced values of a contiguous array."""
    # An odd step is never zero, and avoids sampling the same columns of an even-width image.
    step = (stored.size // CHECKSUM_VALUES) | 1
    sample = stored.reshape(-1)[::step]
    return zlib.crc32(str(stored.shape).encode() + sample.tobytes())
