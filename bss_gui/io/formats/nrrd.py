"""Reads NRRD images with attached or detached headers, and writes NRRD."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from isal import igzip

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import ascii_text
from bss_gui.core.load_options import LoadOptions
from bss_gui.io import geometry, streams
from bss_gui.io.arrays.components import colour_channels
from bss_gui.io.channels.slicer import slicer_acquisition
from bss_gui.io.label_tables import segment_labels
from bss_gui.io.units import MILLIMETRES

# By the header's `space`: the sign of each axis that converts it to RAS.
_TO_RAS = {
    "right-anterior-superior": (1, 1, 1), "ras": (1, 1, 1),
    "left-anterior-superior": (-1, 1, 1), "las": (-1, 1, 1),
    "left-posterior-superior": (-1, -1, 1), "lps": (-1, -1, 1),
}  # fmt: skip
_FLOATS = {"float": "f4", "double": "f8"}
# Integers have many spellings, such as "unsigned short int" and "uint16_t". The first match counts.
_INTEGER_BYTES = {"8": 1, "char": 1, "16": 2, "short": 2, "64": 8, "long": 8, "int": 4}
_BYTE_ORDERS: dict[str, Any] = {"little": "<", "big": ">"}


def read(path: Path, options: LoadOptions) -> Dataset:
    with path.open("rb") as file:
        # Given bytes, pynrrd drops every character outside ASCII, such as those of segment names.
        header = nrrd.read_header(line.decode(errors="replace") for line in file)
        header_bytes = file.tell()
    sizes = header["sizes"].tolist()
    spatial_axes = _spatial_axes(header, len(sizes), options, path.name)
    channel_axes = [axis for axis in range(len(sizes)) if axis not in spatial_axes]
    order = channel_axes[::-1] + spatial_axes[::-1]
    grid = [sizes[axis] for axis in spatial_axes[::-1]]
    shape = math.prod(sizes[axis] for axis in channel_axes), *grid
    dtype = _dtype(header)
    limits.check_channels(shape, dtype.itemsize, path.name)
    stored = streams.allocate([sizes[axis] for axis in order], dtype, path.name)
    # The view has the file's axis order. It is reversed because NRRD lists the fastest axis first.
    data_file = _read_values(stored.transpose(np.argsort(order)).T, header, path, header_bytes)
    stored = stored.reshape(shape)
    names: tuple[str, ...] = ()
    if {"RGB-color", "RGBA-color"} & set(header.get("kinds", ())):
        stored, names, _ = colour_channels(stored, as_channel=False)
    geometry_fields = _geometry_fields(header, spatial_axes)
    return Dataset(
        stored[:, None] if "affine" in geometry_fields and len(spatial_axes) == 2 else stored,
        channel_names=names,
        acquisition=slicer_acquisition(header, len(stored)),
        origin=Origin(
            files=(path, data_file),
            format="NRRD",
            header={"segments": segment_labels(header, len(stored))},
        ),
        **geometry_fields,
    )


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write maps (n, *grid). pynrrd's writer is not used, because it cannot be cancelled."""
    volumes = geometry.as_volumes(maps, data)
    # ITK and 3D Slicer read a list axis as a vector in each voxel, even if its length is 1.
    volumes = volumes[0] if volumes.shape[:-3] == (1,) else volumes
    list_axes = volumes.ndim - 3
    lps = np.diag([-1, -1, 1, 1]) if geometry.is_placed(data) else np.eye(4)
    affine = lps @ geometry.file_affine(data)
    fields = {
        "type": "float" if volumes.dtype.kind == "f" else "uint8",
        "dimension": volumes.ndim,
        "sizes": nrrd.format_number_list(volumes.shape[::-1]),
        "kinds": "domain domain domain" + " list" * list_axes,
        "endian": "little",
        "encoding": "gzip",
    }
    if geometry.is_placed(data):
        fields["space"] = "left-posterior-superior"
        fields["space directions"] = nrrd.format_matrix(affine[:3, :3].T) + " none" * list_axes
        fields["space origin"] = nrrd.format_vector(affine[:3, 3])
    elif data.spacing:
        sizes = np.linalg.norm(affine[:3, :3], axis=0)
        fields["spacings"] = nrrd.format_number_list(sizes) + " nan" * list_axes
    if len(set(units)) == 1 and units[0]:
        fields["sample units"] = ascii_text(units[0])
    lines = ["NRRD0005", *(f"{key}: {value}" for key, value in fields.items()), "", ""]
    with path.open("wb") as file:
        file.write("\n".join(lines).encode())
        streams.write_gzip(file, b"", volumes)


