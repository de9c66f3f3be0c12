"""Reads masks, label images and reference maps onto the grid of a dataset, and saves masks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io import geometry, label_tables, regridding
from bss_gui.io.atomic import replacing
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.formats.registry import split_name
from bss_gui.io.inputs import reading_for, record_read
from bss_gui.io.label_tables import Label
from bss_gui.io.load import load

MAX_LABELS = 250  # An image with more distinct values is more likely to contain intensities.
MAX_BITMAP_LABELS = 32  # More grey levels than this come from anti-aliased edges.
MAX_REGION_BYTES = 1 << 31  # Each region takes one byte for each voxel of the grid.
_LABEL_TOLERANCE = 0.01  # How far a label that was stored as a float may be from an integer.
_BITMAP_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp")
_MASK_OUTPUTS = {
    ".nii.gz": "nifti", ".nii": "nifti", ".nrrd": "nrrd", ".tif": "tiff", ".tiff": "tiff",
    ".png": "png", ".npy": "npz", ".npz": "npz", ".mat": "mat", ".csv": "csv",
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class LabelledVoxels:
    """The voxels of one label, with its name and colour if the file or its table gives them."""

    number: int
    voxels: np.ndarray
    label: Label | None


def load_mask(path: Path | str, data: Dataset) -> np.ndarray:
    """True on the data's grid wherever the file has a value other than zero."""
    path = Path(path).absolute()
    source = _read_matching_grid(path, data, as_channel=True)
    if source.n_channels > 1 and not _is_segmentation(path, source):
        raise BssError(
            f"{path.name} contains {source.n_channels} channels, but a mask has only one."
        )
    mask = np.logical_or.reduce(_label_values(path, source), keepdims=True)
    return np.ascontiguousarray(_labels_on_grid(mask, source, data, path.name)[0])


def load_labels(path: Path | str, data: Dataset) -> list[LabelledVoxels]:
    """The voxels on the data's grid of each non-zero label in the file.

    A label that covers no voxel centre of the data is returned without voxels, so that the caller
    can tell the user about it.

    A file of fractions, such as probabilities, or an anti-aliased bitmap counts as a single label.
    A file of several volumes contains layers, whose labels may overlap.
    """
    path = Path(path).absolute()
    source = _read_matching_grid(path, data, as_channel=True)
    layers = _label_values(path, source)
    numbers = np.unique(layers[layers != 0])
    is_bitmap = path.suffix.lower() in _BITMAP_SUFFIXES
    if (numbers % 1).any() or (is_bitmap and len(numbers) > MAX_BITMAP_LABELS):
        if len(layers) > 1:
            raise BssError(
                f"{path.name} contains {len(layers)} channels of fractions or intensities, not "
                "labels. Choose a label image."
            )
        layers = layers != 0
    # Each label is identified by its layer and its value.
    keys = [(i, int(n)) for i, layer in enumerate(layers) for n in np.unique(layer[layer != 0])]
    layers = _labels_on_grid(layers, source, data, path.name)
    if len(keys) > MAX_LABELS or len(keys) * data.n_samples > MAX_REGION_BYTES:
        raise BssError(
            f"{path.name} has {len(keys):,} different values, which is too many to open as "
            "regions. Choose a label image with fewer, or load it as a mask."
        )
    if segments := source.origin.header.get("segments"):
        keys = [key for key in segments if key in keys] + [k for k in keys if k not in segments]
        labels = segments
    else:
        table = label_tables.read_beside(path)
        labels = {key: table.get(key[1]) for key in keys}
    # Layers may reuse a value, in which case the labels are numbered in order instead.
    is_unique = len({number for _, number in keys}) == len(keys)
    return [
        LabelledVoxels(
            number if is_unique else position,
            np.ascontiguousarray(layers[layer] == number),
            labels.get((layer, number)),
        )
        for position, (layer, number) in enumerate(tracked(keys, "Reading the labels"), 1)
    ]


def load_maps(
    paths: Path | str | Sequence[Path | str], data: Dataset, *, positive: bool = False
) -> np.ndarray:
    """Maps as (n, *grid), from one file that contains them all or from a file for each.

    They are NaN outside their own field of view. With `positive`, values of zero or less are
    unknown too, so that the background of a T1 or B1 map is not interpolated into the tissue.
    """
    files = [paths] if isinstance(paths, Path | str) else paths
    if not files:
        raise BssError("No file was given. Choose the files that contain the reference sources.")
    maps = []
    for path in tracked([Path(file).absolute() for file in files]):
        source = _read_matching_grid(path, data, as_channel=len(files) > 1)
        values = np.where(source.values > 0, source.values, np.nan) if positive else source.values
        maps.append(regridding.maps_on_grid(values, source, data, path.name))
    return np.concatenate(maps)


