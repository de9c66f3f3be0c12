"""Finding, removing and restoring the zero padding that converters and masks put around images."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset

Border = tuple[tuple[int, ...], ...]
"""For each grid axis, the number of blank layers at its start and end. () means no border."""


def blank_border(data: Dataset) -> Border:
    """Count the outer layers that are zero in every channel."""
    border = []
    for axis in range(1, data.stored.ndim):
        layers = np.moveaxis(data.stored, axis, 0)
        ends = layers, layers[::-1]
        border.append(tuple(next((i for i, x in enumerate(end) if x.any()), 0) for end in ends))
    return tuple(border) if np.any(border) else ()


def box_within(border: Border, grid: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(
        slice(leading, size - trailing)
        for (leading, trailing), size in zip(border, grid, strict=True)
    )


def without_border(data: Dataset, border: Border) -> Dataset:
    if not border:
        return data
    box = box_within(border, data.grid)
    # Calibration factors that are given for each slice are cropped along with the slices.
    slopes, intercepts = (
        factors if factors is None or factors.shape[1] == 1 else factors[:, box[0]]
        for factors in (data.slopes, data.intercepts)
    )
    return replace(data, stored=data.stored[:, *box], slopes=slopes, intercepts=intercepts)


def with_border(inner: Dataset, border: Border, whole: Dataset) -> Dataset:
    """A copy of `whole` in which `inner` replaces everything inside the border."""
    if not border:
        return inner
    values = np.array(whole.read(dtype=inner.stored.dtype))
    values[:, *box_within(border, whole.grid)] = inner.values
    return replace(whole, stored=values, slopes=None, intercepts=None)
