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
from bss_gui.io.nibabel_images import holds_images

_MIN_IMAGE_SIDE = 16  # A shorter axis is far more likely to hold channels or slices than rows.
_MIN_SIDE_TO_CHANNELS = 1.5  # Image sides rarely differ by more than this factor.
# A mask of the subject or of a tissue follows the image at least this closely. The margin over its
# transpose is several times the sampling error.
_MIN_CORRELATION, _MIN_MARGIN, _SAMPLED_VOXELS = 0.5, 0.05, 4096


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
    return last[0] == last[1] or is_small or (is_oblong(first) and not is_oblong(last))


def check_axis_order(array: np.ndarray, data: Dataset, role: str, source: object) -> None:
    """Refuse a mask or map of a scan if it may be in nibabel's axis order.

    `source` is what the caller passed as the data, and `role` names the array in the message.
    """
    sides = tuple(size for size in data.grid if size != 1)
    if data.affine is None or len(sides) < 2 or array.squeeze().shape != sides[::-1]:
        return
    if sides == sides[::-1] and _has_our_order(array, data, source):
        return
    raise BssError(
        f"The {role} is shaped {array.shape}, and may have nibabel's axis order (x, y, z), whereas "
        f"one channel is (slices, rows, columns), {data.grid}. Pass it as an image: "
        "nibabel.Nifti1Image(array.astype('float32'), image.affine) if it has nibabel's order, or "
        "bss_gui.to_nibabel(bss_gui.load(scan), array) if it has the order of data.values."
    )


def _has_our_order(array: np.ndarray, data: Dataset, source: object) -> bool:
    """Decide for a square slice or a cubic volume, where both orders have the same sides."""
    squeezed = array.squeeze()
    if np.array_equal(squeezed, squeezed.T, equal_nan=array.dtype.kind == "f"):
        return True
    if array.ndim >= 3 and data.grid != data.grid[::-1]:
        return array.shape[-3:] == data.grid  # The position of the single slice shows the order.
    # Arrays from `get_fdata`, and most that are computed from them, are column-major.
    if holds_images(source) or abs(squeezed.strides[0]) < abs(squeezed.strides[-1]):
        return False
    as_given, transposed = (_correlation_with_image(view, data) for view in (squeezed, squeezed.T))
    if max(as_given, transposed) > _MIN_CORRELATION and abs(as_given - transposed) > _MIN_MARGIN:
        return as_given > transposed
    # Without other evidence, only a caller who has a `Dataset` can be assumed to follow its layout.
    return isinstance(source, Dataset) and array.shape == data.grid


def _correlation_with_image(array: np.ndarray, data: Dataset) -> float:
    """The largest absolute correlation of an array on the grid with any channel."""
    indices = np.random.default_rng(0).integers(data.n_samples, size=_SAMPLED_VOXELS)
    values = array.flat[indices].astype(float)
    rows = np.nan_to_num(np.vstack([values, data.samples(indices)]), posinf=0, neginf=0)
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)
    return float(np.abs(rows[1:] @ rows[0]).max())
