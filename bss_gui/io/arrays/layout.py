"""Infers which axes of a plain array are channels, slices, rows and columns."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from bss_gui.core.formatting import size_text
from bss_gui.core.load_options import Alternative, Choice

# An axis that is this many times shorter than the others is not a side of the image.
CLEAR_RATIO = 4
_MIN_IMAGE_SIDE = 8  # No smaller image size is offered.
_THUMBNAIL_SIDE = 96  # In pixels.


def is_too_thin_for_image(shape: Sequence[int]) -> bool:
    """Whether a matrix must be a table of signals, even where a single image was expected.

    Overruling that expectation takes twice the ratio that `has_obvious_channel_axis` needs.
    """
    return len(shape) == 2 and max(shape) >= 2 * CLEAR_RATIO * min(shape)


def has_obvious_channel_axis(shape: Sequence[int]) -> bool:
    """Whether a matrix is so elongated that its shorter axis must be the channels."""
    return max(shape) >= CLEAR_RATIO * min(shape)


def guess_channel_axis(
    shape: Sequence[int], listed_counts: Collection[int], column_major: bool
) -> tuple[int, bool]:
    """Return the likeliest channel axis, and whether it is certain.

    `listed_counts` are the numbers of channels that the file's other variables suggest.
    `column_major` is true for MATLAB, where the channels usually come last.
    """
    last = len(shape) - 1
    shortest = min((last, 0) if column_major else (0, last), key=lambda axis: shape[axis])
    if len(shape) == 2:
        return shortest, has_obvious_channel_axis(shape)
    matching = [axis for axis, length in enumerate(shape) if length in listed_counts]
    if matching:
        return matching[-1 if column_major else 0], len(matching) == 1
    if len(shape) == 4:
        # Rows and columns are usually longer than the slice and channel axes.
        image_last = not column_major and min(shape[2:]) >= min(shape[:2])
        return 0 if image_last else last, False
    sides = sorted(shape)
    if shape[shortest] * CLEAR_RATIO <= sides[1] and shape[shortest] == sides[0]:
        return shortest, True
    if shape[0] != shape[2] and shape[1] in (shape[0], shape[2]):  # Images are often square.
        return 2 if shape[0] == shape[1] else 0, False
    return shortest, False


def axis_order(ndim: int, channel_axis: int | None, column_major: bool) -> list[int]:
    """The array's axes as (channels, slices, rows, columns). MATLAB puts slices last."""
    grid = [axis for axis in range(ndim) if axis != channel_axis]
    if column_major and len(grid) == 3:
        grid = [grid[2], *grid[:2]]
    return grid if channel_axis is None else [channel_axis, *grid]


def axis_choice(array: np.ndarray, selected_axis: int, column_major: bool) -> Choice:
    """The question for the import dialog, with a thumbnail for each possible channel axis."""
    alternatives = []
    for axis in range(array.ndim):
        view = array.transpose(axis_order(array.ndim, axis, column_major))
        label = f"Axis {axis}: {len(view)} channels of {size_text(view.shape[1:])}"
        alternatives.append(Alternative(axis, label, _thumbnail(view[len(view) // 2])))
    question = f"Which axis of this {size_text(array.shape)} array contains the channels?"
    return Choice("channel_axis", question, tuple(alternatives), selected_axis)


def as_images(rows: np.ndarray, size: Sequence[int], column_major: bool) -> np.ndarray:
    """A view of (channels, pixels) as (channels, *size), where `size` has two or three axes.

    MATLAB, which is `column_major`, lists the pixels column by column.
    """
    if not column_major:
        return rows.reshape(len(rows), *size)
    *slices, height, width = size
    return rows.reshape(len(rows), *slices, width, height).swapaxes(-1, -2)


def size_choice(rows: np.ndarray, selected_size: tuple[int, ...], column_major: bool) -> Choice:
    """The question of which image size, if any, an array of (channels, pixels) has."""
    count = rows.shape[1]
    heights = range(max(math.isqrt(count // CLEAR_RATIO), _MIN_IMAGE_SIDE), math.isqrt(count) + 1)
    pairs = [(height, count // height) for height in heights if count % height == 0]
    pairs = pairs[::-1][:3]  # Only the three sizes that are closest to a square are offered.
    sizes = dict.fromkeys([selected_size, *(size for pair in pairs for size in (pair, pair[::-1]))])
    middle_channel = rows[len(rows) // 2][None]
    alternatives = []
    for size in (size for size in sizes if len(size) > 1):
        thumbnail = _thumbnail(as_images(middle_channel, size, column_major))
        alternatives.append(Alternative(size, f"Images of {size_text(size)}", thumbnail))
    alternatives.append(Alternative((count,), f"Signals of {count:,} samples"))
    question = f"Each channel is a list of {count:,} values. Are they the pixels of an image?"
    return Choice("image_size", question, tuple(alternatives), selected_size)


def _thumbnail(image: np.ndarray) -> np.ndarray | None:
    while image.ndim > 2:
        image = image[len(image) // 2]
    step = math.ceil(max(image.shape) / _THUMBNAIL_SIDE)
    return image[::step, ::step].astype(np.float32) if image.ndim == 2 else None
