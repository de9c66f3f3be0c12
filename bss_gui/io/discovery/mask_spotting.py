"""Telling the masks that lie among a set's files from its channels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.formats.registry import unnumbered
from bss_gui.io.streams import pieces

# Microscopes name fields of view "ROI", and spin labelling has "label" images.
_DOUBTFUL_WORDS = {"roi", "rois", "label", "labels", "seg", "segmentation", "dseg", "aseg"}
_FEW_LEVELS = 8
_MOST_LOOKS = 10
_SAMPLE_ROWS = 2000


def named_masks(files: Sequence[Path]) -> set[Path]:
    """The files whose names say that they are masks, unless there is nothing else."""
    kinds = {unnumbered(file): file for file in files}
    if len(kinds) < 2:
        return set()
    masks = {kind for kind, file in kinds.items() if _is_named_mask(file)}
    return {file for file in files if unnumbered(file) in masks and len(masks) < len(kinds)}


def small_binary_images(files: Sequence[Path], most_bytes: float) -> list[Path]:
    """The masks with any name, among the few files that are small enough to be worth a look."""
    small = [file for file in files if file.stat().st_size <= most_bytes][:_MOST_LOOKS]
    return [file for file in small if (data := _peek(file)) and is_binary(data)]


def is_binary(data: Dataset) -> bool:
    """Whether it is one image of zeros and of ones or white."""
    if data.is_signal or data.n_channels > 1:
        return False
    level, has_zero = 0, False
    for _, index in pieces(data.stored.shape, 64):
        block = data.stored[index]
        level = level or block.max().item()
        if not ((block == 0) | (block == level)).all():
            return False
        has_zero = has_zero or not block.all()
    return has_zero and level in (1, 255, 65535)


def _is_named_mask(path: Path) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", path.name)}
    if any(word.endswith(("mask", "masks")) for word in words):
        return True
    data = _peek(path) if words & _DOUBTFUL_WORDS else None
    return data is not None and _holds_labels(data.stored)


def _peek(path: Path) -> Dataset | None:
    try:
        return read_file(path, LoadOptions(), as_channel=True)
    except BssError:
        return None  # If it is needed, reading it as a channel will say what is wrong.


def _holds_labels(values: np.ndarray) -> bool:
    """Labels are few, or are mostly the same as their neighbours."""
    rows = values.reshape(-1, values.shape[-1])
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1, :_SAMPLE_ROWS]
    inside = rows[:, 1:] != 0
    repeated = inside & (rows[:, 1:] == rows[:, :-1])
    return len(np.unique(rows)) <= _FEW_LEVELS or bool(repeated.sum() > 0.7 * inside.sum())
