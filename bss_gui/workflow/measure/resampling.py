"""Carrying a map to the voxels of another scan, by their positions in the scanner."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.io.geometry import as_volumes

LEAST_COVER = 1 / 3  # Of a voxel's interpolation weight must fall on voxels that have a value.


def resampled(values: np.ndarray, source: Dataset, target: Dataset) -> np.ndarray:
    """Linear, among the values above 0, so that blanks and air do not bleed in. NaN elsewhere."""
    from scipy import ndimage

    assert source.affine is not None and target.affine is not None
    volume = as_volumes(values, source)
    known = np.isfinite(volume) & (volume > 0)
    total, cover = (
        ndimage.affine_transform(
            each.astype(np.float32),
            np.linalg.solve(source.affine, target.affine),
            output_shape=(1, *target.grid)[-3:],
            order=1,
            mode="grid-constant",
        )
        for each in (np.where(known, volume, 0), known)
    )
    return (total / np.where(cover >= LEAST_COVER, cover, np.nan)).reshape(target.grid)
