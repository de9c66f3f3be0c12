"""Maps as an ImageJ hyperstack."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.io.geometry import as_volumes


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    volumes = as_volumes(maps, data)
    pages = volumes.reshape(-1, *volumes.shape[-3:]).swapaxes(0, 1)
    metadata: dict[str, Any] = {"axes": "ZCYX", "mode": "grayscale"}
    if names:
        metadata["Labels"] = list(names) * len(pages)
    if len(set(units)) == 1 and units[0].isascii() and units[0]:
        metadata |= {"cf": 0, "c0": 0, "c1": 1, "vunit": units[0]}
    resolution = None
    if data.spacing:
        unit, scale = ("um", 1000) if data.spacing[-1] < 0.01 else ("mm", 1)
        *depth, height, width = (size * scale for size in data.spacing)
        metadata |= {"unit": unit, "spacing": depth[0] if depth else 1}
        resolution = (1 / width, 1 / height)
    order = list(np.ndindex(pages.shape[:2]))
    with warnings.catch_warnings():
        # Past 4 GiB only the first page is listed, which is ImageJ's own way.
        warnings.filterwarnings("ignore", ".*truncating ImageJ file")
        tifffile.imwrite(
            path,
            (pages[index] for index in tracked(order, "Writing the maps")),
            shape=pages.shape,
            dtype=pages.dtype,
            imagej=True,
            photometric="minisblack",
            resolution=resolution,
            metadata=metadata,
        )
