"""Reads TIFF images, stacks, ImageJ hyperstacks and OME-TIFF, and writes ImageJ hyperstacks.

Axes are named by tifffile's letters: Y and X for rows and columns, Z for slices, C for channels, T
for time, S for the samples of a pixel, E for wavelength, and I or Q for unknown.
"""

import logging
import math
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import size_text
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.io import streams
from bss_gui.io.arrays.components import (
    NOT_A_SERIES,
    colour_channels,
    complex_offers,
    extract_component,
)
from bss_gui.io.arrays.layout import CLEAR_RATIO
from bss_gui.io.formats.tiff_metadata import read_metadata
from bss_gui.io.geometry import apply_orientation, as_volumes

_AXIS_NAMES = {"C": "channels", "T": "frames", "Z": "slices", "S": "samples", "E": "wavelengths"}
_COLOUR_MODELS = (tifffile.PHOTOMETRIC.RGB, tifffile.PHOTOMETRIC.YCBCR)

# Damage is reported by an exception here, so tifffile's own log messages are silenced.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def read(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    with tifffile.TiffFile(path) as tiff:
        _check_complete(tiff)
        group, choices = _chosen_series(tiff, options, path.name)
        series, page = group[0], group[0].keyframe
        shape, axes = tuple(series.shape), series.axes
        if len(group) > 1:
            shape, axes = (len(group), *shape), "I" + axes
        # tifffile calls a series "shaped" if it wrote it itself, from a NumPy array.
        is_array = series.kind == "shaped" and "axes" not in (tiff.shaped_metadata or [{}])[0]
        axes, axis_notes = _plain_array_axes(shape, axes, options) if is_array else (axes, ())
        axes = _with_channel_axis(axes, options)
        is_colour = "S" in axes and _is_colour(page)
        channel_axes, slice_axes, axis_choices = _assign_axes(
            shape, axes, is_colour, options, as_channel, path.name
        )
        colour_axes = [axes.index("S")] if is_colour else []
        order = colour_axes + channel_axes + slice_axes + [axes.index("Y"), axes.index("X")]
        stored = streams.allocate([shape[axis] for axis in order], series.dtype, path.name)
        files = _read_pages(stored.transpose(np.argsort(order)), group, path)
        metadata = read_metadata(tiff, series, "".join(axes[axis] for axis in channel_axes))
        orientation = page.tags.valueof("Orientation", 1)
    stored, notes = extract_component(stored, options, path.name)
    names: tuple[str, ...] = ()
    if is_colour:
        stored, names, notes = colour_channels(
            stored, as_channel or bool(channel_axes) or len(slice_axes) > 1
        )
    notes += axis_notes
    grid = list(stored.shape[-2:])
    if slice_axes:
        grid.insert(0, math.prod(shape[axis] for axis in slice_axes))
    stored = stored.reshape(-1, *grid)
    spacing = metadata.spacing and metadata.spacing[-len(grid) :]
    if spacing and orientation > 4:  # Orientations 5 to 8 swap the rows and columns.
        spacing = (*spacing[:-2], spacing[-1], spacing[-2])
    slope, intercept = metadata.calibration
    return Dataset(
        apply_orientation(stored, orientation, rows=-2),
        slopes=None if slope == 1 else np.full(len(stored), slope),
        intercepts=np.full(len(stored), intercept) if intercept else None,
        spacing=spacing,
        channel_names=names or (metadata.names if len(metadata.names) == len(stored) else ()),
        acquisition=NOT_A_SERIES if names else metadata.acquisition_for(len(stored)),
        origin=Origin(
            files=files,
            format="TIFF",
            notes=notes,
            choices=choices + axis_choices,
            offers=complex_offers(series.dtype.kind == "c", options),
        ),
    )


def _check_complete(tiff: Any) -> None:
    """Refuse a truncated file, which tifffile would open with only a warning in its log."""
    page = tiff.pages.first
    if page.dtype is None:
        raise ValueError("its pixels are of no known type")
    limits.check_size(page.shape, page.dtype.itemsize, tiff.filename)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    # A complete file ends its chain of pages with an offset of zero.
    is_complete = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    # ImageJ indexes only the first page of a large stack, which is valid if tifffile recognised it.
    declared = (tiff.imagej_metadata or {}).get("images", 1)
    if not is_complete or (declared > len(tiff.pages) and tiff.series[0].kind != "imagej"):
        raise EOFError("pages are missing")


