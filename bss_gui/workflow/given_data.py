"""The arrays that a script passes in place of a loaded data set."""

from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.arrays.layout import CLEAR_RATIO

_LEAST_IMAGE_SIDE = 32


def as_dataset(data: Any) -> Dataset:
    """Masked values are missing ones. An array that clearly has its channels last is refused."""
    if isinstance(data, Dataset):
        return _consistent(data)
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.float32("nan"), data.data)
    try:
        values = np.asarray(data)
    except ValueError:
        raise BssError("The channels differ in size. Give arrays of one shape.") from None
    if _has_channels_last(values.shape):
        raise BssError(
            f"The channels must come first, and an array of {values.shape} seems to have them "
            "last. Pass np.moveaxis(array, -1, 0), or bss_gui.Dataset(array) if it is right."
        )
    return Dataset(values)


def _has_channels_last(shape: tuple[int, ...]) -> bool:
    if len(shape) < 3:
        return len(shape) == 2 and shape[0] >= CLEAR_RATIO * shape[1] > 0
    side, rest = min(shape[:2]), max(shape[2:])
    image_first = shape[0] == shape[1] or side >= CLEAR_RATIO * rest
    return image_first and side >= _LEAST_IMAGE_SIDE and side > rest


def _consistent(data: Dataset) -> Dataset:
    """A script may have built it by hand."""
    counts = {len(data.channel_names), len(data.axis.values) if data.axis else data.n_channels}
    if counts != {data.n_channels}:
        raise BssError(f"Give one name and one axis value for each of {data.n_channels} channels.")
    if data.affine is not None and len(data.grid) != 3:
        raise BssError("Data with an affine must be shaped (channels, slices, rows, columns).")
    return data
