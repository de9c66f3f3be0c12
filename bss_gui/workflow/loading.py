"""Converts the paths, arrays, nibabel images or MNE recording that a user passes into a dataset."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import load_options
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.io.channels.labelling import label_channels
from bss_gui.io.load import load as load_paths
from bss_gui.io.mne_raw import from_raw, is_mne_object
from bss_gui.io.nibabel_images import holds_images, load_images
from bss_gui.workflow.interop.arrays import array_dataset

if TYPE_CHECKING:
    from mne.io import BaseRaw
    from nibabel.spatialimages import SpatialImage

PathName = str | PathLike[str]
Volume: TypeAlias = "ArrayLike | PathName | SpatialImage"
DataSource: TypeAlias = (
    "Dataset | Volume | Sequence[PathName | SpatialImage] | Mapping[str, SpatialImage] | BaseRaw"
)

# The options that apply to data in memory. The others choose among the contents of files.
_LABEL_OPTIONS = ("channel_order", "channel_times", "axis_kind", "sample_rate")


def load(source: DataSource, *, progress: Progress | None = None, **options: Any) -> Dataset:
    """Open files, nibabel images, an MNE recording or an array as one data set.

    Any option that is omitted is determined from the files.

    Args:
        source: A file, a folder, a ZIP archive, a nibabel image, an MNE `Raw` or an array. A list
            of files or images gives the channels, and so does a dictionary of images by name.
        progress: Called with the fraction done and the name of the current step.
        series: DICOM series numbers, or file names in which # is any number. Several become
            the channels of one set.
        component: "magnitude", "phase", "real", "imaginary", "derived" (computed by the
            scanner), or "all" to keep every component.
        variable: The array of a MAT or NPZ file (several, with commas between, become channels),
            an EDF sampling rate such as "250Hz", "image 2" of a TIFF or "sheet 2" of a workbook.
        channel_axis: The axis of an array that holds the channels, from 0. For an array in memory,
            -1 is the last.
        image_size: (rows, columns) of images that are stored as channels × pixels.
        channel_order: The channels to open, in order, counted from 1.
        channel_times: A value for each opened channel, or text such as "7:7:392".
        axis_kind: What the channels differ in: "time" (s), "echo_time", "inversion_time",
            "repetition_time" (ms), "flip_angle" (°), "b_value" (s/mm²), "wavelength" (nm), or
            "contrast" for different contrasts or stains, which have no axis.
        sample_rate: Hertz, in place of the rate that a signal's file gives.
        first_column: What a table's first column holds: "time", "position" or "channel".
        exam: False to sort files by name and require one grid, instead of treating them as an
            exam: scans of different contrast, such as T1w and FLAIR, each on its own grid.
        reference: The contrast of an exam that gives the grid, counted from 1.
        triggers: "events" or "channels", for the trigger channels of a recording.
        decimal_mark: "point" or "comma", for a table whose numbers allow both.

    Example:
        >>> np.save("echoes.npy", np.ones((4, 32, 32)))
        >>> data = load("echoes.npy", channel_times="10:10:40", axis_kind="echo_time")
        >>> data.axis.values
        (10.0, 20.0, 30.0, 40.0)
    """
    with reporting_to(progress):
        if holds_images(source):
            return load_images(source, load_options(options))
        if paths := named_paths(source):
            return load_paths(paths, load_options(options))
        if source is None or (isinstance(source, Sequence) and not source):
            raise BssError("No file was given. Choose a file or a folder to open.")
        return as_dataset(source, **options)


def named_paths(source: object) -> list[Path]:
    """The absolute paths, if the source is a path or a list of paths, and otherwise []."""
    names: list[Any] = [source]
    if isinstance(source, Iterable) and not isinstance(source, str):
        # Iterating over a data frame would give its column names.
        is_numeric = hasattr(source, "shape") and np.asarray(source).dtype.kind not in "UO"
        if is_numeric or is_mne_object(source):
            return []
        names = list(source)
    if not all(isinstance(name, str | PathLike) and name != "" for name in names):
        return []
    # Links stay unresolved, since the link's own name says what the file is.
    return [Path(abspath(Path(name).expanduser())) for name in names]  # noqa: PTH100


def as_dataset(source: Any, **options: Any) -> Dataset:
    """Convert an array or an MNE recording, or check a dataset, and apply `load`'s options."""
    given = {name: value for name, value in options.items() if value is not None}
    if isinstance(source, Dataset):
        data = _checked_dataset(source)
    elif is_mne_object(source):
        data = from_raw(source)
    else:
        data = array_dataset(source, given.pop("channel_axis", None))
    checked = load_options(given)
    if unusable := sorted(given.keys() - set(_LABEL_OPTIONS)):
        raise BssError(f"The option {unusable[0]} does not apply to a {type(source).__name__}.")
    if checked.sample_rate and is_mne_object(source):
        raise BssError("A Raw has its own sampling rate. Change it with raw.resample().")
    if checked.sample_rate and not data.is_signal:
        raise BssError("A sampling rate is for signals. For images, load with channel_times.")
    return label_channels(data, checked) if given else data


def _checked_dataset(data: Dataset) -> Dataset:
    """Check a dataset, since a script may have built it by hand."""
    counts = {len(data.channel_names), len(data.axis.values) if data.axis else data.n_channels}
    if counts != {data.n_channels}:
        raise BssError(f"Give one name and one axis value for each of {data.n_channels} channels.")
    if data.affine is not None and len(data.grid) != 3:
        raise BssError("Data with an affine must be shaped (channels, slices, rows, columns).")
    return data