def _chosen_series(
    tiff: Any, options: LoadOptions, name: str
) -> tuple[list[Any], tuple[Choice, ...]]:
    """The series, which is tifffile's term for images, to read as one array, and any question."""
    # Thumbnails and the coarser levels of a pyramid are marked as reduced.
    all_series = [series for series in tiff.series if not series.keyframe.is_reduced] or tiff.series
    have_same_shape = len({(series.shape, series.dtype) for series in all_series}) == 1
    # Writing page by page gives one series for each page.
    if len(all_series) == 1 or (have_same_shape and len(all_series[0]) == 1):
        return all_series, ()
    labels = {f"image {i + 1}": series for i, series in enumerate(all_series)}
    key = options.variable or max(labels, key=lambda label: labels[label].size)
    if key not in labels:
        raise BssError(f"{name} has no {key!r}. It contains {', '.join(labels)}.")
    titles = {label: f"{label.capitalize()} ({size_text(labels[label].shape)})" for label in labels}
    choice = Choice.among("variable", f"Which image in {name} contains the data?", titles, key)
    return [labels[key]], (choice,)


def _is_colour(page: Any) -> bool:
    """Whether a pixel's samples are display colours, as opposed to spectral bands."""
    colour_samples = 3 if page.photometric in _COLOUR_MODELS else 1
    if page.samplesperpixel == colour_samples:
        return colour_samples == 3
    # Many programs mark any fourth band as alpha, so the mark alone does not prove it.
    is_marked = any(kind != tifffile.EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples)
    has_alpha = is_marked and not (colour_samples == 3 and _last_sample_is_data(page))
    return page.samplesperpixel == colour_samples + 1 and has_alpha


def _last_sample_is_data(page: Any) -> bool:
    """Whether the sample that is marked as alpha is really a spectral band.

    True alpha has 8 bits, and is fully transparent or opaque except at some edges.
    """
    last_sample = np.moveaxis(page.asarray(), page.axes.index("S"), 0)[-1]
    is_intermediate = (last_sample != last_sample.min()) & (last_sample != last_sample.max())
    return bool(is_intermediate.mean() > (0.5 if page.dtype.itemsize == 1 else 0))


def _with_channel_axis(axes: str, options: LoadOptions) -> str:
    """Relabel the axes if the user says that the rows, columns or colours are the channels."""
    axis = options.channel_axis
    if axis is None or len(axes) < 3 or axis >= len(axes) or axes[axis] not in "YXS":
        return axes
    other_axes = "Q" * (len(axes) - 3) + "YX"
    return f"{other_axes[:axis]}C{other_axes[axis:]}"


def _plain_array_axes(
    shape: Sequence[int], axes: str, options: LoadOptions
) -> tuple[str, tuple[str, ...]]:
    """Correct the axes of a plain array that was saved without axis names.

    tifffile takes the last two axes as the image, and an axis of length 3 or 4 as colours.
    """
    if axes == "QSYX" or (axes == "SYX" and shape[0] == 4):
        return axes.replace("S", "Q"), ()
    if axes == "QYX" and options.channel_axis != 0 and CLEAR_RATIO * shape[2] <= min(shape[:2]):
        return "YXS", (f"The last axis of this {size_text(shape)} array contains the channels.",)
    return axes, ()


