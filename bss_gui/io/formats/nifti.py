"""NIfTI-1, NIfTI-2 and Analyze."""

import io
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from unicodedata import normalize

import nibabel as nib
import numpy as np

from bss_gui.core import limits
from bss_gui.core.acquisition import Acquisition
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io import geometry, streams
from bss_gui.io.arrays.components import colour_channels, complex_offers, real_part
from bss_gui.io.channels.timing import SHORTEST_FRAME
from bss_gui.io.formats.registry import beside, split_name
from bss_gui.io.units import MILLIMETRES, SECONDS

_NIFTI1_LONGEST_AXIS = 32767
_LONGEST_PULSE_TR = 0.02  # Seconds, in 3-D scans. The frames of a cine scan are further apart.
_LONGEST_FRAME = 1000  # Longer steps are milliseconds that were marked as seconds.
_QUIET = logging.Logger(__name__, logging.CRITICAL + 1)  # Faults that matter are raised as well.


def read(path: Path, options: LoadOptions) -> Dataset:
    header = _header(path)
    body = path if ".nii" in split_name(path)[1] else beside(path, ".img", ".img.gz")
    if body is None:
        raise BssError(f"{path.name} is only a header. Put its .img file in the same folder.")
    stored, notes = real_part(_voxels(body, header), options, path.name)
    names: tuple[str, ...] = ()
    if stored.dtype.names:
        planes = np.concatenate([stored[colour] for colour in stored.dtype.names])
        stored, names, _ = colour_channels(planes, False) if len(stored) == 1 else (planes, (), ())
    slope, intercept = header.get_slope_inter()
    if notes and options.component == "phase":
        slope = intercept = None
    is_nifti = isinstance(header, nib.Nifti1Header)
    matrix = None if is_nifti else beside(path, ".mat")
    affine, oriented, forms = _placement(header) if is_nifti else _spm_placement(header, matrix)
    if forms.get("qform") is not None and not np.allclose(forms["qform"], affine, atol=0.01):
        notes += ("The header's qform and sform disagree. Positions follow the sform.",)
    scale = MILLIMETRES.get(forms.get("unit", ""), 1.0)
    return Dataset(
        stored,
        slopes=None if slope in (None, 1) else np.full(len(stored), slope),
        intercepts=np.full(len(stored), intercept) if intercept else None,
        affine=geometry.reversed_axes(np.diag([scale, scale, scale, 1]) @ affine),
        oriented=oriented,
        channel_names=names,
        acquisition=Acquisition.listing(time=_frame_times(header, len(stored), options)),
        origin=Origin(
            files=(path, body, matrix or path),
            format="NIfTI" if is_nifti else "Analyze",
            notes=notes,
            offers=complex_offers(header.get_data_dtype().kind == "c", options),
            header={"nifti": forms},
        ),
    )


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """The header is new: only geometry is carried over from the input.

    Maps that have units are described by their names, which give the units too.
    """
    volumes = geometry.as_volumes(maps, data)
    header = nib.Nifti2Header() if max(volumes.shape) > _NIFTI1_LONGEST_AXIS else nib.Nifti1Header()
    header.set_data_shape(volumes.shape[::-1])
    header.set_data_dtype(volumes.dtype)
    header.set_slope_inter(1, 0)
    _place(header, data, data.origin.header.get("nifti", {}))
    if any(units):
        header["descrip"] = _ascii("; ".join(names))[:79]
    head = io.BytesIO()
    header.write_to(head)
    with path.open("wb") as file:
        if path.suffix.lower() == ".gz":
            streams.write_gzip(file, head.getvalue(), volumes)
        else:
            file.write(head.getvalue())
            file.writelines(block.data for block in streams.blocks_of(volumes, "Writing"))


def _ascii(text: str) -> bytes:
    return normalize("NFKD", text).encode("ascii", "ignore")


def _header(path: Path) -> Any:
    with streams.unpacking(path) as stream:
        block = stream.read(nib.Nifti2Header.sizeof_hdr)
    for kind in (nib.Nifti1Header, nib.Nifti2Header, nib.Spm2AnalyzeHeader):
        if kind.may_contain_header(block):
            header = kind(block[: kind.sizeof_hdr], check=False)
            header.check_fix(logger=_QUIET)
            return header
    raise ValueError("it has no NIfTI or Analyze header")


