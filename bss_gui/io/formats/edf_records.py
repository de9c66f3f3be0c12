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

PADDING = "BAD_ACQ_SKIP"  # This is MNE's annotation for the samples that pad the last record.
MISSING = "BAD_missing"  # EDF has no NaN.
STEP = "Writing the recording"
_MAX_RECORD_BYTES = 61_440  # The standard's limit, which some viewers enforce.
NUMBER_WIDTH = 8  # The characters of a number in the header.
_MAX_RECORD_SAMPLES = 1 << 16  # This counts the samples of one channel.
_MAX_GAPS = 1000


@dataclass(frozen=True, eq=False)
class Records:
    """How the recording is divided into data records."""

    length: int  # The samples of one mixture in each record.
    duration: Decimal  # In seconds.
    annotations: np.ndarray  # The bytes of the annotation signal, (records, bytes).


def choose_records(data: Dataset, relative_rates: Sequence[Fraction], width: int) -> Records:
    """Divide the recording into data records.

    In order of priority, a record is within the size limit, gives the exact rate, needs the least
    padding, and lasts about a second.
    """
    rate, gaps = data.sample_rate or 0, _gaps(data)
    # Every signal must have a whole number of samples in a record.
    shortest = math.lcm(*(ratio.denominator for ratio in relative_rates))
    lengths = np.arange(
        shortest, int(min(max(10 * rate, 10), _MAX_RECORD_SAMPLES)) + shortest + 1, shortest
    )
    seconds = lengths / rate
    decimals = NUMBER_WIDTH - 2 - np.floor(np.log10(np.maximum(seconds, 1)))
    written = np.rint(seconds * 10**decimals) / 10**decimals
    usable = (np.abs(written / seconds - 1) <= 1e-4) & (decimals >= 0)
    if not usable.any():
        raise BssError(f"An EDF file cannot hold a sampling rate of {rate:g} Hz. Export CSV.")
    lengths, decimals, written = lengths[usable], decimals[usable], written[usable]
    # Readers find the rate by this division, so even its rounding error counts.
    errors = np.abs(lengths / written / rate - 1)
    errors = np.where(errors > 0, np.maximum(errors, 1e-12), 0)
    # Very short records would hold little but their time stamps.
    padding = -data.n_samples % lengths
    is_short = lengths < np.where(padding, rate / 10, min(rate / 100, 8))
    signal_bytes, annotation_bytes = lengths * width * float(sum(relative_rates)), 0
    while True:
        # If no record is small enough, the smallest is taken.
        excess = np.maximum(signal_bytes + annotation_bytes - _MAX_RECORD_BYTES, 0)
        best = np.lexsort([np.abs(np.log(written)), padding, is_short, errors, excess])[0]
        length = int(lengths[best])
        duration = Decimal(f"{written[best]:.{int(decimals[best])}f}").normalize()
        annotations = _annotations(data, gaps, length, duration, width)
        if excess[best] or signal_bytes[best] + annotations.shape[1] <= _MAX_RECORD_BYTES:
            return Records(length, duration, annotations)
        annotation_bytes = annotations.shape[1]


def _gaps(data: Dataset) -> np.ndarray:
    """The start and stop, as (gaps, 2), of each run of samples that is missing in any channel.

    Channels with no values at all are ignored.
    """
    missing = np.zeros(data.n_samples, bool)
    for channel in tracked(range(data.n_channels), STEP):
        if (known := np.isfinite(data.stored[channel])).any():
            missing |= ~known
    gaps = np.flatnonzero(np.diff(missing, prepend=False, append=False)).reshape(-1, 2)
    if len(gaps) <= _MAX_GAPS:
        return gaps
    # Every record is as long as the one with the most annotations, so close gaps are joined.
    is_separate = gaps[1:, 0] - gaps[:-1, 1] > data.n_samples / _MAX_GAPS
    return np.column_stack(
        [gaps[np.append(True, is_separate), 0], gaps[np.append(is_separate, True), 1]]
    )


def _annotations(
    data: Dataset, gaps: np.ndarray, length: int, duration: Decimal, width: int
) -> np.ndarray:
    """The annotation signal as (records, bytes): each record's time stamp and its events."""
    step, count = float(duration) / length, -(-data.n_samples // length)
    events = [replace(event, onset=event.onset - data.start_time) for event in data.events]
    events += [Event(start * step, (stop - start) * step, MISSING) for start, stop in gaps.tolist()]
    if padding := count * length - data.n_samples:
        events.append(Event(data.n_samples * step, padding * step, PADDING))
    texts: dict[int, str] = defaultdict(str)
    for event in events:
        onset, duration_text = (
            np.format_float_positional(seconds, 9, trim="-", sign=signed)
            for seconds, signed in ((event.onset, True), (max(event.duration, 0), False))
        )
        label = "".join(c if c.isprintable() else " " for c in event.label)
        record = int(np.clip(event.onset // float(duration), 0, count - 1))
        texts[record] += (
            onset + f"\x15{duration_text}" * bool(event.duration > 0) + f"\x14{label}\x14\0"
        )
    records = [f"+{i * duration:f}\x14\x14\0{texts.get(i, '')}".encode() for i in range(count)]
    size = -(-max(map(len, records)) // width) * width
    return np.array(records, f"S{size}").view(np.uint8).reshape(count, size)
