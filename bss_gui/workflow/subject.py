"""The data that a plan is run on, and the masks and other inputs that belong to it alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.masks import load_mask
from bss_gui.workflow.loading import PathName
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.signatures import GivenSignatures

GivenMask = ArrayLike | PathName | None


@dataclass(frozen=True, eq=False)
class Subject:
    """One dataset with its own inputs. Each takes the place of any that the plan has recorded.

    Attributes:
        data: The loaded dataset.
        mask: The samples to analyse, as a file or a boolean array.
        fit_mask: The samples to fit the separation on.
        fit_range: The part of a signal to fit on, as a start and an end on its sample axis.
        signatures: Known signatures, in any form that `separate` takes.
        regions: Regions to measure. They replace the plan's regions of the same names.
        measure_options: The keywords of `quantify`, such as a T1 map or an AIF.
        corrections: The motion, gains and so on that were estimated for this data earlier, with
            the plan's preparation settings.
        aligned: The data is aligned with the plan's original data, so the plan's masks apply to it.
        voxel_size: In millimetres on each axis of the grid, in place of the size in the file.
    """

    data: Dataset
    mask: GivenMask = None
    fit_mask: GivenMask = None
    fit_range: tuple[float, float] | None = None
    signatures: GivenSignatures | None = None
    regions: tuple[Region, ...] = ()
    measure_options: Mapping[str, Any] = field(default_factory=dict)
    corrections: Corrections | None = None
    aligned: bool = False
    voxel_size: tuple[float, ...] | None = None

    def read_mask(self) -> np.ndarray | None:
        return checked_mask(self.mask, self.data, "mask")

    def read_fit_mask(self) -> np.ndarray | None:
        """The samples that are in both the fit mask and the fit range, of those that were given."""
        mask = checked_mask(self.fit_mask, self.data, "fit mask")
        if self.fit_range is None:
            return mask
        inside = range_mask(self.data, *self.fit_range)
        return inside if mask is None else inside & mask


def checked_mask(mask: GivenMask, data: Dataset, role: str) -> np.ndarray | None:
    """Return the mask as a boolean array on the data's grid. `role` names it in messages."""
    if mask is None:
        return None
    if isinstance(mask, str | PathLike):
        path = Path(mask).expanduser()
        voxels = load_mask(path, data)
        refuse_as_channel(path, data)
        return voxels
    voxels = np.asarray(mask)
    if voxels.squeeze().shape != tuple(size for size in data.grid if size != 1):
        raise BssError(f"The {role} is shaped {voxels.shape}, but one channel is {data.grid}.")
    voxels = np.ascontiguousarray(voxels if voxels.dtype == bool else abs(voxels) > 0)
    if not voxels.any():
        raise BssError(f"The {role} is empty. Give one that covers something, or clear it.")
    return voxels if voxels.shape == data.grid else voxels.reshape(data.grid)


def refuse_as_channel(path: Path, data: Dataset) -> None:
    """Refuse a mask that was also loaded as a channel, because it lies in the data's folder."""
    if any(file.exists() and path.samefile(file) for file in data.origin.files):
        raise BssError(
            f"The mask {path.name} was also read as a channel of the data. Move it out of the "
            "data's folder, or put the word mask in its name."
        )


def range_mask(data: Dataset, start: float, end: float) -> np.ndarray:
    """The samples of a signal from `start` up to `end`, in the units of its sample axis."""
    if not data.is_signal:
        raise BssError("A time range is for signals. For images, give a mask to fit on.")
    axis, inside = data.sample_axis, np.zeros(data.grid, bool)
    if axis.values is not None:
        # Listed positions, such as wavenumbers, may decrease, so the ends may be in either order.
        low, high = np.sort([start, end])
        inside = (low <= axis.values) & (axis.values <= high)
    elif not (math.isnan(start) or math.isnan(end)):
        ends = np.round([axis.sample_at(start), axis.sample_at(end)])
        inside[slice(*np.clip(ends, 0, data.n_samples).astype(int))] = True
    if not inside.any():
        first, last = axis.at([0, data.n_samples - (axis.values is not None)])
        unit = "samples" if axis.is_numbering else axis.unit or axis.name
        raise BssError(
            f"There are no samples from {start:g} to {end:g} {unit}. The recording runs from "
            f"{first:g} to {last:g} {unit}."
        )
    return inside
