"""Reading and decompressing DICOM pixel data, from the file offset that the header pass found."""

import io
from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from pydicom import dcmread, uid
from pydicom.encaps import generate_frames

from bss_gui.core import limits
from bss_gui.core.errors import BssError
from bss_gui.io.faults import is_bug
from bss_gui.io.formats.dicom.tags import Header, number

# imagecodecs is used because GDCM is slower, and aborts the process on some damaged streams.
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg8_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    uid.RLELossless: "packbits_decode",
}
COPY_ADVICE = "Copy it from its source again, or move it away if it is not part of the series."
_UNDEFINED_LENGTH = 0xFFFFFFFF  # Encapsulated (compressed) pixel data states this as its length.
_END_OF_IMAGE = b"\xff\xd9"  # This marker ends a stream in every kind of JPEG.
_MAX_PADDING_BYTES = 64  # Some encoders add padding after that marker.
_ITEM_HEADER_BYTES = 8  # Each compressed frame has at least an item tag and a length.


class Pixels(NamedTuple):
    """Where a file's pixel data is, and how it is encoded."""

    path: Path
    syntax: str  # The transfer syntax UID.
    offset: int  # In bytes from the start of the file.
    encapsulated: bool
    n_frames: int
    shape: tuple[int, int]
    dtype: np.dtype
    unused_bits: int  # Bits Allocated minus Bits Stored.


def locate(path: Path, header: Header) -> Pixels:
    """Describe a file's pixel data. Raises BssError if the file is too short to contain it."""
    tags, element = header.tags, header.pixels
    if element is None:
        raise BssError(f"{path.name} is truncated: it ends before its pixels. {COPY_ADVICE}")
    bits = int(number(tags, "BitsAllocated", default=0))
    kind = "i" if number(tags, "PixelRepresentation") else "u"
    byte_order = ">" if header.syntax == uid.ExplicitVRBigEndian else "<"
    if not element.float_type and bits not in (8, 16, 32, 64):
        raise ValueError("impossible size of a pixel")
    dtype = np.dtype(byte_order + (element.float_type or f"{kind}{bits // 8}"))
    n_frames = int(number(tags, "NumberOfFrames") or 1)
    shape = int(number(tags, "Rows", default=0)), int(number(tags, "Columns", default=0))
    unused_bits = 0 if element.float_type else bits - int(number(tags, "BitsStored") or bits)
    if min(n_frames, *shape) < 1 or not 0 <= unused_bits < bits:
        raise ValueError("impossible image size")
    limits.check_size((n_frames, *shape), dtype.itemsize, path.name)
    encapsulated = element.length == _UNDEFINED_LENGTH
    required = n_frames * (_ITEM_HEADER_BYTES if encapsulated else _frame_bytes(shape, dtype))
    available = element.length
    # The size of a deflated file says nothing about the size of its pixel data.
    if header.syntax != uid.DeflatedExplicitVRLittleEndian:
        available = min(available, path.stat().st_size - element.offset)
    if available < required:
        raise BssError(
            f"{path.name} is truncated: {required - available:,} bytes of pixels are missing. "
            + COPY_ADVICE
        )
    return Pixels(
        path, header.syntax, element.offset, encapsulated, n_frames, shape, dtype, unused_bits
    )


def read_frames(pixels: Pixels, wanted: Collection[int]) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the index and the image (rows, columns) of each wanted frame, in file order."""
    read = _compressed_frames if pixels.encapsulated else _uncompressed_frames
    try:
        with pixels.path.open("rb") as file:
            file.seek(pixels.offset)
            for index, frame in read(pixels, file, wanted):
                # Unused high bits may contain an overlay, or lack the sign extension.
                if pixels.unused_bits:
                    frame = frame << pixels.unused_bits >> pixels.unused_bits
                yield index, frame
    except BssError:
        raise
    except Exception as error:  # Each codec raises its own types of exception.
        if is_bug(error):
            raise
        raise BssError(
            f"The pixels of {pixels.path.name} are damaged or truncated ({error}). "
            "Copy the series from its source again."
        ) from error


def _frame_bytes(shape: tuple[int, int], dtype: np.dtype) -> int:
    return shape[0] * shape[1] * dtype.itemsize


def _uncompressed_frames(
    pixels: Pixels, file: BinaryIO, wanted: Collection[int]
) -> Iterator[tuple[int, np.ndarray]]:
    if pixels.syntax == uid.DeflatedExplicitVRLittleEndian:
        file = io.BytesIO(dcmread(pixels.path).PixelData)
    start, size = file.tell(), _frame_bytes(pixels.shape, pixels.dtype)
    for index in sorted(wanted):
        file.seek(start + index * size)
        yield index, np.frombuffer(file.read(size), pixels.dtype).reshape(pixels.shape)


def _compressed_frames(
    pixels: Pixels, file: BinaryIO, wanted: Collection[int]
) -> Iterator[tuple[int, np.ndarray]]:
    decode, last = _decoder(pixels), max(wanted)
    for index, stream in enumerate(generate_frames(file, number_of_frames=pixels.n_frames)):
        if index in wanted:
            yield index, decode(stream).astype(pixels.dtype, copy=False).reshape(pixels.shape)
        if index == last:
            return
    raise ValueError("frames are missing")


def _decoder(pixels: Pixels) -> Callable[[bytes], np.ndarray]:
    import imagecodecs

    if pixels.syntax not in _CODECS:
        raise BssError(
            f"{pixels.path.name} is compressed as {uid.UID(pixels.syntax).name}, which cannot "
            "be read. Export the series without compression."
        )
    codec = getattr(imagecodecs, _CODECS[uid.UID(pixels.syntax)])
    if pixels.syntax == uid.RLELossless:
        return partial(_decode_rle, pixels=pixels, unpack=codec)

    def decode(stream: bytes) -> np.ndarray:
        # The JPEG library would silently fill a truncated image with grey.
        if _END_OF_IMAGE not in stream[-_MAX_PADDING_BYTES:]:
            raise ValueError("the end-of-image marker is missing")
        return codec(stream)

    return decode


def _decode_rle(stream: bytes, pixels: Pixels, unpack: Callable[[bytes], bytes]) -> np.ndarray:
    """Decode RLE Lossless, which has one PackBits segment per byte, most significant first.

    imagecodecs' `dicomrle_decode` is avoided because it crashes on damaged segment offsets.
    """
    # The header has 16 integers: the number of segments, and then their offsets.
    count, *starts = np.frombuffer(stream, "<u4", 16).tolist()
    if count != pixels.dtype.itemsize:
        raise ValueError("wrong number of segments")
    size = pixels.shape[0] * pixels.shape[1]
    segments = pairwise([*starts[:count], len(stream)])
    planes = [np.frombuffer(unpack(stream[start:end]), np.uint8, size) for start, end in segments]
    return np.stack(planes, axis=-1).view(pixels.dtype.newbyteorder(">"))
