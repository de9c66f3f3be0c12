"""Reads masks, label images and reference maps onto the grid of a dataset, and saves masks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io import geometry, label_tables
from bss_gui.io.atomic import replacing
from bss_gui.io.discovery.reading import read_file
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.formats.registry import split_name
from bss_gui.io.inputs import reading_for, record_read
from bss_gui.io.load import load

MAX_LABELS = 250  # An image with more distinct values is more likely to hold intensities.
MAX_BITMAP_LABELS = 32  # More grey levels than this come from anti-aliased edges.
MAX_REGION_BYTES = 1 << 31  # Each region takes one byte for each voxel of the grid.
_MASK_OUTPUTS = {
    ".nii.gz": "nifti", ".nii": "nifti", ".nrrd": "nrrd", ".tif": "tiff", ".tiff": "tiff",
    ".png": "png", ".npy": "npz", ".npz": "npz", ".mat": "mat", ".csv": "csv",
}  # fmt: skip


def load_mask(path: Path | str, data: Dataset) -> np.ndarray:
    """True on the data's grid wherever the file has a value other than zero."""
    return _read_mask(Path(path).absolute(), data)[1]


def load_labels(path: Path | str, data: Dataset) -> tuple[np.ndarray, list[int]]:
    """Return the label image on the data's grid, and the non-zero labels that occur in it.

    A file of fractions, such as probabilities, or an anti-aliased bitmap counts as a single label.
    """
    path = Path(path).absolute()
    values, mask = _read_mask(path, data)
    numbers = np.unique(values[mask])
    is_bitmap = path.suffix.lower() in (".png", ".jpg", ".jpeg", ".bmp")
    if (numbers % 1).any() or (is_bitmap and len(numbers) > MAX_BITMAP_LABELS):
        return mask, [1]
    if len(numbers) > MAX_LABELS or len(numbers) * mask.size > MAX_REGION_BYTES:
        raise BssError(
            f"{path.name} has {len(numbers):,} different values, which is too many to open as "
            "regions. Choose a label image with fewer, or load it as a mask."
        )
    return np.where(mask, values, 0), [int(number) for number in numbers]


def _read_mask(path: Path, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The values of a one-channel file on the data's grid, and the mask of the non-zero ones."""
    values = _read_on_grid(path, data, as_channel=True)
    if len(values) > 1:
        raise BssError(f"{path.name} holds {len(values)} channels, but a mask has only one.")
    # JPEG compression leaves ringing around edges.
    is_lossy = path.suffix.lower() in (".jpg", ".jpeg")
    mask = np.ascontiguousarray(np.abs(values[0]) > (values[0].max() / 2 if is_lossy else 0))
    if not mask.any():
        raise BssError(f"The mask {path.name} is empty: all its values are zero. Choose another.")
    return np.ascontiguousarray(mask.view(np.uint8) if is_lossy else values[0]), mask


def load_maps(paths: Path | str | Sequence[Path | str], data: Dataset) -> np.ndarray:
    """Reference sources as (n, *grid), from one file that holds them all or a file for each."""
    files = [paths] if isinstance(paths, Path | str) else paths
    if not files:
        raise BssError("No file was given. Choose the files that hold the reference sources.")
    count = len(files)
    maps = [_read_on_grid(Path(file).absolute(), data, count > 1) for file in tracked(files)]
    return np.concatenate(maps)


def mask_suffixes(data: Dataset) -> list[str]:
    """The suffixes of the formats in which a mask for this data can be saved."""
    flat = len(data.grid) == 2 or data.grid[0] == 1
    suited = [suffix for suffix, key in _MASK_OUTPUTS.items() if OUTPUTS[key].suits(data)]
    return [suffix for suffix in suited if flat or suffix != ".png"]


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


def _read_on_grid(path: Path, data: Dataset, as_channel: bool) -> np.ndarray:
    """The file's channels as (n, *grid). They are reoriented if necessary, but not resampled."""
    problems = []
    with reading_for(data):
        record_read(label_tables.tables_beside(path))
        for found in _interpretations(path, data, as_channel):
            values = geometry.matching_view(found.values, found, data)
            if values is not None:
                return values
            problems.append(geometry.mismatch(path.name, found, "the data", data))
    raise BssError(f"{problems[0]}. Choose a file that was made on this data's grid.")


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
