"""Reads nibabel images that a script holds in memory.

They go through the file readers, so that an image and its file cannot give different results.
nibabel is slow to import, and is imported here only once the caller is known to be using it.
"""

import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.discovery.file_sets import SetReader
from bss_gui.io.discovery.sidecars import read_sidecars
from bss_gui.io.formats.archive import portable_name
from bss_gui.io.formats.registry import DICOM, format_of, split_name
from bss_gui.io.load import finish_loading, load


def is_image(value: object) -> bool:
    """Whether the value is a nibabel volume, such as a `Nifti1Image` or an `MGHImage`."""
    module = sys.modules.get("nibabel.spatialimages")
    return module is not None and isinstance(value, module.SpatialImage)


def holds_images(value: object) -> bool:
    """Whether the value is an image, or a list or dictionary that contains one."""
    items = list(value.values()) if isinstance(value, Mapping) else value
    return any(map(is_image, items if isinstance(items, list | tuple) else [items]))


def load_images(source: Any, options: LoadOptions) -> Dataset:
    """Load one image, or stack a list or a dictionary of images as channels in the order given."""
    with ExitStack() as stack:
        files = [stack.enter_context(image_file(*named)) for named in _with_names(source)]
        if len(files) == 1:
            data = load(files, options)
        else:
            reader = SetReader(read_sidecars(files), options, {}, files[0], may_resample=True)
            data = finish_loading(reader.read_in_order(files), options)
            data = replace(data, name="Images", origin=replace(data.origin, options=options))
    # The temporary files are gone by now. The others stay listed so that no export replaces them.
    remaining = tuple(filter(Path.exists, data.origin.files))
    return data.with_origin(paths=(), files=remaining, layout=None)


@contextmanager
def image_file(image: Any, name: str) -> Iterator[Path]:
    """A file with the image's contents: the one it was loaded from, or else a temporary copy.

    The original is preferred because it needs no copying, and because its sidecar and its name
    give the scan parameters. `name` is the stem of a copy, which appears in messages.
    """
    original = _own_file(image)
    if original and _is_unchanged(image, original):
        yield original
        return
    with TemporaryDirectory(prefix="bss-gui-") as folder:
        path = Path(folder, f"{portable_name(name)}.nii")
        _as_nifti(image).to_filename(path)
        yield path


def _with_names(source: Any) -> list[tuple[Any, str]]:
    """Pair each image with the name that its channel takes."""
    if isinstance(source, Mapping):
        images, names = list(source.values()), [re.sub(r"[^\w +-]", "_", str(k)) for k in source]
    else:
        images = [source] if is_image(source) else list(source)
        names = [f"Image {i}" for i in range(1, len(images) + 1)] if images[1:] else ["Image"]
    if not all(map(is_image, images)):
        raise BssError("The channels must be all nibabel images, all files or all arrays.")
    if isinstance(source, Mapping):
        # An image without a file name is read under the given name, and not under its file's.
        return [(_as_nifti(image), name) for image, name in zip(images, names, strict=True)]
    return [
        (image, split_name(file)[0] if (file := _own_file(image)) else name)
        for image, name in zip(images, names, strict=True)
    ]


def _own_file(image: Any) -> Path | None:
    holder = image.file_map.get("header") or image.file_map["image"]
    return Path(holder.filename).absolute() if holder.filename else None


def _is_unchanged(image: Any, path: Path) -> bool:
    """Whether the voxels are still read from this file, and the header is still the file's."""
    import nibabel as nib

    voxel_file = getattr(image.dataobj, "file_like", None)
    # DICOM is the format of any suffix that no reader knows, such as .nii.bz2.
    is_readable = (
        isinstance(image, nib.AnalyzeImage | nib.MGHImage) and format_of(path) is not DICOM
    )
    if not (is_readable and voxel_file == image.file_map["image"].filename and path.is_file()):
        return False
    saved: Any = nib.load(path)
    return saved.header == image.header and np.array_equal(saved.affine, image.affine)


def _as_nifti(image: Any) -> Any:
    """A new NIfTI image, since saving the caller's own would change its header and file name."""
    import nibabel as nib

    values = np.asanyarray(image.dataobj)
    if isinstance(image, nib.Minc1Image) and values.ndim == 4:  # MINC has time as its first axis.
        values = np.moveaxis(values, 0, -1)
    # NIfTI has no boolean or half-precision type.
    values = values.astype({"?": "u1", "e": "f4"}.get(values.dtype.char, values.dtype), copy=False)
    header = image.header if isinstance(image, nib.Nifti1Pair) else None
    kind = nib.Nifti2Image if isinstance(header, nib.Nifti2Header) else nib.Nifti1Image
    # Without the explicit type, floats under a header that says int16 would be quantised.
    return kind(values, image.affine, header, dtype=values.dtype)
