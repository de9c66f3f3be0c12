"""Low-level access to the tagged data elements of version 5 MAT files, where scipy falls short."""

import io
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from scipy.io.matlab import matfile_version

from bss_gui.io.streams import ProgressFile, blocks_of

# These codes for data types and array classes are those of MathWorks' "MAT-File Format".
_INT8, _INT32, _UINT32, _MATRIX, _COMPRESSED = 1, 5, 6, 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}  # All the types of numbers and text.
_CHAR, _SPARSE, _NUMERIC_CLASSES, _COMPLEX_FLAG = 4, 5, range(6, 16), 0x800
_CLASS_AND_TYPE = {"float32": (7, 7), "uint8": (9, 2)}
_CLASSES = {1: "cell", 2: "struct", 5: "sparse", 6: "double", 7: "single"} | dict(
    enumerate((f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")), 8)
)
_PEEK_BYTES = 1 << 14  # This is enough for the flags, the dimensions and the name of an array.


def checked_version(path: Path) -> str:
    """Return "4", "5" or "7.3", after validating the tags, since scipy crashes on bad ones."""
    with ProgressFile(path) as file:
        version = ("4", "5", "7.3")[matfile_version(file)[0]]
        for data_type, end, byte_order in _top_elements(file) if version == "5" else ():
            check = _check_compressed if data_type == _COMPRESSED else _check_matrix
            check(file, end, byte_order)
    return version


def list_variables(file: IO[bytes]) -> Iterator[tuple[str, tuple[int, ...], str]]:
    """Yield each array's name, shape and class. scipy's `whosmat` fails on strings and tables."""
    for data_type, end, byte_order in _top_elements(file):
        head = file.read(min(end - file.tell(), _PEEK_BYTES))
        if data_type == _COMPRESSED:
            head = zlib.decompressobj().decompress(head, _PEEK_BYTES)[8:]
        # An array starts with a 16-byte element of flags, whose lowest byte is the array's class.
        (flags,) = struct.unpack_from(f"{byte_order}I", head, 8)
        if array_class := _CLASSES.get(flags & 0xFF):
            sizes, rest = _element(head[16:], byte_order)
            # MATLAB's internal subsystem data has no name.
            if name := _element(rest, byte_order)[0].decode("latin-1"):
                yield name, tuple(np.frombuffer(sizes, f"{byte_order}i4").tolist()), array_class


def _top_elements(file: IO[bytes]) -> Iterator[tuple[int, int, str]]:
    """Move to the content of each element in turn, and yield its type, end and byte order."""
    # The 128-byte header ends with "MI" as a 16-bit number, so little-endian files have "IM".
    byte_order = "<" if file.read(128).endswith(b"IM") else ">"
    while tag := file.read(8):
        data_type, size = struct.unpack(f"{byte_order}II", tag)
        end = file.tell() + size
        yield data_type, end, byte_order
        file.seek(end)


def append_matrix(file: IO[bytes], name: str, array: np.ndarray) -> None:
    """Append an array in blocks. `savemat` would copy it whole, and freeze the window meanwhile."""

    def element(data_type: int, content: bytes) -> bytes:
        return struct.pack("=II", data_type, len(content)) + content + bytes(-len(content) % 8)

    array_class, value_type = _CLASS_AND_TYPE[array.dtype.name]
    head = (
        element(_UINT32, struct.pack("=II", array_class, 0))
        + element(_INT32, np.array(array.shape, np.int32).tobytes())
        + element(_INT8, name.encode())
        + struct.pack("=II", value_type, array.nbytes)
    )
    padding = bytes(-array.nbytes % 8)
    file.write(struct.pack("=II", _MATRIX, len(head) + array.nbytes + len(padding)) + head)
    for block in blocks_of(array.T, "Writing the sources"):
        file.write(block.data)
    file.write(padding)


def _element(content: bytes, byte_order: str) -> tuple[bytes, bytes]:
    """The first element's value, and what follows it."""
    data_type, size = struct.unpack_from(f"{byte_order}II", content)
    if data_type >> 16:  # In the small element format, the value is inside the tag.
        return content[4 : 4 + (data_type >> 16)], content[8:]
    return content[8 : 8 + size], content[8 + size + -size % 8 :]


def _check_compressed(file: IO[bytes], end: int, byte_order: str) -> None:
    """Validate a compressed element.

    A real numeric array has all its tags at the start, so only that is checked. Anything else is
    decompressed in full to verify its checksum.
    """
    decompressor = zlib.decompressobj()
    head = io.BytesIO(decompressor.decompress(file.read(min(_PEEK_BYTES, end - file.tell()))))
    _, size, _, _, flags = struct.unpack(f"{byte_order}5I", head.read(20))
    if flags & 0xFF in _NUMERIC_CLASSES and not flags & _COMPLEX_FLAG:
        head.seek(8)
        _check_matrix(head, 8 + size, byte_order)
        return
    while file.tell() < end and (piece := file.read(min(_PEEK_BYTES, end - file.tell()))):
        decompressor.decompress(piece)
    if file.tell() < end:
        raise EOFError("the file ends early")


def _check_matrix(file: IO[bytes], end: int, byte_order: str) -> None:
    """Validate the tags of the matrix element that ends at `end`, and of any nested in it."""
    if file.tell() == end:  # An empty cell.
        return
    start = file.tell()
    _, _, flags, _, _, _, rows, columns = struct.unpack(f"{byte_order}8I", file.read(32))
    array_class, data_types = flags & 0xFF, []
    # For cells, structs, objects and text, which are the classes up to _CHAR, scipy would allocate
    # memory for all the elements before noticing that they are missing.
    if array_class <= _CHAR and rows * columns > end - start:
        raise ValueError("an array has a broken size")
    file.seek(start + 16)
    while file.tell() < end:
        data_type, size = struct.unpack(f"{byte_order}II", file.read(8))
        if data_type >> 16:  # In the small element format, the value is inside the tag.
            data_type, size = data_type & 0xFFFF, 0
        next_offset = file.tell() + size + -size % 8
        if data_type == _MATRIX:
            _check_matrix(file, next_offset, byte_order)
        data_types.append(data_type)
        file.seek(next_offset)
    # These arrays have three elements: dimensions, name and values. A sparse one adds two of
    # indices, and a complex one adds its imaginary part.
    if array_class in (_CHAR, _SPARSE, *_NUMERIC_CLASSES):
        expected = 3 + 2 * (array_class == _SPARSE) + bool(flags & _COMPLEX_FLAG)
        if len(data_types) != expected or not _VALUE_TYPES.issuperset(data_types):
            raise ValueError("an array has a broken tag")