def _assign_axes(
    shape: Sequence[int],
    axes: str,
    is_colour: bool,
    options: LoadOptions,
    as_channel: bool,
    name: str,
) -> tuple[list[int], list[int], tuple[Choice, ...]]:
    """Divide the axes other than rows, columns and colours into channel axes and slice axes."""
    extra_axes = [i for i, axis in enumerate(axes) if axis not in ("YXS" if is_colour else "YX")]
    labelled_axes = [i for i in extra_axes if axes[i] in "CTSE"]
    if options.channel_axis is not None and extra_axes:
        if options.channel_axis not in extra_axes:
            raise BssError(f"The channel axis of {name} can be from 0 to {len(axes) - 1}.")
        channel_axes = [options.channel_axis]
    elif as_channel and len(extra_axes) < 2:
        channel_axes = labelled_axes
    # ImageJ labels the pages of any plain stack as slices, so a single axis is taken as channels.
    else:
        channel_axes = labelled_axes or extra_axes[:1]
    choices: tuple[Choice, ...] = ()
    if len(extra_axes) > 1 and len(labelled_axes) != 1:
        channel_axes = channel_axes[-1:]
        labels = {
            i: f"Axis {i}: {shape[i]} {_AXIS_NAMES.get(axes[i], 'pages')}" for i in extra_axes
        }
        question = "Which axis contains the channels? The others become slices."
        choices = (Choice.among("channel_axis", question, labels, channel_axes[0]),)
    return channel_axes, [i for i in extra_axes if i not in channel_axes], choices


def _read_pages(view: np.ndarray, group: list[Any], path: Path) -> tuple[Path, ...]:
    """Read the pixels into a view in the file's axis order, and return the files that were read.

    An OME-TIFF image may span several files.
    """
    series = group[0]
    if len(group) == 1 and not series.is_multifile and series.dataoffset is not None:
        dtype = np.dtype(series.dtype).newbyteorder(series.parent.byteorder)
        streams.check_length(path, series.dataoffset + view.nbytes)
        series.parent.filehandle.seek(series.dataoffset)
        streams.read_into(view, series.parent.filehandle, dtype, path.name)
        return (path,)
    pages = [page for series in group for page in series.pages]
    page_grid = view.shape[: view.ndim - series.keyframe.ndim]
    if len(pages) != math.prod(page_grid) or any(page is None for page in pages):
        raise BssError(f"Some planes of {path.name} are missing. Copy all of its files again.")
    files = {path: None}  # The keys serve as an ordered set.
    progress_text = f"Reading {path.name}"
    for index, page in zip(np.ndindex(page_grid), tracked(pages, progress_text), strict=True):
        handle = page.parent.filehandle
        files[Path(handle.path)] = None
        streams.check_length(Path(handle.path), max(np.add(page.dataoffsets, page.databytecounts)))
        # The other files of an OME-TIFF set are closed until they are needed.
        if was_closed := handle.closed:
            handle.open()
        try:
            view[index] = page.asarray()
        finally:
            if was_closed:
                handle.close()
    return tuple(files)


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write maps (n, *grid) as an ImageJ hyperstack, with a channel for each map."""
    volumes = as_volumes(maps, data)
    pages = volumes.reshape(-1, *volumes.shape[-3:]).swapaxes(0, 1)
    metadata: dict[str, Any] = {"axes": "ZCYX", "mode": "grayscale"}
    if names:
        metadata["Labels"] = list(names) * len(pages)
    if len(set(units)) == 1 and units[0].isascii() and units[0]:
        # ImageJ shows a value unit only with a calibration function. This one is the identity.
        metadata |= {"cf": 0, "c0": 0, "c1": 1, "vunit": units[0]}
    resolution = None
    if data.spacing:
        unit, scale = ("um", 1000) if data.spacing[-1] < 0.01 else ("mm", 1)
        *depth, height, width = (size * scale for size in data.spacing)
        metadata |= {"unit": unit, "spacing": depth[0] if depth else 1}
        resolution = (1 / width, 1 / height)
    order = list(np.ndindex(pages.shape[:2]))
    with warnings.catch_warnings():
        # Beyond 4 GiB only the first page is indexed, which is what ImageJ does too.
        warnings.filterwarnings("ignore", ".*truncating ImageJ file")
        tifffile.imwrite(
            path,
            (pages[index] for index in tracked(order, "Writing the maps")),
            shape=pages.shape,
            dtype=pages.dtype,
            imagej=True,
            photometric="minisblack",
            resolution=resolution,
            metadata=metadata,
        )
