"""Converts the masks, regions and maps that a script passes into what the pipeline takes."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.io.masks import load_labels
from bss_gui.io.nibabel_images import holds_images, image_file, is_image
from bss_gui.workflow.interop.arrays import check_axis_order
from bss_gui.workflow.loading import load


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
            check_axis_order(given, self._data, role, self._source)
        return given

    def signatures(self, given: Any) -> Any:
        """Replace each nibabel image by a region for each of its labels."""
        if is_image(given):
            return [label.voxels for label in load_labels(self.volume(given, "region"), self._data)]
        if isinstance(given, list | tuple):
            signatures = []
            for item in given:
                converted = self.signatures(item)
                signatures += converted if is_image(item) else [converted]
            return signatures
        is_region = isinstance(given, np.ndarray) and given.dtype == bool
        return self.volume(given, "region") if is_region else given
