"""Converts the masks, regions and maps that a script passes into what the pipeline takes."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.masks import load_labels
from bss_gui.io.nibabel_images import holds_images, image_file, is_image
from bss_gui.workflow.loading import load

# A mask of the subject or of a tissue correlates with the image by at least _MIN_CORRELATION. It
# must beat its transpose by _MIN_MARGIN, which is several times the sampling error.
_MIN_CORRELATION, _MIN_MARGIN, _SAMPLED_VOXELS = 0.5, 0.05, 4096


class GridArguments(ExitStack):
    """Converts the arguments of one call. Leaving the context deletes any temporary files.

    Args:
        data: The dataset whose grid the arguments belong to.
        source: What the caller passed as the data.
    """

    def __init__(self, data: Dataset, source: object) -> None:
        super().__init__()
        self._data, self._source = data, source

    def volume(self, given: Any, role: str) -> Any:
        """Replace a nibabel image by a file, and check the axis order of an array."""
        if is_image(given):
            return self.enter_context(image_file(given, role))
        if holds_images(given):  # Several images are a scan to measure a map from.
            return load(given)
        if isinstance(given, np.ndarray):
            _check_axis_order(given, self._data, role, self._source)
        return given

    def signatures(self, given: Any) -> Any:
        """Replace each nibabel image by a region for each of its labels."""
        if is_image(given):
            return [label.voxels for label in load_labels(self.volume(given, "region"), self._data)]
        if isinstance(given, list | tuple):
            signatures: list[Any] = []
            for item in given:
                converted = self.signatures(item)
                signatures += converted if is_image(item) else [converted]
            return signatures
        is_region = isinstance(given, np.ndarray) and given.dtype == bool
        return self.volume(given, "region") if is_region else given


def _check_axis_order(array: np.ndarray, data: Dataset, role: str, source: object) -> None:
    """Refuse a mask or map of a scan if it may be in nibabel's axis order.

    `source` is what the caller passed as the data, and `role` names the array in the message.
    """
    sides = tuple(size for size in data.grid if size != 1)
    if data.affine is None or len(sides) < 2 or array.squeeze().shape != sides[::-1]:
        return
    if sides == sides[::-1] and _has_dataset_order(array, data, source):
        return
    raise BssError(
        f"The {role} is shaped {array.shape}, and may have nibabel's axis order (x, y, z), whereas "
        f"one channel is (slices, rows, columns), {data.grid}. Pass it as an image: "
        "nibabel.Nifti1Image(array.astype('float32'), image.affine) if it has nibabel's order, or "
        "bss_gui.to_nibabel(bss_gui.load(scan), array) if it has the order of data.values."
    )


def _has_dataset_order(array: np.ndarray, data: Dataset, source: object) -> bool:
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
