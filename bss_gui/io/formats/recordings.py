"""Writes a whole recording, with its channel names, units, sampling rate and events."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.auxiliary_channels import auxiliary_channels
from bss_gui.io.csv_writer import csv_bytes, csv_text
from bss_gui.io.formats.registry import beside

# The label of each format, by its file suffix.
RECORDING_FORMATS = {"edf": "EDF+", "bdf": "BDF+", "csv": "CSV", "wav": "WAV"}
_WITH_ANNOTATIONS = (".edf", ".bdf")


def write_recording(data: Dataset, path: Path) -> None:
    """Write in the format of the suffix. Metadata that it cannot contain goes into TSV sidecars."""
    units = data.channel_units or ("",) * data.n_channels
    sidecars = sidecar_paths(data, path)
    match path.suffix.lower():
        case ".edf" | ".bdf":
            from bss_gui.io.formats.edf_writer import write_edf

            write_edf(data, path)
        case ".csv":
            from bss_gui.io.formats.table.writer import write

            auxiliary = [c for c in auxiliary_channels(data) if c.relative_rate == 1]
            names_and_units = list(zip(data.channel_names, units, strict=True))
            names_and_units += [(channel.name, channel.unit) for channel in auxiliary]
            header = [f"{name} ({unit})" if unit else name for name, unit in names_and_units]
            columns = [data.values, *(channel.values[: data.n_samples] for channel in auxiliary)]
            write(np.vstack(columns) if auxiliary else data.values, header, data, path)
        case ".wav":
            from bss_gui.io.formats.audio import write_tracks

            scales = [write_tracks(data, path)] * data.n_channels
            rows = zip(data.channel_names, units, scales, strict=True)
            _write_table(sidecars["channels"], ("name", "units", "scale"), rows)
        case _:
            raise BssError(f"A recording can be written as {', '.join(RECORDING_FORMATS)}.")
    if "events" in sidecars:
        # As in BIDS, onsets count from the first sample.
        events = [(e.onset - data.start_time, e.duration, e.label) for e in data.events]
        _write_table(sidecars["events"], ("onset", "duration", "trial_type"), events)


def sidecar_paths(data: Dataset, path: Path) -> dict[str, Path]:
    """The paths of the TSV sidecars that the file needs, under "channels" and "events"."""
    suffix = path.suffix.lower()
    kinds = []
    if suffix == ".wav":
        kinds.append("channels")
    if data.events and suffix not in _WITH_ANNOTATIONS:
        kinds.append("events")
    return {kind: path.with_name(f"{path.stem}_{kind}.tsv") for kind in kinds}


def uses_events_table(path: Path) -> bool:
    """Whether a NAME_events.tsv beside this recording describes it.

    An EDF file contains its own events, so if a CSV or WAV file has the same stem, the table
    belongs to that file.
    """
    return not (path.suffix.lower() in _WITH_ANNOTATIONS and beside(path, ".csv", ".wav"))


def obsolete_tables(data: Dataset, path: Path) -> list[Path]:
    """The existing tables that would be read with the new file although they do not describe it."""
    events = path.with_name(f"{path.stem}_events.tsv")
    would_be_read = data.is_signal and events.exists() and uses_events_table(path)
    return [events] if would_be_read and "events" not in sidecar_paths(data, path) else []


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    path.write_bytes(csv_bytes(csv_text(header, rows, "\t")))
