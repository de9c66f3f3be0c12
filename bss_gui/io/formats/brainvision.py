"""Reads BrainVision recordings: a .vhdr header, a data file and a .vmrk file of markers."""

import configparser
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.sample_axis import Event
from bss_gui.io import streams
from bss_gui.io.auxiliary_channels import with_triggers_as_events
from bss_gui.io.formats.registry import named_in_header

_DTYPES = {"IEEE_FLOAT_32": "f4", "INT_16": "i2", "UINT_16": "u2", "INT_32": "i4"}


def read(path: Path, options: LoadOptions) -> Dataset:
    header = _sections(path)
    common = header["common infos"]
    count = int(common["NumberOfChannels"])
    rate = 1e6 / float(common["SamplingInterval"])  # The interval is in microseconds.
    limits.check_count(count, limits.MAX_CHANNELS, f"channels in {path.name}")
    if common.get("DataType", "TIMEDOMAIN") != "TIMEDOMAIN" or not 0 < rate < np.inf:
        raise BssError(f"{path.name} contains no signals over time. Export the recording itself.")
    data_file = named_in_header(path, common["DataFile"], ".eeg", ".dat")
    if data_file is None:
        raise BssError(f"{path.name} is only a header. Put its .eeg file in the same folder.")
    is_vectorised = common.get("DataOrientation") == "VECTORIZED"
    if common.get("DataFormat", "BINARY") == "BINARY":
        stored = _read_binary(data_file, header, count, is_vectorised)
    else:
        stored = _read_text(data_file, header["ascii infos"], is_vectorised)
    if len(stored) != count:
        raise ValueError("its header and its data file differ in the number of channels")
    # Each entry has a name, a reference channel, a resolution and a unit.
    channels = [_fields(header["channel infos"][f"Ch{number + 1}"], 4) for number in range(count)]
    resolutions = np.array([float(step or 1) for _, _, step, _ in channels])
    markers = named_in_header(path, common.get("MarkerFile", ""), ".vmrk")
    is_truncated = stored.shape[1] < int(common.get("DataPoints") or 0)
    note = "The file is truncated, so the end of the recording is missing."
    notes = (note,) if is_truncated else ()
    names = tuple(name or f"Channel {i}" for i, (name, *_) in enumerate(channels, 1))
    data = Dataset(
        stored,
        slopes=resolutions if (resolutions != 1).any() else None,
        sample_rate=rate,
        channel_names=names,
        electrodes=_electrodes(header, names),
        channel_units=tuple(unit or "µV" for *_, unit in channels),
        events=_events(markers, rate) if markers else (),
        origin=Origin(
            files=(path, data_file, markers or path),
            format="BrainVision",
            notes=notes,
            is_truncated=is_truncated,
        ),
    )
    return with_triggers_as_events(data, options)


def _sections(path: Path) -> configparser.ConfigParser:
    """Parse a header or marker file, which is nearly in INI format."""
    content = path.read_bytes()
    text = content.decode("utf-8" if b"Codepage=UTF-8" in content else "cp1252", errors="replace")
    # The first line and the closing comment are free text, and sections come in either case.
    text = "[" + text.partition("[")[2].partition("[Comment]")[0]
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters="=")
    parser.read_string(re.sub(r"(?m)^\[.*\]", lambda title: title[0].lower(), text), path.name)
    return parser


def _read_binary(
    data_file: Path, header: configparser.ConfigParser, count: int, is_vectorised: bool
) -> np.ndarray:
    """The samples as (channels, samples). Vectorised files store one channel after another."""
    infos = header["binary infos"]
    order = ">" if infos.get("UseBigEndianOrder") == "YES" else "<"
    dtype = np.dtype(order + _DTYPES[infos.get("BinaryFormat", "INT_16")])
    length = data_file.stat().st_size // (count * dtype.itemsize)
    # Truncation would shift every channel but the first, so the declared length is required.
    if is_vectorised:
        length = int(header["common infos"].get("DataPoints") or length)
    return streams.read_samples(data_file, (count, max(length, 1)), dtype, is_vectorised)


def _read_text(
    data_file: Path, infos: configparser.SectionProxy, is_vectorised: bool
) -> np.ndarray:
    """The samples of an ASCII data file as (channels, samples)."""
    limits.check_size([data_file.stat().st_size], 8, data_file.name)
    text = data_file.read_text("latin-1").replace(infos.get("DecimalSymbol", "."), ".")
    cells = np.loadtxt(text.splitlines(), str, skiprows=infos.getint("SkipLines", 0), ndmin=2)
    table = cells[:, infos.getint("SkipColumns", 0) :].astype(float)
    return table if is_vectorised else table.T


def _electrodes(
    header: configparser.ConfigParser, names: Sequence[str]
) -> dict[str, tuple[float, float, float]]:
    """Each electrode's position on the unit sphere, from the header's spherical coordinates.

    A radius of 0 marks an unknown position.
    """
    positions = {}
    for number, name in enumerate(names, 1):
        with suppress(KeyError, ValueError):  # Positions are optional.
            radius, theta, phi = map(float, _fields(header["coordinates"][f"Ch{number}"], 3))
            theta, phi = math.radians(theta), math.radians(phi)
            if radius > 0 and math.isfinite(theta + phi):
                horizontal = math.sin(theta)
                x, y = horizontal * math.cos(phi), horizontal * math.sin(phi)
                positions[name] = x, y, math.cos(theta)
    return positions


def _events(markers: Path, rate: float) -> tuple[Event, ...]:
    events = []
    for _, entry in _sections(markers).items("marker infos"):
        kind, description, position, size = _fields(entry, 4)
        if not (kind == "New Segment" and int(position) <= 1):  # Every recording starts with one.
            length = int(size or 1)
            # A stimulus and a response may have the same description, so the label includes the
            # kind, as it does in MNE-Python.
            label = "/".join(filter(None, (kind, description)))
            duration = length / rate if length > 1 else 0.0
            events.append(Event((int(position) - 1) / rate, duration, label))
    return tuple(events)


def _fields(entry: str, count: int) -> list[str]:
    """The first `count` comma-separated fields, padded with empty ones."""
    # The format escapes a comma inside a field as \1.
    return [
        field.strip().replace("\\1", ",") for field in [*entry.split(","), *[""] * count][:count]
    ]
