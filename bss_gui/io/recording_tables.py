"""Reads the BIDS tables of a recording: its events, and the positions of its electrodes."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.sample_axis import Event
from bss_gui.io.auxiliary_channels import with_events
from bss_gui.io.formats.table.records import numeric_columns, read_records

_LABEL_HEADERS = ("trial_type", "value")  # The first of these columns with a value names an event.


def read_events(path: Path) -> tuple[Event, ...]:
    """The events of a table, with onsets in seconds from the first sample."""
    records = read_records(path, ["onset"])
    if records is None:
        raise BssError(f"{path.name} has no column called onset. Add its header, or move the file.")
    events = []
    times = numeric_columns(records, ("onset", "duration"), path.name)
    for (_, row), (onset, duration) in zip(records, times, strict=True):
        # BIDS writes n/a for whatever is unknown.
        labels = (row[key] for key in _LABEL_HEADERS if row.get(key, "").lower() not in ("", "n/a"))
        if math.isfinite(onset):
            length = duration if math.isfinite(duration) else 0.0
            # pandas writes the code 12 as 12.0 if any row lacks a code.
            label = re.sub(r"^(\d+)\.0$", r"\1", next(labels, "Event"))
            events.append(Event(onset, length, label))
    return tuple(events)


def read_electrodes(path: Path) -> dict[str, tuple[float, float, float]]:
    """The known positions by electrode name, along the table's own axes."""
    records = read_records(path, ["name"]) or []
    rows = zip(records, numeric_columns(records, "xyz", path.name), strict=True)
    return {
        row.get("name", ""): (x, y, z) for (_, row), (x, y, z) in rows if math.isfinite(x + y + z)
    }


def with_tables(data: Dataset, fields: Mapping[str, Any]) -> Dataset:
    """Apply the `events` and `electrodes` of a recording's sidecars. Images are left as they are.

    A table of events replaces the file's own, apart from the marks of discontinuities.
    """
    if not data.is_signal:
        return data
    table_events: Sequence[Event] = fields.get("events", ())
    if table_events:
        boundaries = [event for event in data.events if event.is_boundary]
        shifted = tuple(
            replace(event, onset=data.start_time + event.onset) for event in table_events
        )
        data = with_events(replace(data, events=shifted), boundaries)
    if positions := fields.get("electrodes"):
        system = fields.get("coordinate_system", {})
        data = replace(data, electrodes=_in_head_axes(positions, system) or data.electrodes)
    return data


def _in_head_axes(
    positions: Mapping[str, tuple[float, float, float]], system: Mapping[str, Any]
) -> dict[str, tuple[float, float, float]]:
    """The positions with x to the right and y to the front, or none if their axes are unknown."""
    name = str(system.get("EEGCoordinateSystem", ""))
    if name.startswith(("CTF", "EEGLAB", "4DBti", "KitYokogawa")):  # x is front and y is left.
        return {key: (-y, x, z) for key, (x, y, z) in positions.items()}
    is_ras = name.startswith(("CapTrak", "Elekta", "Neuromag", "ChietiItab", "MNI", "fsaverage"))
    return dict(positions) if is_ras else {}
