"""Reads FreeSurfer's MGH and MGZ images, and MINC 1 and 2."""

import math
from pathlib import Path

import nibabel as nib
import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io import geometry, streams


def read(path: Path, options: LoadOptions) -> Dataset:
    image = nib.load(path, mmap=False)
    if not isinstance(image, nib.MGHImage | nib.Minc1Image):
        raise ValueError("it has no MGH or MINC header")
    is_mgh = isinstance(image, nib.MGHImage)
    sizes = [int(size) for size in (image.shape[::-1] if is_mgh else image.shape)]
    shape = (math.prod(sizes[:-3]), *sizes[-3:])
    limits.check_channels(shape, image.get_data_dtype().itemsize, path.name)
    if isinstance(image, nib.MGHImage):
        acquisition = Acquisition((_parameters(image),) * shape[0])
        offset, affine = image.header.get_data_offset(), geometry.reversed_axes(image.affine)
        stored = streams.read_volumes(path, shape, image.get_data_dtype(), offset)
    else:
        acquisition = _minc_frames(image, shape[0])
        # Each MINC slice has a scale of its own, so the values cannot stay in their stored type.
        stored, affine = streams.allocate(shape, np.float32, path.name), image.affine
        for index in tracked(range(len(stored)), f"Reading {path.name}"):
            stored[index] = image.dataobj[index] if len(sizes) > 3 else image.dataobj
    origin = Origin(files=(path,), format="MGH" if is_mgh else "MINC")
    return Dataset(stored, affine=affine, acquisition=acquisition, origin=origin)


def _minc_frames(image: nib.Minc1Image, count: int) -> Acquisition:
    """The frame times. A time step of 1 is ignored, since it is nibabel's default for none."""
    *step, depth, height, width = np.abs(image.header.get_zooms()).tolist()
    if not np.allclose([depth, height, width], np.linalg.norm(image.affine[:3, :3], axis=0), 0.01):
        raise ValueError("its last three axes are not the spatial ones")
    has_time_step = step and step[0] != 1
    return Acquisition.from_columns(
        time=[i * step[0] for i in range(count)] if has_time_step else None
    )


def _parameters(image: nib.MGHImage) -> ScanParameters:
    """The scan parameters from the MGH footer, which has one value of each for all the volumes."""
    tr, te, ti, flip = (float(image.header[key]) for key in ("tr", "te", "ti", "flip_angle"))
    values = {
        "repetition_time": tr,
        "echo_time": te,
        "inversion_time": ti,
        "flip_angle": math.degrees(flip),
    }
    return ScanParameters(**{key: round(value, 3) for key, value in values.items() if value > 0})  # type: ignore[arg-type]