def needs_resampling(path: Path, data: Dataset) -> bool:
    """Whether the file's grid differs from the data's by more than the order of its axes."""
    source = _read_matching_grid(path.absolute(), data, as_channel=True)
    return geometry.matching_view(source.stored, source, data) is None


def mask_suffixes(data: Dataset) -> list[str]:
    """The suffixes of the formats in which a mask for this data can be saved."""
    is_single_slice = len(data.grid) == 2 or data.grid[0] == 1
    suitable = [suffix for suffix, key in _MASK_OUTPUTS.items() if OUTPUTS[key].suits(data)]
    return [suffix for suffix in suitable if is_single_slice or suffix != ".png"]


def save_mask(mask: np.ndarray, data: Dataset, path: Path | str) -> None:
    """Write a mask in the format that the path's suffix names."""
    path = Path(path)
    suffix = split_name(path)[1]
    if suffix not in (allowed := mask_suffixes(data)):
        raise BssError(f"The name of this mask must end in one of {', '.join(allowed)}.")
    values = (mask != 0).astype(np.uint8).reshape(data.grid)
    # Saving an edited mask over the file that it came from is allowed, so only the data's own
    # files are protected here.
    with replacing(path, inputs=data.origin.files) as temporary:
        if suffix == ".png":
            from bss_gui.io.formats.bitmaps import write_png

            write_png(temporary, 255 * values.reshape(data.grid[-2:]))
        else:
            OUTPUTS[_MASK_OUTPUTS[suffix]].writer()(values, (), data, temporary)


def _is_segmentation(path: Path, source: Dataset) -> bool:
    """Whether 3D Slicer wrote the file, in which case its volumes are layers of segments."""
    return bool(source.origin.header.get("segments")) or ".seg." in path.name.lower()


def _label_values(path: Path, source: Dataset) -> np.ndarray:
    """The file's values with 0 for missing ones, and without the errors that storage adds."""
    values = source.values
    if path.suffix.lower() in (".jpg", ".jpeg"):  # Compression leaves ringing around edges.
        return values > values.max() / 2
    if source.stored.dtype.kind != "f" and source.slopes is source.intercepts is None:
        return source.stored
    values = np.nan_to_num(values, posinf=1, neginf=1)
    # A writer that scales values to fill an integer type moves each by up to half a step. The step
    # is capped, because with a tolerance of 0.5 any values would pass as labels.
    step = 0.0 if source.slopes is None else min(np.abs(source.slopes).max(), 0.9)
    rounded = np.rint(values)
    are_labels = np.abs(values - rounded).max() <= _LABEL_TOLERANCE + step / 2
    return rounded if are_labels and rounded.any() else values


def _labels_on_grid(labels: np.ndarray, source: Dataset, data: Dataset, name: str) -> np.ndarray:
    if not labels.any():
        raise BssError(f"The mask {name} is empty: all its values are zero. Choose another.")
    labels = regridding.labels_on_grid(labels, source, data, name)
    if not labels.any():
        raise BssError(
            f"The voxels that {name} marks do not overlap the centre of any voxel of the data. "
            "Choose a mask that was drawn on this part of the body."
        )
    return labels


def _read_matching_grid(path: Path, data: Dataset, as_channel: bool) -> Dataset:
    """Read a file with the axis layout that matches the data's grid, or else the default one."""
    with reading_for(data):
        record_read(label_tables.tables_beside(path))
        interpretations = _interpretations(path, data, as_channel)
        default = next(interpretations)
        matching = (
            candidate
            for candidate in chain([default], interpretations)
            if geometry.matching_view(candidate.stored, candidate, data) is not None
        )
        return next(matching, default)


def _interpretations(path: Path, data: Dataset, as_channel: bool) -> Iterator[Dataset]:
    """Yield the file as it is read by default, and then with every other possible layout.

    Only arrays without an affine have other layouts.
    """
    if path.is_dir():
        yield load([path], LoadOptions())
        return
    first = read_file(path, LoadOptions(), as_channel)
    yield first
    if first.affine is not None:
        return
    with suppress(BssError):
        yield read_file(path, LoadOptions(), not as_channel)
    layouts = [LoadOptions(channel_axis=axis) for axis in range(4)]
    for options in (LoadOptions(image_size=data.grid), *layouts):
        with suppress(BssError):
            yield read_file(path, options)
    if first.is_signal and first.n_channels > 1 and first.origin.format in ("NPY", "NPZ", "MAT"):
        # A narrow image can be mistaken for a table of signals.
        yield Dataset(read_file(path, layouts[0]).stored[None])
