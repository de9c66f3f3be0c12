"""Converting arrays to bytes or JSON for recipes and projects. Masks take one bit per voxel."""

import math
import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from bss_gui.core import limits

MAX_LISTED_VALUES = 20_000  # This keeps signatures and models legible in a recipe.


def layout_of(array: np.ndarray) -> dict[str, Any]:
    """The type, shape and memory order that are needed to rebuild an array from its bytes."""
    # The memory order is kept because it affects how sums round, and results must repeat exactly.
    order = "F" if array.flags.f_contiguous and not array.flags.c_contiguous else "C"
    return {"type": array.dtype.str, "shape": list(array.shape), "order": order}


def packed(array: np.ndarray) -> np.ndarray:
    """The bytes of an array, without a copy where that is possible."""
    flat = array.ravel(layout_of(array)["order"])
    return np.packbits(flat) if array.dtype == bool else flat.view(np.uint8)


def packed_size(layout: dict[str, Any]) -> int:
    """The number of bytes of an array with this layout. Impossible layouts are refused."""
    kind, shape = np.dtype(str(layout["type"])), layout["shape"]
    if kind.kind not in "buif" or not all(type(size) is int and size >= 0 for size in shape):
        raise ValueError("an array has an impossible type or shape")
    limits.check_size(shape, kind.itemsize, "An array")
    count = math.prod(shape)
    return (count + 7) // 8 if kind.kind == "b" else count * kind.itemsize


def unpacked(layout: dict[str, Any], content: np.ndarray) -> np.ndarray:
    if content.size != packed_size(layout):
        raise ValueError("an array has the wrong length")
    kind, shape = np.dtype(layout["type"]), layout["shape"]
    flat = np.unpackbits(content, count=math.prod(shape)) if kind.kind == "b" else content
    return flat.view(kind).reshape(shape, order=layout["order"])


def to_inline(array: np.ndarray) -> dict[str, Any]:
    """A JSON record with the array in it: small arrays as numbers, others as compressed bytes."""
    if array.dtype != bool and 0 < array.size <= MAX_LISTED_VALUES and np.isfinite(array).all():
        return layout_of(array) | {"values": array.tolist()}
    return layout_of(array) | {"zlib": b64encode(zlib.compress(packed(array).data)).decode()}


def from_inline(record: dict[str, Any]) -> np.ndarray:
    """Rebuild an array from the record that `to_inline` made."""
    size = packed_size(record)
    if "values" not in record:
        limits.check_count(math.prod(record["shape"]), limits.MAX_SAMPLES, "values in an array")
        content = zlib.decompressobj().decompress(b64decode(record["zlib"]), size + 1)
        return unpacked(record, np.frombuffer(content, np.uint8).copy())
    array = np.array(record["values"], record["type"], order=record["order"])
    if list(array.shape) != record["shape"] or not np.isfinite(array).all():
        raise ValueError("an array has missing or impossible values")
    return array
