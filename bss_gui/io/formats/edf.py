"""Reads EDF and BDF recordings, in physical units and with their annotations as events."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, truncated_list
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import BOUNDARY, Event
from bss_gui.io.auxiliary_channels import (
    AuxiliaryChannel,
    trigger_events,
    with_auxiliary,
    with_events,
    with_triggers_as_events,
)
from bss_gui.io.formats.edf_records import PADDING_LABEL
from bss_gui.io.formats.edf_writer import PREFILTERING_KEY
from bss_gui.io.redaction import REDACTED, redact_labels
from bss_gui.io.streams import allocate

_BDF_SIGNATURE = b"\xffBIOSEMI"
_RECORD_COUNT = slice(236, 244)  # The bytes of the header that give the number of data records.
_STATUS_LABEL = "Status"
# BioSemi's status channel has the trigger lines in its lower 16 bits. Bit 16 marks a new epoch.
_TRIGGER_BITS, _NEW_EPOCH_BIT = 0xFFFF, 1 << 16


def read(path: Path, options: LoadOptions) -> Dataset:
    """Read the channels of one sampling rate. The others are attached as auxiliary channels."""
    recording, notes = _open(path)
    is_truncated = bool(notes)
    is_bdf = isinstance(recording, edfio.Bdf)
    status_signals, by_rate = [], defaultdict(list)
    for signal in recording.signals:
        if is_bdf and signal.label == _STATUS_LABEL:
            status_signals.append(signal)
        else:
            by_rate[f"{signal.sampling_frequency:g}Hz"].append(signal)
    if not by_rate or not recording.num_data_records:
        raise BssError(
            f"{path.name} contains no signals. If it has annotations, open their recording."
        )
    choice = _rate_choice(by_rate, options)
    rate_key = choice.chosen
    signals, rate = by_rate[rate_key], by_rate[rate_key][0].sampling_frequency
    if not 0 < rate < np.inf:
        raise BssError(f"The header of {path.name} gives no sampling rate. Export it again.")
    stored = _read_digital(signals, recording, path.name)
    events, is_continuous = _events_and_continuity(recording, notes)
    if not is_continuous:
        starts = _record_starts(path, recording)
        events = _without_pauses(events, starts, recording.data_record_duration, rate)
        notes.append(
            "The recording has pauses. Its pieces are joined, with a boundary event at each join, "
            "so times count only what was recorded."
        )
    # Samples that only pad the last data record are removed, together with their annotation.
    for event in [event for event in events if event.label == PADDING_LABEL]:
        start, stop = round(event.onset * rate), round((event.onset + event.duration) * rate)
        if 0 < start < stop == stored.shape[1]:
            stored = stored[:, :start]
            events.remove(event)
    slopes, intercepts = np.array([_calibration(signal) for signal in signals]).T
    origin = Origin(
        files=(path,),
        format="BDF" if is_bdf else "EDF",
        notes=tuple(notes),
        is_truncated=is_truncated,
        choices=(choice,) if len(by_rate) > 1 else (),
        header={PREFILTERING_KEY: {s.label: s.prefiltering for s in recording.signals}},
    )
    data = Dataset(
        stored,
        slopes,
        intercepts,
        sample_rate=rate,
        channel_names=tuple(s.label or f"Channel {i}" for i, s in enumerate(signals, 1)),
        channel_units=tuple(signal.physical_dimension for signal in signals),
        name=path.stem,
        origin=origin,
        events=tuple(events),
    )
    data = with_triggers_as_events(data, options)
    for status in status_signals:
        channel = _as_auxiliary(status, signals[0])
        data = with_auxiliary(data, channel, "triggers, not a signal")
        data = with_events(data, _status_events(channel.values, status.sampling_frequency))
    for other_rate in [other_rate for other_rate in by_rate if other_rate != rate_key]:
        for signal in by_rate[other_rate]:
            reason = f"sampled at {other_rate}, not {rate_key}"
            data = with_auxiliary(data, _as_auxiliary(signal, signals[0]), reason)
    return data


def _as_auxiliary(signal: Any, main_signal: Any) -> AuxiliaryChannel:
    """Convert a signal that is kept for export but not analysed. `main_signal` is one that is."""
    slope, intercept = _calibration(signal)
    is_status = isinstance(signal, edfio.BdfSignal) and signal.label == _STATUS_LABEL
    # BioSemi marks the channel as Boolean, and its bits are then not to be scaled.
    is_raw = is_status and signal.physical_dimension.lower() == "boolean"
    values = signal.digital if is_raw else signal.digital * slope + intercept
    return AuxiliaryChannel(
        signal.label,
        signal.physical_dimension,
        (np.rint(values) if is_status else values).astype(np.float32),
        Fraction(signal.samples_per_data_record, main_signal.samples_per_data_record),
    )


def _status_events(status: np.ndarray, rate: float) -> list[Event]:
    bits = status.astype(np.int32)
    epochs = np.flatnonzero(np.diff(bits & _NEW_EPOCH_BIT) > 0) + 1
    boundaries = [Event(sample / rate, 0, BOUNDARY) for sample in epochs.tolist()]
    return trigger_events(bits & _TRIGGER_BITS, rate) + boundaries


def _record_starts(path: Path, recording: Any) -> np.ndarray:
    """The time stamp of each data record, in seconds from the first. edfio does not give them."""
    with path.open("rb") as file:
        # The 256-byte file header ends with the number of signals. Each signal has 256 more bytes,
        # stored field by field: labels come first, and samples per record after 216 bytes each.
        count = int(file.read(256)[252:])
        fields = file.read(256 * count)
        labels = np.frombuffer(fields, "S16", count).tolist()
        sizes = np.frombuffer(fields, "S8", count, 216 * count).astype(int)
        sizes *= 3 if isinstance(recording, edfio.Bdf) else 2
        # The label is "EDF Annotations" or "BDF Annotations".
        annotation_signal = [label[1:].strip() for label in labels].index(b"DF Annotations")
        starts = []
        for record in tracked(range(recording.num_data_records), f"Reading {path.name}"):
            file.seek(256 * (count + 1) + record * sizes.sum() + sizes[:annotation_signal].sum())
            # The first annotation of a record is its time stamp, which ends at byte 0x14.
            starts.append(float(file.read(sizes[annotation_signal]).partition(b"\x14")[0]))
    return np.subtract(starts, starts[0])


def _without_pauses(
    events: Sequence[Event], record_starts: np.ndarray, record_seconds: float, rate: float
) -> list[Event]:
    """The events on the clock of the joined records, with a boundary where a pause was removed."""

    def joined(time: float) -> float:
        record = max(int(np.searchsorted(record_starts, time, "right")) - 1, 0)
        return record * record_seconds + min(time - float(record_starts[record]), record_seconds)

    shifted = [
        Event(joined(e.onset), joined(e.onset + e.duration) - joined(e.onset), e.label)
        for e in events
    ]
    # A record that starts more than half a sample away from the end of the last follows a pause.
    joins = np.flatnonzero(np.abs(np.diff(record_starts) - record_seconds) > 0.5 / rate) + 1
    shifted += [Event(record * record_seconds, 0, BOUNDARY) for record in joins.tolist()]
    return sorted(shifted, key=lambda event: event.onset)


def _open(path: Path) -> tuple[Any, list[str]]:
    """The recording, and a note for the user if the file is truncated."""
    with path.open("rb") as file:
        header = file.read(256)
    limits.check_size([path.stat().st_size // 2], 2, path.name)
    read_file = edfio.read_bdf if header.startswith(_BDF_SIGNATURE) else edfio.read_edf
    # edfio warns about truncation, which is reported below instead.
    with warnings.catch_warnings(action="ignore"):
        recording = read_file(path, header_encoding="latin-1")
    declared, present = int(header[_RECORD_COUNT]), recording.num_data_records
    note = f"The file is truncated: it contains {present:,} of the {declared:,} declared records."
    return recording, [note] if present < declared else []


def _events_and_continuity(recording: Any, notes: list[str]) -> tuple[list[Event], bool]:
    """The annotations, and whether the recording has no pauses. Remarks are added to `notes`."""
    try:
        annotations, is_continuous = recording.annotations, recording.is_continuous
    except UnicodeDecodeError:  # Some programs do not write the UTF-8 that the standard asks for.
        notes.append("The annotations are not in UTF-8, and are left out.")
        return [], not recording.reserved.endswith("+D")  # EDF+D means discontinuous.
    # Events are copied into exports, and clinical systems write the patient's details into them.
    texts = [annotation.text for annotation in annotations]
    labels = redact_labels(texts, recording.local_patient_identification)
    if n_changed := sum(label != text for label, text in zip(labels, texts, strict=True)):
        notes.append(
            f"In {counted(n_changed, 'annotation')}, names, dates and numbers that may identify "
            f"the patient were replaced with {REDACTED}."
        )
    pairs = zip(annotations, labels, strict=True)
    events = [Event(note.onset, note.duration or 0.0, label) for note, label in pairs]
    return events, is_continuous


def _rate_choice(by_rate: dict[str, list], options: LoadOptions) -> Choice:
    """The choice among the sampling rates, which `options.variable` makes.

    The default is the rate with the most samples, preferring one that has several channels.
    """
    sizes = {key: sum(s.samples_per_data_record for s in by_rate[key]) for key in by_rate}
    chosen = options.variable or max(by_rate, key=lambda key: (len(by_rate[key]) > 1, sizes[key]))
    if chosen not in by_rate:
        rates = ", ".join(by_rate)
        raise BssError(f"No channel is sampled at {chosen}. Choose one of {rates} with --variable.")
    labels = {
        key: f"{key}\n{truncated_list([s.label for s in by_rate[key]], 4)}" for key in by_rate
    }
    question = "The channels have different sampling rates. Which one?"
    return Choice.among("variable", question, labels, chosen)


def _calibration(signal: Any) -> tuple[float, float]:
    """The slope and intercept that convert digital values to physical ones."""
    digital = signal.digital_max - signal.digital_min
    physical = signal.physical_max - signal.physical_min
    if not digital or not physical:
        return 1.0, 0.0
    return physical / digital, signal.physical_min - signal.digital_min * physical / digital


def _read_digital(signals: Sequence[Any], recording: Any, name: str) -> np.ndarray:
    """The digital values as (channels, samples)."""
    shape = len(signals), signals[0].samples_per_data_record * recording.num_data_records
    dtype = np.dtype(np.int32 if isinstance(recording, edfio.Bdf) else np.int16)
    limits.check_channels(shape, dtype.itemsize, name)
    stored = allocate(shape, dtype, name)
    for row, signal in enumerate(tracked(signals, f"Reading {name}")):
        # edfio caches `signal.digital` but not a slice, so this avoids a second copy in memory.
        stored[row] = signal.get_digital_slice(0, shape[1] / signal.sampling_frequency)
    return stored
