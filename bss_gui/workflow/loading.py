"""Converts the paths or arrays that a user passes into a dataset."""

from collections.abc import Iterable, Sequence
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import load_options
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.io.arrays.layout import CLEAR_RATIO
from bss_gui.io.load import load as load_paths

PathName = str | PathLike[str]

_MIN_IMAGE_SIDE = 32  # A shorter first axis is as likely to be channels as to be image rows.


def load(
    source: PathName | Sequence[PathName], *, progress: Progress | None = None, **options: Any
) -> Dataset:
    """Open a file, a folder, a ZIP archive or a list of files as one data set.

    Any option that is omitted is determined from the files.

    Args:
        source: A path, or several whose files become the channels.
        progress: Called with the fraction done and the name of the current step.
        series: DICOM series numbers, or file names in which # is any number. Several become
            the channels of one set.
        component: "magnitude", "phase", "real", "imaginary", "derived" (computed by the
            scanner), or "all" to keep every component.
        variable: The array of a MAT or NPZ file (several, with commas between, become channels),
            an EDF sampling rate such as "250Hz", "image 2" of a TIFF or "sheet 2" of a workbook.
        channel_axis: The axis of an array that holds the channels, from 0.
        image_size: (rows, columns) of images that are stored as channels × pixels.
        channel_order: The channels to open, in order, counted from 1.
        channel_times: A value for each opened channel, or text such as "7:7:392".
        axis_kind: What the channels differ in: "time" (s), "echo_time", "inversion_time",
            "repetition_time" (ms), "flip_angle" (°), "b_value" (s/mm²), "wavelength" (nm), or
            "contrast" for different contrasts or stains, which have no axis.
        sample_rate: Hertz, in place of the rate that a signal's file gives.
        first_column: What a table's first column holds: "time", "position" or "channel".
        exam: False to sort files by name and require one grid, instead of looking for an exam.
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
        if not (paths := named_paths(source)):
            raise BssError("No file was given. Choose a file or a folder to open.")
        return load_paths(paths, load_options(options))


def named_paths(source: object) -> list[Path]:
    """The absolute paths, if this is a name or a list of names, and otherwise none."""
    names: list[Any] = [source]
    if isinstance(source, Iterable) and not isinstance(source, str):
        if isinstance(source, np.ndarray) and source.dtype.kind not in "UO":
            return []
        names = list(source)
    if not all(isinstance(name, str | PathLike) and name != "" for name in names):
        return []
    # Links stay unresolved, since the link's own name says what the file is.
    return [Path(abspath(Path(name).expanduser())) for name in names]  # noqa: PTH100


def as_dataset(data: Any) -> Dataset:
    """Wrap an array of (channels, *grid), with NaN for masked values. Channels last are refused."""
    if isinstance(data, Dataset):
        return _checked_dataset(data)
    if np.ma.is_masked(data):
        data = np.where(data.mask, np.float32("nan"), data.data)
    try:
        values = np.asarray(data)
    except ValueError:
        raise BssError("The channels differ in size. Give arrays of one shape.") from None
    if _has_channels_last(values.shape):
        raise BssError(
            f"The channels must come first, and an array of {values.shape} seems to have them "
            "last. Pass np.moveaxis(array, -1, 0), or bss_gui.Dataset(array) if it is right."
        )
    return Dataset(values)


def _has_channels_last(shape: tuple[int, ...]) -> bool:
    if len(shape) < 3:
        return len(shape) == 2 and shape[0] >= CLEAR_RATIO * shape[1] > 0
    side, rest = min(shape[:2]), max(shape[2:])
    image_first = shape[0] == shape[1] or side >= CLEAR_RATIO * rest
    return image_first and side >= _MIN_IMAGE_SIDE and side > rest


def _checked_dataset(data: Dataset) -> Dataset:
    """Check a dataset, since a script may have built it by hand."""
    counts = {len(data.channel_names), len(data.axis.values) if data.axis else data.n_channels}
    if counts != {data.n_channels}:
        raise BssError(f"Give one name and one axis value for each of {data.n_channels} channels.")
    if data.affine is not None and len(data.grid) != 3:
        raise BssError("Data with an affine must be shaped (channels, slices, rows, columns).")
    return data