def _voxels(path: Path, header: Any) -> np.ndarray:
    """(channels, z, y, x), which is the file's own order."""
    sizes = [*header.get_data_shape(), 1, 1]
    shape, dtype = (math.prod(sizes[3:]), *sizes[2::-1]), header.get_data_dtype()
    offset = header.get_data_offset()
    if ".nii" in split_name(path)[1]:
        offset = max(offset, header.sizeof_hdr + 4)
    limits.check_channels(shape, dtype.itemsize, path.name)
    streams.check_length(path, offset + math.prod(shape) * dtype.itemsize, streams.is_gzip(path))
    stored = streams.allocate(shape, dtype, path.name)
    with streams.unpacking(path) as stream:
        stream.seek(offset)
        streams.fill(stored, stream, dtype, path.name)
        streams.drain(stream)
    return stored


def _units(header: Any) -> tuple[str, str]:
    code = int(header["xyzt_units"]) if isinstance(header, nib.Nifti1Header) else 0
    space, time = (nib.nifti1.unit_codes.label.get(code & bits, "unknown") for bits in (0x07, 0x38))
    return str(space), str(time)


def _placement(header: Any) -> tuple[np.ndarray, bool, dict[str, Any]]:
    """The (x, y, z) affine, whether its directions are known, and what a writer should repeat."""
    sform, sform_code = header.get_sform(coded=True)
    qform, qform_code = None, 0
    with suppress(ValueError):  # A broken quaternion does not spoil the sform.
        qform, qform_code = header.get_qform(coded=True)
    sform, qform = (
        form if form is not None and geometry.is_usable(form) else None for form in (sform, qform)
    )
    forms = {"unit": _units(header)[0], "qform": qform, "qform_code": qform_code}
    if sform is not None:
        return sform, True, forms | {"code": sform_code}
    if qform is not None:
        return qform, True, forms | {"code": qform_code}
    affine = header.get_base_affine()
    return affine if geometry.is_usable(affine) else np.eye(4), False, forms


def _spm_placement(header: Any, matrix: Path | None) -> tuple[np.ndarray, bool, dict[str, Any]]:
    """Analyze does not tell left from right. SPM adds an origin, or a matrix in a MAT file."""
    if matrix:
        affine = nib.Spm2AnalyzeImage.from_filename(matrix, mmap=False).affine
        return affine, True, {"code": "aligned"}
    if not geometry.is_usable(affine := header.get_origin_affine()):
        return np.eye(4), False, {}
    return affine, False, {"code": "aligned"} if header["origin"][:3].any() else {}


def _place(header: Any, data: Dataset, forms: Mapping[str, Any]) -> None:
    unit = forms["unit"] if forms.get("unit") in MILLIMETRES else "mm"
    scale = 1 / MILLIMETRES.get(unit, 1.0)
    affine = np.diag([scale, scale, scale, 1]) @ geometry.file_affine(data)
    header.set_xyzt_units(unit if data.spacing else "unknown")
    header["pixdim"][1:4] = np.linalg.norm(affine[:3, :3], axis=0)
    code = forms.get("code", "scanner" if geometry.is_placed(data) else None)
    if code is None:
        return
    header.set_sform(affine, code)
    if forms.get("qform") is not None:
        header.set_qform(forms["qform"], forms["qform_code"])
        return
    directions = affine[:3, :3] / header["pixdim"][1:4]
    if np.allclose(directions.T @ directions, np.eye(3), atol=1e-4):  # A qform cannot hold shear.
        header.set_qform(affine, code)


def _frame_times(header: Any, count: int, options: LoadOptions) -> list[float] | None:
    """Converters put TR here, even where that is the time between the pulses of one image."""
    unit = SECONDS.get(_units(header)[1], 0)
    step = float(str(header["pixdim"][4])) * unit  # By way of text, so that 1.47 stays 1.47.
    by_dcm2niix = header["descrip"].item().startswith(b"TE=")
    if options.axis_kind == "time":
        is_frame_time = 0 < step < math.inf
    elif by_dcm2niix:
        is_frame_time = SHORTEST_FRAME < step < _LONGEST_FRAME
    else:  # Programs that know no step leave it at 1.
        is_frame_time = _LONGEST_PULSE_TR < step < _LONGEST_FRAME and header["pixdim"][4] != 1
    if count < 2 or not is_frame_time or header["dim"][4] != count:
        return None
    return [round(i * step, 9) for i in range(count)]