def _dtype(header: dict[str, Any]) -> np.dtype:
    name = header["type"]
    size = next((size for word, size in _INTEGER_BYTES.items() if word in name), None)
    if name not in _FLOATS and size is None:
        raise ValueError(f"its values are of the type {name}")
    dtype = np.dtype(_FLOATS.get(name) or f"{'u' if name[0] == 'u' else 'i'}{size}")
    if dtype.itemsize == 1 or header["encoding"].lower() in ("ascii", "text", "txt"):
        return dtype
    return dtype.newbyteorder(_BYTE_ORDERS[header["endian"]])


def _spatial_axes(header: dict[str, Any], count: int, options: LoadOptions, name: str) -> list[int]:
    """The indices of up to three spatial axes, in the header's order. The others are channels."""
    if "space directions" in header:
        axes = [i for i, step in enumerate(header["space directions"]) if np.isfinite(step).all()]
    else:
        kinds = header.get("kinds", ["domain"] * count)
        axes = [i for i, kind in enumerate(kinds) if kind in ("domain", "space", "???", "none")]
        # The header does not identify a channel axis here, so the user may choose one.
        if len(axes) > 2 and options.channel_axis in axes:
            axes.remove(options.channel_axis)
    if len(axes) < 2:
        raise BssError(f"{name} contains no image: fewer than two of its axes are spatial.")
    return axes[:3]


def _read_values(view: np.ndarray, header: dict[str, Any], path: Path, header_bytes: int) -> Path:
    """Read the values into a view in the file's axis order, and return the file that held them."""
    detached_name = header.get("data file", header.get("datafile"))
    data_file = path.parent / detached_name if detached_name else path
    encoding, dtype = header["encoding"], _dtype(header)
    skips = any(header.get(key) for key in ("byte skip", "byteskip", "line skip", "lineskip"))
    with data_file.open("rb") as file:
        file.seek(0 if detached_name else header_bytes)
        # pynrrd needs twice the memory and cannot be cancelled, so it reads only the rare forms.
        if skips or encoding not in ("raw", "gzip", "gz"):
            view[...] = nrrd.read_data(header, file, str(path), index_order="C")
            return data_file
        is_raw = encoding == "raw"
        streams.check_length(data_file, file.tell() + view.nbytes, deflated=not is_raw)
        stream = file if is_raw else igzip.open(file)
        streams.read_into(view, stream, dtype, path.name)
        streams.verify_checksum(stream)
    return data_file


def _geometry_fields(header: dict[str, Any], spatial_axes: list[int]) -> dict[str, Any]:
    """The `Dataset` fields for the geometry: an affine, only a spacing, or nothing."""
    units = header.get("space units") or header.get("units") or ["mm"]
    # "space units" has an entry for each world axis, and "units" has one for each array axis.
    unit = units[-1 if "space units" in header else spatial_axes[0] % len(units)]
    scale = MILLIMETRES.get(unit, 1)
    if "space directions" not in header:
        spacings = header.get("spacings", np.zeros(spatial_axes[-1] + 1))
        sizes = np.abs(spacings[spatial_axes[::-1]]) * scale
        return {"spacing": tuple(sizes.tolist())} if (sizes > 0).all() else {}
    steps = np.array([header["space directions"][axis][:3] for axis in spatial_axes]) * scale
    if steps.shape[1] < 3:
        return {"spacing": tuple(np.linalg.norm(steps, axis=1)[::-1].tolist())}
    if len(steps) == 2:
        normal = np.cross(*steps)
        steps = np.vstack([steps, normal / np.linalg.norm(normal)])
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = steps.T, header.get("space origin", np.zeros(3))[:3] * scale
    # ITK names no space for an image of more than three dimensions, but always means LPS.
    space = header.get("space", "lps" if header.get("space dimension", 0) > 3 else "")
    # With a time axis, the names are "left-posterior-superior-time", "LPST" and so on.
    signs = _TO_RAS.get(space.lower().removesuffix("-time").removesuffix("t"))
    affine[:3] *= np.reshape(signs or (1, 1, 1), (3, 1))
    usable = geometry.is_usable(affine)
    return {"affine": geometry.reversed_axes(affine), "oriented": bool(signs)} if usable else {}
