"""Divides a recording into the data records of an EDF+ file, and lays out their annotations."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import Event

PADDING_LABEL = "BAD_ACQ_SKIP"  # This is MNE's annotation for the samples that pad the last record.
MISSING_LABEL = "BAD_missing"  # EDF has no NaN, so missing samples get this annotation.
PROGRESS_TEXT = "Writing the recording"
_MAX_RECORD_BYTES = 61_440  # The standard's limit, which some viewers enforce.
NUMBER_WIDTH = 8  # The characters of a number in the header.
_MAX_RECORD_SAMPLES = 1 << 16  # This counts the samples of one channel.
_MAX_GAPS = 1000  # Beyond this many runs of missing samples, close runs share an annotation.
_MAX_RATE_ERROR = 1e-4  # The relative error from rounding a record's duration in the header.


@dataclass(frozen=True, eq=False)
class Records:
    """How the recording is divided into data records."""

    length: int  # The number of samples of one main channel in each record.
    duration: Decimal  # In seconds.
    annotations: np.ndarray  # The bytes of the annotation signal, (records, bytes).


def choose_records(data: Dataset, relative_rates: Sequence[Fraction], sample_bytes: int) -> Records:
    """Divide the recording into data records.

    In order of priority, a record is within the size limit, gives the exact rate, needs the least
    padding, and lasts about a second. `relative_rates` has each signal's sampling rate as a
    fraction of the dataset's.
    """
    rate, gaps = data.sample_rate or 0, _missing_runs(data)
    # Every signal must have a whole number of samples in a record.
    min_length = math.lcm(*(ratio.denominator for ratio in relative_rates))
    # The candidate records last up to about ten seconds.
    lengths = np.arange(
        min_length, int(min(max(10 * rate, 10), _MAX_RECORD_SAMPLES)) + min_length + 1, min_length
    )
    seconds = lengths / rate
    # The units digit and the decimal point take two characters of the header's field.
    decimals = NUMBER_WIDTH - 2 - np.floor(np.log10(np.maximum(seconds, 1)))
    header_seconds = np.rint(seconds * 10**decimals) / 10**decimals
    usable = (np.abs(header_seconds / seconds - 1) <= _MAX_RATE_ERROR) & (decimals >= 0)
    if not usable.any():
        raise BssError(f"An EDF file cannot store a sampling rate of {rate:g} Hz. Export CSV.")
    lengths, decimals, header_seconds = lengths[usable], decimals[usable], header_seconds[usable]
    # Readers find the rate by this division, so an exact result is preferred. Errors at the level
    # of floating-point rounding are made equal, so that the later criteria decide among them.
    errors = np.abs(lengths / header_seconds / rate - 1)
    errors = np.where(errors > 0, np.maximum(errors, 1e-12), 0)
    padding = -data.n_samples % lengths
    # Very short records would contain little but their time stamps. A shorter one is tolerated if
    # it avoids padding.
    is_short = lengths < np.where(padding, rate / 10, min(rate / 100, 8))
    signal_bytes, annotation_bytes = lengths * sample_bytes * float(sum(relative_rates)), 0
    # The size of the annotations depends on the record length, so the choice is repeated until both
    # fit in a record.
    while True:
        # If no record is small enough, the smallest is taken.
        excess = np.maximum(signal_bytes + annotation_bytes - _MAX_RECORD_BYTES, 0)
        best = np.lexsort([np.abs(np.log(header_seconds)), padding, is_short, errors, excess])[0]
        length = int(lengths[best])
        duration = Decimal(f"{header_seconds[best]:.{int(decimals[best])}f}").normalize()
        annotations = _annotations(data, gaps, length, duration, sample_bytes)
        if excess[best] or signal_bytes[best] + annotations.shape[1] <= _MAX_RECORD_BYTES:
            return Records(length, duration, annotations)
        annotation_bytes = annotations.shape[1]


def _missing_runs(data: Dataset) -> np.ndarray:
    """The start and stop, as (gaps, 2), of each run of samples that is missing in any channel.

    Channels with no values at all are ignored.
    """
    missing = np.zeros(data.n_samples, bool)
    for channel in tracked(range(data.n_channels), PROGRESS_TEXT):
        if (is_finite := np.isfinite(data.stored[channel])).any():
            missing |= ~is_finite
    gaps = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2)
    if len(gaps) <= _MAX_GAPS:
        return gaps
    # Every record is as long as the one with the most annotations, so close gaps are joined.
    is_separate = gaps[1:, 0] - gaps[:-1, 1] > data.n_samples / _MAX_GAPS
    return np.column_stack(
        [gaps[np.append(True, is_separate), 0], gaps[np.append(is_separate, True), 1]]
    )


def _annotations(
    data: Dataset, gaps: np.ndarray, length: int, duration: Decimal, sample_bytes: int
) -> np.ndarray:
    """The annotation signal as (records, bytes): each record's time stamp and its events."""
    sample_seconds = float(duration) / length
    n_records = math.ceil(data.n_samples / length)
    events = [replace(event, onset=event.onset - data.start_time) for event in data.events]
    events += [
        Event(start * sample_seconds, (stop - start) * sample_seconds, MISSING_LABEL)
        for start, stop in gaps.tolist()
    ]
    if padding := n_records * length - data.n_samples:
        events.append(
            Event(data.n_samples * sample_seconds, padding * sample_seconds, PADDING_LABEL)
        )
    texts: dict[int, str] = defaultdict(str)
    for event in events:
        onset, duration_text = (
            np.format_float_positional(seconds, 9, trim="-", sign=signed)
            for seconds, signed in ((event.onset, True), (max(event.duration, 0), False))
        )
        label = "".join(c if c.isprintable() else " " for c in event.label)
        record = int(np.clip(event.onset // float(duration), 0, n_records - 1))
        # In EDF+, byte 0x15 precedes a duration, and 0x14 delimits the text of an annotation.
        timing = f"{onset}\x15{duration_text}" if event.duration > 0 else onset
        texts[record] += f"{timing}\x14{label}\x14\0"
    records = [f"+{i * duration:f}\x14\x14\0{texts.get(i, '')}".encode() for i in range(n_records)]
    size = math.ceil(max(map(len, records)) / sample_bytes) * sample_bytes
    return np.array(records, f"S{size}").view(np.uint8).reshape(n_records, size)
