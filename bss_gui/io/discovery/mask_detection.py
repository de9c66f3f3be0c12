"""Recognising masks and label images among the files of a folder, so that they are not channels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.formats.registry import name_pattern
from bss_gui.io.streams import pieces

# These words mark a mask only if the values look like labels too, because microscopes call fields
# of view "ROI", and arterial spin labelling has "label" images.
_AMBIGUOUS_WORDS = {"roi", "rois", "label", "labels", "seg", "segmentation", "dseg", "aseg"}
_MAX_LABELS = 8  # An image with no more distinct values is a label image, however fragmented.
_MIN_EQUAL_NEIGHBOURS = 0.7  # In a scan, noise keeps most neighbouring voxels from being equal.
_MAX_FILES_INSPECTED = 10  # Each has to be read, and a folder rarely contains more masks.
_MAX_UNNAMED_LABELS = 32  # Even a coarsely quantised scan has more grey levels than this.
_SAMPLE_ROWS, _SAMPLED_VOXELS = 2000, 50_000  # Large images are subsampled, for speed.


def named_masks(files: Sequence[Path]) -> set[Path]:
    """The files whose names mark them as masks. None are returned if all files are so named."""
    families = {name_pattern(file): file for file in files}
    if len(families) < 2:
        return set()
    masks = {family for family, file in families.items() if _is_named_mask(file)}
    return {file for file in files if name_pattern(file) in masks and len(masks) < len(families)}


def small_binary_images(files: Sequence[Path], max_bytes: float) -> list[Path]:
    """The binary images among the first few files of at most `max_bytes`, whatever their names."""
    small = [file for file in files if file.stat().st_size <= max_bytes][:_MAX_FILES_INSPECTED]
    return [file for file in small if (data := _try_reading(file)) and is_binary(data)]


def is_binary(data: Dataset) -> bool:
    """Whether the data is a single image whose values are zero and one of 1, 255 or 65535."""
    if data.is_signal or data.n_channels > 1:
        return False
    foreground_value, has_zero = 0, False
    # Overstating the item size gives small blocks, so that an ordinary scan is rejected at once.
    for _, index in pieces(data.stored.shape, item_bytes=64):
        block = data.stored[index]
        foreground_value = foreground_value or block.max().item()
        if not ((block == 0) | (block == foreground_value)).all():
            return False
        has_zero = has_zero or not block.all()
    return has_zero and foreground_value in (1, 255, 65535)


def is_label_image(data: Dataset) -> bool:
    """Whether the data is a label image, judged strictly because its name gives no clue."""
    # An odd step is never zero, and avoids sampling the same columns of an even-width image.
    step = (data.n_samples // _SAMPLED_VOXELS) | 1
    return len(np.unique(data.samples(slice(None, None, step)))) <= _MAX_UNNAMED_LABELS


def _is_named_mask(path: Path) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", path.name)}
    if any(word.endswith(("mask", "masks", "probseg")) for word in words):
        return True
    data = _try_reading(path) if words & _AMBIGUOUS_WORDS else None
    return data is not None and _is_piecewise_constant(data.stored)


def _try_reading(path: Path) -> Dataset | None:
    try:
        return read_file(path, LoadOptions(), as_channel=True)
    except BssError:
        return None  # If the file is needed, the error is reported when it is read as a channel.


def _is_piecewise_constant(values: np.ndarray) -> bool:
    """Whether there are few distinct values, or most non-zero voxels equal their neighbours."""
    rows = values.reshape(-1, values.shape[-1])
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1, :_SAMPLE_ROWS]
    is_foreground = rows[:, 1:] != 0
    equals_neighbour = is_foreground & (rows[:, 1:] == rows[:, :-1])
    return len(np.unique(rows)) <= _MAX_LABELS or bool(
        equals_neighbour.sum() > _MIN_EQUAL_NEIGHBOURS * is_foreground.sum()
    )
