"""Reads Philips PAR/REC scans."""

import warnings
from pathlib import Path

import numpy as np
from nibabel import parrec

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io import geometry, streams
from bss_gui.io.channels import roles
from bss_gui.io.channels.timing import elapsed_times
from bss_gui.io.formats.registry import beside

_COMPONENT_CODES = {0: "magnitude", 1: "real", 2: "imaginary", 3: "phase"}
# The codes of the "label type" column. Scans without arterial spin labelling have 1 throughout.
_ASL_ROLES = {1: "control", 2: "label"}
# The column of the PAR table for each field of `ScanParameters`.
_COLUMNS = {
    "b_value": "diffusion_b_factor",
    "echo_time": "echo_time",
    "inversion_time": "Inversion delay",
    "flip_angle": "image_flip_angle",
}


def read(path: Path, options: LoadOptions) -> Dataset:
    data_file = beside(path, ".rec")
    if data_file is None:
        raise BssError(f"{path.name} is only a header. Put its .REC file in the same folder.")
    with path.open(encoding="latin-1") as text, warnings.catch_warnings(action="ignore"):
        # A fitted map or a stopped scan has fewer images than were planned. Real truncation is
        # detected below, by comparing the header with the size of the REC file.
        header = parrec.PARRECHeader.from_fileobj(text, permit_truncated=True, strict_sort=True)
    width, height, depth, *_ = header.get_data_shape()
    # The index in the REC file of each image, as (volumes, slices).
    image_indices = header.get_sorted_slice_indices().reshape(-1, depth)
    if image_indices.size < len(header.image_defs):
        raise BssError(f"A volume of {path.name} lacks slices. Export the scan again.")
    repetition_times = header.general_info["repetition_time"]
    slices = [
        _acquisition(header.image_defs[indices], repetition_times) for indices in image_indices.T
    ]
    by_channel = zip(*(slice_acquisition.channels for slice_acquisition in slices), strict=True)
    acquisition = Acquisition(tuple(channel[0].with_slices(channel) for channel in by_channel))
    selection = roles.select([channel.role for channel in acquisition.channels], options)
    image_indices = image_indices[selection.kept]
    shape, dtype = (*image_indices.shape, height, width), header.get_data_dtype()
    slice_bytes = int(height) * int(width) * dtype.itemsize
    limits.check_channels(shape, dtype.itemsize, path.name)
    streams.check_length(data_file, len(header.image_defs) * slice_bytes)
    if data_file.stat().st_size >= (len(header.image_defs) + 1) * slice_bytes:
        raise BssError(
            f"{path.name} lists fewer images than {data_file.name} contains. Copy both again."
        )
    stored = streams.allocate(shape, dtype, path.name)
    with data_file.open("rb") as file:
        for index in tracked(list(np.ndindex(image_indices.shape))):
            file.seek(int(image_indices[index]) * slice_bytes)
            streams.read_into(stored[index], file, dtype, data_file.name)
    rows = header.image_defs[image_indices]
    notes = ["Philips' floating-point scale was used, which is comparable between scans."]
    planned = header.general_info.get("max_dynamics", 0)
    acquired = set(rows["dynamic scan number"].flat)
    if len(acquired) < planned:
        notes.append(f"The scan has {len(acquired)} of its {planned} time points.")
    data = Dataset(
        stored,
        slopes=1 / rows["scale slope"],
        intercepts=rows["rescale intercept"] / (rows["rescale slope"] * rows["scale slope"]),
        affine=geometry.reversed_axes(header.get_affine()),
        acquisition=acquisition.with_channels(selection.kept),
        name="Philips scan",  # The file's name is not used, since it often identifies the patient.
        origin=Origin(files=(path, data_file), format="PAR/REC", notes=tuple(notes)),
    )
    return selection.recorded_in(data)


def _acquisition(volumes: np.ndarray, repetition_times: np.ndarray) -> Acquisition:
    """Each volume's parameters, from its row of the PAR table. Older versions lack some columns."""
    column_names = volumes.dtype.names or ()
    columns = {
        kind: volumes[name].tolist() for kind, name in _COLUMNS.items() if name in column_names
    }
    if "diffusion" in column_names and any(columns["b_value"]):
        columns["direction"] = [tuple(vector) for vector in volumes["diffusion"].tolist()]
    if np.size(repetition_times) == 1:
        columns["repetition_time"] = [float(np.ravel(repetition_times)[0])] * len(volumes)
    volume_roles = [_COMPONENT_CODES.get(code, "derived") for code in volumes["image_type_mr"]]
    if "label type" in column_names and 2 in volumes["label type"]:
        pairs = zip(volume_roles, volumes["label type"], strict=True)
        volume_roles = [
            _ASL_ROLES.get(code, role) if role == "magnitude" else role for role, code in pairs
        ]
    acquisition = Acquisition.from_columns(**columns, role=volume_roles)
    acquisition = acquisition.with_values("role", roles.roles_with_traces(acquisition.channels))
    clocks, triggers = volumes["dyn_scan_begin_time"].tolist(), volumes["trigger_time"] / 1000
    times = elapsed_times(acquisition.channels, clocks, triggers.tolist())
    acquisition = acquisition.with_values("trigger_time", volumes["trigger_time"].tolist())
    return acquisition.with_values("time", times) if times else acquisition
