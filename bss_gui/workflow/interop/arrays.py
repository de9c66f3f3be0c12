"""Interprets the arrays that scripts pass, and refuses those whose axis order is ambiguous.

Our arrays are (channels, slices, rows, columns). nibabel's are the reverse, (x, y, z, channels),
and an array does not say which it is.
"""

from numbers import Integral
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.arrays.layout import is_oblong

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
            raise BssError(
                f"It is not clear which axis of an array of {values.shape} holds the channels. Add "
                "channel_axis=-1 if they come last, or channel_axis=0 if they come first."
                + " If it is from get_fdata(), pass the nibabel image instead."
                * (values.ndim > 2)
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
    return last[0] == last[1] or is_small or (is_oblong(first) and not is_oblong(last))


def check_axis_order(array: np.ndarray, data: Dataset, role: str, *, beside_image: bool) -> None:
    """Refuse a mask or map of a scan if it may be in nibabel's axis order.

    On a square slice or a cubic volume both orders have the same shape. The array is then suspect
    if the data was given as a nibabel image, as `beside_image` says, or if it is stored in
    column-major order, as arrays from `get_fdata` and those computed from them are.
    """
    squeezed, sides = array.squeeze(), tuple(size for size in data.grid if size != 1)
    if data.affine is None or len(sides) < 2 or squeezed.shape != sides[::-1]:
        return
    if squeezed.shape == sides:
        if np.array_equal(squeezed, squeezed.T, equal_nan=array.dtype.kind == "f"):
            return
        if array.ndim >= 3 and data.grid != data.grid[::-1]:
            # The position of the single slice's axis shows the order.
            if array.shape[-3:] == data.grid:
                return
        elif not beside_image and abs(squeezed.strides[0]) >= abs(squeezed.strides[-1]):
            return
    raise BssError(
        f"The {role} is shaped {array.shape}, and may have nibabel's axis order (x, y, z), whereas "
        f"one channel is (slices, rows, columns), {data.grid}. Pass it as an image: "
        "nibabel.Nifti1Image(array.astype('float32'), image.affine) if it has nibabel's order, or "
        "bss_gui.to_nibabel(bss_gui.load(scan), array) if it has the order of data.values."
    )
