"""Writes a whole recording, with its channel names, units, sampling rate and events."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.io.csv_writer import csv_bytes, csv_text
from bss_gui.io.formats.registry import beside

RECORDING_FORMATS = {"edf": "EDF+", "csv": "CSV", "wav": "WAV"}  # Each key is the suffix too.


def write_recording(data: Dataset, path: Path) -> None:
    """Write in the format of the suffix. Metadata that it cannot hold goes into TSV sidecars."""
    units = data.channel_units or ("",) * data.n_channels
    tables = tables_beside(data, path)
    match path.suffix.lower():
        case ".edf":
            from bss_gui.io.formats.edf_writer import write_edf

            write_edf(data, path)
        case ".csv":
            from bss_gui.io.formats.table.writer import write

            named = zip(data.channel_names, units, strict=True)
            header = [f"{name} ({unit})" if unit else name for name, unit in named]
            write(data.values, header, data, path)
        case ".wav":
            from bss_gui.io.formats.audio import write_tracks

            scales = [write_tracks(data, path)] * data.n_channels
            rows = zip(data.channel_names, units, scales, strict=True)
            _write_table(tables["channels"], ("name", "units", "scale"), rows)
        case _:
            raise BssError(f"A recording can be written as {', '.join(RECORDING_FORMATS)}.")
    if "events" in tables:
        # As in BIDS, onsets count from the first sample.
        events = [(e.onset - data.start_time, e.duration, e.label) for e in data.events]
        _write_table(tables["events"], ("onset", "duration", "trial_type"), events)


def tables_beside(data: Dataset, path: Path) -> dict[str, Path]:
    """The paths of the TSV sidecars that the file needs, under "channels" and "events"."""
    suffix = path.suffix.lower()
    topics = ["channels"] * (suffix == ".wav") + ["events"] * bool(data.events and suffix != ".edf")
    return {topic: path.with_name(f"{path.stem}_{topic}.tsv") for topic in topics}


def uses_events_table(path: Path) -> bool:
    """Whether a NAME_events.tsv beside this recording describes it.

    An EDF file holds its own events, so if a CSV or WAV file has the same stem, the table is that
    file's.
    """
    return not (path.suffix.lower() == ".edf" and beside(path, ".csv", ".wav"))


def obsolete_tables(data: Dataset, path: Path) -> list[Path]:
    """The existing tables that would be read with the new file although they do not describe it."""
    events = path.with_name(f"{path.stem}_events.tsv")
    is_adopted = data.is_signal and events.exists() and uses_events_table(path)
    return [events] if is_adopted and "events" not in tables_beside(data, path) else []


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    path.write_bytes(csv_bytes(csv_text(header, rows, "\t")))
