"""Reads EEGLAB datasets. A .set file is a MAT file with the samples or an .fdt file's name."""

import cmath
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.sample_axis import BOUNDARY, Event
from bss_gui.io import streams
from bss_gui.io.auxiliary_channels import with_events, with_triggers_as_events
from bss_gui.io.formats.matlab.elements import checked_version
from bss_gui.io.formats.registry import named_in_header

# EEGLAB's fields: nbchan counts the channels, pnts the samples of an epoch, and trials the epochs.
_FIELDS = ("data", "nbchan", "pnts", "trials", "srate", "chanlocs", "chaninfo", "event")
# The angle from the X axis to the nose, anticlockwise from above, for each value of `nosedir`.
_NOSE_DEGREES = {"+X": 0, "+Y": 90, "-X": 180, "-Y": 270}


def read(path: Path, options: LoadOptions) -> Dataset:
    fields = _fields(path)
    if not {"data", "nbchan", "pnts", "srate"} <= set(fields):
        raise ValueError("it contains no EEGLAB data set")
    count = int(fields["nbchan"])
    epochs = int(fields.get("trials", 1))
    rate = float(fields["srate"])
    shape = count, int(fields["pnts"]) * epochs
    limits.check_channels(shape, 4, path.name)
    if isinstance(fields["data"], str):
        data_file = named_in_header(path, fields["data"])
        if data_file is None or data_file == path:
            raise BssError(f"{path.name} is only a header. Put its .fdt file in the same folder.")
        by_channel = data_file.suffix.lower() == ".dat"  # Early versions did not interleave them.
        stored = streams.read_samples(data_file, shape, np.dtype("<f4"), by_channel)
    else:
        data_file, stored = path, np.reshape(fields["data"], shape, order="F")
    channels = _struct_array(fields.get("chanlocs"))
    names = tuple(_label(channel.get("labels")) for channel in channels)
    names = names if len(names) == count and all(names) else ()
    notes = (f"The {epochs} epochs are joined end to end.",) if epochs > 1 else ()
    events = (_event(record, rate) for record in _struct_array(fields.get("event")))
    data = Dataset(
        stored,
        sample_rate=rate if 0 < rate < math.inf else None,
        channel_names=names,
        channel_units=("µV",) * count,
        events=tuple(filter(None, events)),
        origin=Origin(files=(path, data_file), format="EEGLAB", notes=notes),
    )
    if len(channels) == count:
        info = next(iter(_struct_array(fields.get("chaninfo"))), {})
        positions = (_position(channel, _label(info.get("nosedir"))) for channel in channels)
        pairs = zip(data.channel_names, positions, strict=True)
        data = replace(data, electrodes={name: position for name, position in pairs if position})
    if epochs > 1 and data.sample_rate:
        starts = range(int(fields["pnts"]), shape[1], int(fields["pnts"]))
        data = with_events(data, [Event(start / rate, 0, BOUNDARY) for start in starts])
    return with_triggers_as_events(data, options)


def _fields(path: Path) -> dict[str, Any]:
    """The dataset's fields, which are in a struct named EEG or, since 2021, at the top level."""
    if checked_version(path) != "7.3":
        with streams.ProgressFile(path) as file:
            variables = scipy.io.loadmat(
                file, variable_names=["EEG", *_FIELDS], simplify_cells=True
            )
        return variables.get("EEG", variables)
    import h5py

    with h5py.File(path, "r", locking=False) as root:
        group = root.get("EEG", root)
        return {name: _from_hdf5(group[name], path.name) for name in _FIELDS if name in group}


def _from_hdf5(item: Any, name: str, nested: bool = False) -> Any:
    """Convert a value of a version 7.3 file to the form that scipy gives for older versions.

    `name` is the file's name, for messages. Structs that are `nested` in another are left out.
    """
    if not hasattr(item, "shape"):  # A struct array is a group with one dataset for each field.
        columns = {
            key: _from_hdf5(item[key], name, nested=True) for key in ([] if nested else item)
        }
        lists = [value if isinstance(value, list) else [value] for value in columns.values()]
        return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=False)]
    limits.check_size(item.shape, item.dtype.itemsize, name)
    if "MATLAB_empty" in item.attrs:
        return None
    if item.dtype == object:
        return [_from_hdf5(item.file[reference], name, nested=True) for reference in item[()].flat]
    if item.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, item[()].flat))
    return item[()].T.squeeze()[()]


def _struct_array(value: Any) -> list[dict[str, Any]]:
    """A struct array as a list of dictionaries, even if it has only one element."""
    return [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)
    ]


def _position(channel: dict[str, Any], nose: str) -> tuple[float, float, float] | None:
    """An electrode's position with x to the right and y to the front, if the file gives it."""
    x, y, z = (_number(channel.get(axis)) for axis in "XYZ")
    if x is None or y is None or z is None or x == y == z == 0:
        return None
    rotated = complex(x, y) * cmath.rect(1, math.radians(90 - _NOSE_DEGREES.get(nose, 0)))
    return rotated.real, rotated.imag, z


def _event(record: dict[str, Any], rate: float) -> Event | None:
    latency, duration = (_number(record.get(key)) for key in ("latency", "duration"))
    if latency is None or not rate > 0:
        return None
    # A boundary's duration is that of the data that was cut out, so it takes no time here.
    label = _label(record.get("type")) or "Event"
    return Event((latency - 1) / rate, 0 if label == BOUNDARY else (duration or 0) / rate, label)


def _number(value: Any) -> float | None:
    return (
        float(value) if isinstance(value, int | float | np.number) and np.isfinite(value) else None
    )


def _label(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    number = _number(value)
    return "" if number is None else f"{number:g}"
