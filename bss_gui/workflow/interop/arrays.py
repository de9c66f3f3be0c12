"""Interprets the arrays that scripts pass, and refuses those whose axis order is ambiguous.

Our arrays are (channels, slices, rows, columns). nibabel's are the reverse, (x, y, z, channels),
and an array does not say which it is.
"""

from numbers import Integral
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.arrays.layout import has_obvious_channel_axis

_MIN_IMAGE_SIDE = 16  # A shorter axis is far more likely to hold channels or slices than rows.
_MIN_SIDE_TO_CHANNELS = 1.5  # Image sides rarely differ by more than this factor.


def array_dataset(array: Any, channel_axis: int | None) -> Dataset:
    """Wrap an array, with NaN for masked values. The other axes keep their order."""
    if np.ma.is_masked(array):
        array = np.where(array.mask, np.float32("nan"), array.data)
    try:
        values = np.asarray(array)
    except ValueError:
        raise BssError("The channels differ in size. Give arrays of one shape.") from None
    if channel_axis is None:
        if values.ndim in (2, 3, 4) and values.size and not _has_channels_first(values.shape):
            advice = " If it is from get_fdata(), pass the nibabel image instead."
            raise BssError(
                f"It is not clear which axis of an array of {values.shape} holds the channels. Add "
                "channel_axis=-1 if they come last, or channel_axis=0 if they come first."
                + (advice if values.ndim > 2 else "")
            )
        return Dataset(values)
    if not (isinstance(channel_axis, Integral) and -values.ndim <= channel_axis < values.ndim):
        raise BssError(f"An array of {values.shape} has no axis {channel_axis!r} for the channels.")
    return Dataset(np.moveaxis(values, channel_axis, 0))


def _has_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether the last two axes are clearly more like the sides of an image than the first two."""
    if len(shape) == 2:
        return shape[0] <= shape[1]
    first, last = shape[:2], shape[-2:]
    if _MIN_SIDE_TO_CHANNELS * shape[0] <= min(last):
        return True
    if first[0] == first[1]:  # Images are often square.
        return last[0] == last[1] > first[0] or max(shape) < _MIN_IMAGE_SIDE / 2
    is_small = min(first) < _MIN_IMAGE_SIDE and min(first) <= max(last)
    return (
        last[0] == last[1]
        or is_small
        or (has_obvious_channel_axis(first) and not has_obvious_channel_axis(last))
    )
