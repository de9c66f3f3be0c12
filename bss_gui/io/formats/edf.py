"""Reads EDF and BDF recordings, in physical units and with their annotations as events."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import edfio
import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import truncated_list
from bss_gui.core.load_options import Alternative, Choice, LoadOptions
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import Event
from bss_gui.io.formats.edf_writer import PADDING
from bss_gui.io.redaction import REDACTED, patient_redactor
from bss_gui.io.streams import allocate

_BDF_MARK = b"\xffBIOSEMI"
_RECORD_COUNT = slice(236, 244)
_TRIGGER_LABEL = "Status"  # BioSemi packs event bits into a channel of this name.


def read(path: Path, options: LoadOptions) -> Dataset:
    """Read the channels of one sampling rate, by default the rate that has the most samples."""
    recording, notes = _open(path)
    cut_short, is_bdf = bool(notes), isinstance(recording, edfio.Bdf)
    by_rate = defaultdict(list)
    skipped = []
    for signal in recording.signals:
        if is_bdf and signal.label == _TRIGGER_LABEL:
            skipped.append(f"{signal.label}: event codes, not a signal")
        else:
            by_rate[f"{signal.sampling_frequency:g}Hz"].append(signal)
    if not by_rate or not recording.num_data_records:
        raise BssError(
            f"{path.name} holds no signals. If it has annotations, open their recording."
        )
    key = _chosen_rate(by_rate, options)
    signals, rate = by_rate[key], by_rate[key][0].sampling_frequency
    if not 0 < rate < np.inf:
        raise BssError(f"The header of {path.name} gives no sampling rate. Export it again.")
    for other in [other for other in by_rate if other != key]:
        skipped += [f"{signal.label}: sampled at {other}, not {key}" for signal in by_rate[other]]
    stored = _read_digital(signals, recording, path.name)
    events, is_continuous = _events_and_continuity(recording, notes)
    if not is_continuous:
        rate, events = None, []
        notes.append(
            f"The recording ({key}) has pauses. Its pieces are joined, and samples are shown by "
            "their number and without annotations, since times after a pause would be wrong."
        )
    for event in [event for event in events if event.label == PADDING]:
        start, stop = round(event.onset * rate), round((event.onset + event.duration) * rate)
        if 0 < start < stop == stored.shape[1]:
            stored = stored[:, :start]
            events.remove(event)
    slopes, intercepts = np.array([_calibration(signal) for signal in signals]).T
    origin = Origin(
        files=(path,),
        format="BDF" if is_bdf else "EDF",
        notes=tuple(notes),
        cut_short=cut_short,
        skipped=tuple(skipped),
        choices=(_rate_choice(by_rate, key),) if len(by_rate) > 1 else (),
    )
    return Dataset(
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


def _open(path: Path) -> tuple[Any, list[str]]:
    """The recording, and a note for the user if the file is truncated."""
    with path.open("rb") as file:
        header = file.read(256)
    limits.check_size([path.stat().st_size // 2], 2, path.name)
    read_file = edfio.read_bdf if header.startswith(_BDF_MARK) else edfio.read_edf
    # edfio warns about truncation, which is reported below instead.
    with warnings.catch_warnings(action="ignore"):
        recording = read_file(path, header_encoding="latin-1")
    declared, present = int(header[_RECORD_COUNT]), recording.num_data_records
    note = f"The file is cut short: it holds {present:,} of the {declared:,} records it announces."
    return recording, [note] if present < declared else []


def _events_and_continuity(recording: Any, notes: list[str]) -> tuple[list[Event], bool]:
    """The annotations, and whether the recording has no pauses. Remarks are added to `notes`."""
    try:
        annotations, is_continuous = recording.annotations, recording.is_continuous
    except UnicodeDecodeError:  # Some programs do not write the UTF-8 that the standard asks for.
        notes.append("The annotations are not in UTF-8, and are left out.")
        return [], not recording.reserved.endswith("+D")
    # Events are copied into exports, and clinical systems write the patient's details into them.
    redact = patient_redactor(recording.local_patient_identification)
    events = [Event(a.onset, a.duration or 0.0, redact(a.text)) for a in annotations]
    if any(event.label != a.text for event, a in zip(events, annotations, strict=True)):
        notes.append(f"The patient's details in the annotations were replaced with {REDACTED}.")
    return events, is_continuous


def _chosen_rate(by_rate: dict[str, list], options: LoadOptions) -> str:
    if options.variable is None:
        return max(
            by_rate, key=lambda key: (len(by_rate[key]) > 1, _samples_per_record(by_rate[key]))
        )
    if options.variable not in by_rate:
        raise BssError(
            f"No channel is sampled at {options.variable}. "
            f"Choose one of {', '.join(by_rate)} with --variable."
        )
    return options.variable


def _samples_per_record(signals: Sequence[Any]) -> int:
    return sum(signal.samples_per_data_record for signal in signals)


def _rate_choice(by_rate: dict[str, list], chosen: str) -> Choice:
    alternatives = []
    for key, signals in by_rate.items():
        listed = truncated_list([signal.label for signal in signals], 4)
        alternatives.append(Alternative(key, f"{key}\n{listed}"))
    question = "The channels have different sampling rates. Which one?"
    return Choice("variable", question, tuple(alternatives), chosen)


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
        # Unlike `digital`, a slice is not kept, so the recording is held only once.
        stored[row] = signal.get_digital_slice(0, shape[1] / signal.sampling_frequency)
    return stored
