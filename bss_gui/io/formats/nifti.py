"""Reads NIfTI-1, NIfTI-2 and Analyze images, and writes NIfTI."""

import io
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import ascii_text
from bss_gui.core.load_options import LoadOptions
from bss_gui.io import geometry, streams
from bss_gui.io.arrays.components import colour_channels, complex_offers, extract_component
from bss_gui.io.channels.timing import MIN_FRAME_INTERVAL
from bss_gui.io.formats.registry import beside, split_name
from bss_gui.io.units import MILLIMETRES, SECONDS

_NIFTI1_MAX_AXIS = 32767
# In seconds. Even the frames of a cine scan are further apart, so a shorter time step is the TR of
# a 3-D sequence.
_MAX_3D_TR = 0.02
# In seconds. Larger values are milliseconds that were mislabelled as seconds.
_MAX_FRAME_INTERVAL = 1000
# nibabel's log is silenced, since it also raises an exception for every problem that matters.
_SILENT_LOGGER = logging.Logger(__name__, logging.CRITICAL + 1)


def read(path: Path, options: LoadOptions) -> Dataset:
    header = _read_header(path)
    data_file = path if ".nii" in split_name(path)[1] else beside(path, ".img", ".img.gz")
    if data_file is None:
        raise BssError(f"{path.name} is only a header. Put its .img file in the same folder.")
    stored, notes = extract_component(_read_voxels(data_file, header), options, path.name)
    names: tuple[str, ...] = ()
    if stored.dtype.names:  # RGB voxels are records with a field for each colour.
        planes = np.concatenate([stored[colour] for colour in stored.dtype.names])
        stored, names, _ = (
            colour_channels(planes, as_channel=False) if len(stored) == 1 else (planes, (), ())
        )
    slope, intercept = header.get_slope_inter()
    is_complex = header.get_data_dtype().kind == "c"
    if is_complex and options.component == "phase":  # The scale factor does not apply to an angle.
        slope = intercept = None
    is_nifti = isinstance(header, nib.Nifti1Header)
    mat_file = None if is_nifti else beside(path, ".mat")
    affine, oriented, xform_fields = (
        _nifti_affine(header) if is_nifti else _analyze_affine(header, mat_file)
    )
    qform = xform_fields.get("qform")
    if qform is not None and not np.allclose(qform, affine, atol=0.01):
        notes += ("The header's qform and sform disagree. Positions follow the sform.",)
    scale = MILLIMETRES.get(xform_fields.get("unit", ""), 1.0)
    return Dataset(
        stored,
        slopes=None if slope in (None, 1) else np.full(len(stored), slope),
        intercepts=np.full(len(stored), intercept) if intercept else None,
        affine=geometry.reversed_axes(np.diag([scale, scale, scale, 1]) @ affine),
        oriented=oriented,
        channel_names=names,
        acquisition=Acquisition.from_columns(time=_frame_times(header, len(stored), options)),
        origin=Origin(
            files=(path, data_file, mat_file or path),
            format="NIfTI" if is_nifti else "Analyze",
            notes=notes,
            offers=complex_offers(is_complex, options),
            header={"nifti": xform_fields},
        ),
    )


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write maps (n, *grid) with a new header, so that only the input's geometry is carried over.

    If the maps have units, their names go into the description field, since the names state the
    units.
    """
    volumes = geometry.as_volumes(maps, data)
    head = io.BytesIO()
    _new_header(volumes, names, data, units).write_to(head)
    with path.open("wb") as file:
        if path.suffix.lower() == ".gz":
            streams.write_gzip(file, head.getvalue(), volumes)
        else:
            file.write(head.getvalue())
            file.writelines(block.data for block in streams.blocks_of(volumes, "Writing"))


def to_image(
    maps: np.ndarray, data: Dataset, names: Sequence[str] = (), units: Sequence[str] = ()
) -> nib.Nifti1Image:
    """The image that `write` would save, for one map on the grid or for several (n, *grid)."""
    if data.is_signal:
        raise BssError("Signals cannot be converted to a nibabel image.")
    if data.grid not in (maps.shape, maps.shape[1:]):
        raise BssError(f"The values are shaped {maps.shape}, but one channel is {data.grid}.")
    # The values are copied because `get_fdata` may return the image's array for editing.
    volumes = geometry.as_volumes(maps, data).astype("u1" if maps.dtype == bool else maps.dtype)
    header = _new_header(volumes, names, data, units)
    kind = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    return kind(volumes.T, header.get_best_affine(), header)


def _new_header(
    volumes: np.ndarray, names: Sequence[str], data: Dataset, units: Sequence[str]
) -> Any:
    header = nib.Nifti2Header() if max(volumes.shape) > _NIFTI1_MAX_AXIS else nib.Nifti1Header()
    header.set_data_shape(volumes.shape[::-1])
    header.set_data_dtype(volumes.dtype)
    header.set_slope_inter(1, 0)
    _set_geometry(header, data, data.origin.header.get("nifti", {}))
    if any(units):
        header["descrip"] = ascii_text("; ".join(names))[:79].encode()
    return header


def _read_header(path: Path) -> Any:
    with streams.open_decompressed(path) as stream:
        block = stream.read(nib.Nifti2Header.sizeof_hdr)
    for kind in (nib.Nifti1Header, nib.Nifti2Header, nib.Spm2AnalyzeHeader):
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            header.check_fix(logger=_SILENT_LOGGER)
            return header
    raise ValueError("it has no NIfTI or Analyze header")


def _read_voxels(path: Path, header: Any) -> np.ndarray:
    """The voxels as (channels, z, y, x), which is the order in which they are stored."""
    sizes = [*header.get_data_shape(), 1, 1]
    shape, dtype = (math.prod(sizes[3:]), *sizes[2::-1]), header.get_data_dtype()
    offset = header.get_data_offset()
    if ".nii" in split_name(path)[1]:
        # Some programs leave the offset at 0. Four bytes of extension flags follow the header.
        offset = max(offset, header.sizeof_hdr + 4)
    return streams.read_volumes(path, shape, dtype, offset)


def _units(header: Any) -> tuple[str, str]:
    """The names of the header's spatial and temporal units."""
    code = int(header["xyzt_units"]) if isinstance(header, nib.Nifti1Header) else 0
    space, time = (nib.nifti1.unit_codes.label.get(code & bits, "unknown") for bits in (0x07, 0x38))
    return str(space), str(time)


