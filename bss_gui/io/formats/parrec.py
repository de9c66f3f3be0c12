"""Philips PAR/REC."""

import warnings
from pathlib import Path

import numpy as np
from nibabel import parrec

from bss_gui.core import limits
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import Progress, part
from bss_gui.io import geometry, streams
from bss_gui.io.arrays.components import one_component
from bss_gui.io.formats.registry import beside

_COMPONENT_CODES = {0: "magnitude", 1: "real", 2: "imaginary", 3: "phase"}
# The first column whose values differ between volumes gives the axis: (column, kind, to our unit).
_COLUMNS = (
    ("diffusion_b_factor", "b_value", 1),
    ("echo_time", "echo_time", 1),
    ("Inversion delay", "inversion_time", 1),
    ("image_flip_angle", "flip_angle", 1),
    ("dyn_scan_begin_time", "time", 1),
    ("trigger_time", "time", 1e-3),
)


def read(path: Path, options: LoadOptions, progress: Progress) -> Dataset:
    body = beside(path, ".rec")
    if body is None:
        raise BssError(f"{path.name} is only a header. Put its .REC file in the same folder.")
    with path.open(encoding="latin-1") as text, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About fields that are not used here.
        header = parrec.PARRECHeader.from_fileobj(text, strict_sort=True)
    width, height, depth, *_ = header.get_data_shape()
    positions = header.get_sorted_slice_indices().reshape(-1, depth)
    # Maps that the scanner derived have other codes, and are not channels.
    parts = [
        _COMPONENT_CODES.get(code) for code in header.image_defs["image_type_mr"][positions[:, 0]]
    ]
    wanted, choices = one_component(parts, options)
    positions = positions[[found == wanted for found in parts]]
    shape, dtype = (*positions.shape, height, width), header.get_data_dtype()
    slice_bytes = int(height) * int(width) * dtype.itemsize
    limits.check_channels(shape, dtype.itemsize, path.name)
    streams.check_length(body, len(header.image_defs) * slice_bytes)
    stored = streams.allocate(shape, dtype, path.name)
    with body.open("rb") as file:
        for done, index in enumerate(np.ndindex(positions.shape)):
            file.seek(int(positions[index]) * slice_bytes)
            share = done / positions.size
            streams.fill(stored[index], file, dtype, body.name, part(progress, share, share))
    rows = header.image_defs[positions]
    notes: tuple[str, ...] = (
        "Values are Philips floating-point values, which compare between scans.",
    )
    if None in parts and wanted:
        notes += (f"{parts.count(None)} maps that the scanner derived were left out.",)
    return Dataset(
        stored,
        slopes=1 / rows["scale slope"],
        intercepts=rows["rescale intercept"] / (rows["rescale slope"] * rows["scale slope"]),
        affine=geometry.reversed_axes(header.get_affine()),
        axis=_axis(rows[:, 0]),
        name="Philips scan",
        origin=Origin(files=(path, body), format="PAR/REC", notes=notes, choices=choices),
    )


def _axis(volumes: np.ndarray) -> ChannelAxis | None:
    for column, kind, factor in _COLUMNS:
        if column in (volumes.dtype.names or ()) and np.ptp(volumes[column]) > 0:
            return ChannelAxis(kind, tuple((volumes[column] * factor).tolist()))
    return None
