"""Encodes PNG images, compressing them with ISA-L.

An export can have hundreds of slices, and ISA-L compresses them three times as fast as the zlib in
libpng and Pillow, to files that are 5% larger. See the PNG specification, ISO/IEC 15948.
"""

import struct

import numpy as np
from isal import isal_zlib

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2  # Colour types.
_UP_FILTER = 2  # Each byte is stored as its difference from the byte above it.


def png_bytes(pixels: np.ndarray) -> bytes:
    """Encode a grey image (rows, columns) or an RGB one (rows, columns, 3), of uint8 or uint16."""
    height, width = pixels.shape[:2]
    big_endian = np.ascontiguousarray(pixels, pixels.dtype.newbyteorder(">"))
    rows = big_endian.reshape(height, -1).view(np.uint8)
    scanlines = np.full((height, 1 + rows.shape[1]), _UP_FILTER, np.uint8)
    scanlines[:, 1:] = rows
    scanlines[1:, 1:] -= rows[:-1]
    colour_type = _RGB if pixels.ndim == 3 else _GREY
    # The zeros select the standard compression and filter methods, and no interlacing.
    header = struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, colour_type, 0, 0, 0)
    compressed = isal_zlib.compress(scanlines.data, 1)
    return _SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", compressed) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, content: bytes) -> bytes:
    body = kind + content
    return struct.pack(">I", len(content)) + body + struct.pack(">I", isal_zlib.crc32(body))