def _nifti_affine(header: Any) -> tuple[np.ndarray, bool, dict[str, Any]]:
    """The (x, y, z) affine, whether its orientation is known, and the fields for the writer.

    The sform is preferred to the qform. The fields are the spatial unit, the qform and its code,
    and the code of the form that was used, which `_set_geometry` copies to an export.
    """
    sform, sform_code = header.get_sform(coded=True)
    qform, qform_code = None, 0
    with suppress(ValueError):  # A broken quaternion does not spoil the sform.
        qform, qform_code = header.get_qform(coded=True)
    sform, qform = (
        form if form is not None and geometry.is_usable(form) else None for form in (sform, qform)
    )
    xform_fields = {"unit": _units(header)[0], "qform": qform, "qform_code": qform_code}
    if sform is not None:
        return sform, True, xform_fields | {"code": sform_code}
    if qform is not None:
        return qform, True, xform_fields | {"code": qform_code}
    affine = header.get_base_affine()
    return affine if geometry.is_usable(affine) else np.eye(4), False, xform_fields


def _analyze_affine(header: Any, mat_file: Path | None) -> tuple[np.ndarray, bool, dict[str, Any]]:
    """The same results as `_nifti_affine`, for an Analyze header.

    Analyze does not tell left from right. SPM adds an origin to the header, or an affine in a MAT
    file.
    """
    if mat_file:
        affine = nib.Spm2AnalyzeImage.from_filename(mat_file, mmap=False).affine
        return affine, True, {"code": "aligned"}
    if not geometry.is_usable(affine := header.get_origin_affine()):
        return np.eye(4), False, {}
    return affine, False, {"code": "aligned"} if header["origin"][:3].any() else {}


def _set_geometry(header: Any, data: Dataset, xform_fields: Mapping[str, Any]) -> None:
    """Set the sform and qform, with the input's codes and unit if it was a NIfTI file."""
    unit = xform_fields["unit"] if xform_fields.get("unit") in MILLIMETRES else "mm"
    scale = 1 / MILLIMETRES.get(unit, 1.0)
    affine = np.diag([scale, scale, scale, 1]) @ geometry.file_affine(data)
    header.set_xyzt_units(unit if data.spacing else "unknown")
    header["pixdim"][1:4] = np.linalg.norm(affine[:3, :3], axis=0)
    code = xform_fields.get("code", "scanner" if geometry.is_placed(data) else None)
    if code is None:
        return
    header.set_sform(affine, code)
    if xform_fields.get("qform") is not None:
        header.set_qform(xform_fields["qform"], xform_fields["qform_code"])
        return
    directions = affine[:3, :3] / header["pixdim"][1:4]
    if np.allclose(directions.T @ directions, np.eye(3), atol=1e-4):  # A qform cannot hold shear.
        header.set_qform(affine, code)


def _frame_times(header: Any, count: int, options: LoadOptions) -> list[float] | None:
    """Each frame's time in seconds from pixdim[4], or None if that is not a frame interval.

    Converters store the TR there even when it is the time between the pulses of one image.
    """
    unit = SECONDS.get(_units(header)[1], 0)
    # Converting through text keeps a float32 1.47 as exactly 1.47.
    step = float(str(header["pixdim"][4])) * unit
    # dcm2niix always stores the TR, even when it is no frame interval, so its limit is stricter.
    by_dcm2niix = header["descrip"].item().startswith(b"TE=")
    if options.axis_kind == "time":
        is_frame_time = 0 < step < math.inf
    elif by_dcm2niix:
        is_frame_time = MIN_FRAME_INTERVAL < step < _MAX_FRAME_INTERVAL
    else:  # Programs that do not know the interval leave it at 1.
        is_frame_time = _MAX_3D_TR < step < _MAX_FRAME_INTERVAL and header["pixdim"][4] != 1
    if count < 2 or not is_frame_time or header["dim"][4] != count:
        return None
    return [round(i * step, 9) for i in range(count)]
