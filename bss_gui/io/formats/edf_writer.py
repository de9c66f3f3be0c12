"""Writes signals and their events as EDF+, leaving the patient and date fields anonymous.

edfio writes only whole data records, and rounds a range under 1e-4 away, so it is not used here.
The format is described at https://www.edfplus.info/specs/edfplus.html.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import strip_common_words
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import Event

PADDING = "BAD_ACQ_SKIP"  # This is MNE's annotation for the samples that pad the last record.
MISSING = "BAD_missing"  # EDF has no NaN.
STEP = "Writing the recording"
_DIGITAL_MIN, _DIGITAL_MAX = -32768, 32767
_NUMBER_WIDTH, _LABEL_WIDTH = 8, 16
_MAX_RECORD_SAMPLES = 1 << 16  # This counts the samples of one channel.
_MAX_GAPS = 1000
_BLOCK_VALUES = 1 << 20


def write(
    maps: np.ndarray, names: Sequence[str], data: Dataset, path: Path, units: Sequence[str] = ()
) -> None:
    """Write signals (n, samples) with the sampling rate and events of the recording `data`."""
    signals = Dataset(
        np.atleast_2d(maps),
        sample_rate=data.sample_rate,
        start_time=data.start_time,
        channel_names=tuple(names),
        channel_units=tuple(units),
        events=data.events,
    )
    write_edf(signals, path)


def write_edf(data: Dataset, path: Path) -> None:
    """Write a recording with 16-bit values that span each channel's range.

    Missing samples are written as 0, or the nearest value in the range, and are annotated.
    """
    if not data.sample_rate:
        raise BssError("An EDF file needs a sampling rate. Set the rate, or export CSV.")
    length, duration = _choose_record(data.n_samples, data.sample_rate)
    count = -(-data.n_samples // length)
    channels = tracked(range(data.n_channels), STEP)
    ranges = [_physical_range(data.read(i)) for i in channels]
    annotation_signal = _annotations(data, _gaps(data), length, duration, count)
    low, high = np.array(ranges, float).T[:, :, None]
    block_records = max(_BLOCK_VALUES // (length * data.n_channels), 1)
    with path.open("wb") as file:
        file.write(_header(data, ranges, length, duration, annotation_signal.shape))
        for first in tracked(range(0, count, block_records), STEP):
            values = data.samples(slice(first * length, (first + block_records) * length), float)
            fractions = (np.nan_to_num(values, posinf=0, neginf=0) - low) / (high - low)
            digital = np.rint(
                fractions.clip(0, 1) * (_DIGITAL_MAX - _DIGITAL_MIN) + _DIGITAL_MIN
            ).astype("<i2")
            digital = np.pad(digital, [(0, 0), (0, -values.shape[1] % length)], "edge")
            records = digital.reshape(data.n_channels, -1, length).swapaxes(0, 1)
            signals = records.reshape(len(records), -1)
            file.write(
                np.hstack([signals, annotation_signal[first : first + block_records]]).tobytes()
            )


def _choose_record(n_samples: int, rate: float) -> tuple[int, Decimal]:
    """The number of samples and the seconds in a data record.

    In order of priority, a record gives the exact rate, needs no padding, and lasts about a second.
    """
    lengths = np.arange(1, min(max(10 * rate, 10), _MAX_RECORD_SAMPLES) + 1, dtype=int)
    seconds = lengths / rate
    decimals = _NUMBER_WIDTH - 2 - np.floor(np.log10(np.maximum(seconds, 1)))
    written = np.rint(seconds * 10**decimals) / 10**decimals
    errors = np.maximum(np.abs(written / seconds - 1), 1e-12)
    # Very short records would hold little but their time stamps.
    is_padded = (n_samples % lengths > 0) | (lengths < min(rate / 100, 8))
    best = np.lexsort([np.abs(np.log(seconds)), is_padded, errors])[0]
    if errors[best] > 1e-4 or decimals[best] < 0:
        raise BssError(f"An EDF file cannot hold a sampling rate of {rate:g} Hz. Export CSV.")
    return int(lengths[best]), Decimal(f"{written[best]:.{int(decimals[best])}f}").normalize()


def _physical_range(values: np.ndarray) -> tuple[str, str]:
    """The header's physical minimum and maximum, rounded outwards and never equal."""
    known = values[np.isfinite(values)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 0.0)
    ends = _format_field(low, ROUND_FLOOR), _format_field(high, ROUND_CEILING)
    return ends if low < high else (ends[0], _format_field(high + (abs(high) or 1), ROUND_CEILING))


def _format_field(number: float, rounding: str) -> str:
    """Format a number with as many digits as fit in a header field."""
    rounded = (Context(digits, rounding).create_decimal(number) for digits in range(8, 0, -1))
    texts = (format(each.normalize(), style) for each in rounded for style in "fE")
    return next(text for text in texts if len(text) <= _NUMBER_WIDTH)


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
    data: Dataset, gaps: np.ndarray, length: int, duration: Decimal, count: int
) -> np.ndarray:
    """The annotation signal as (records, samples): each record's time stamp and its events."""
    step = float(duration) / length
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
    width = -(-max(map(len, records)) // 2)
    return np.array(records, f"S{2 * width}").view("<i2").reshape(count, width)


def _header(
    data: Dataset,
    ranges: Sequence[tuple[str, str]],
    length: int,
    duration: Decimal,
    annotation_shape: tuple[int, ...],
) -> bytes:
    n, (count, annotation_length) = data.n_channels + 1, annotation_shape
    lows, highs = zip(*ranges, ("-1", "1"), strict=True)
    fields: list[tuple[int, Sequence[object]]] = [
        (8, ["0"]),
        # These are the standard's values for unknown fields.
        (80, ["X X X X", "Startdate X X X X"]),
        (8, ["01.01.85", "00.00.00", 256 * (n + 1)]),
        (44, ["EDF+C"]),
        (8, [count, f"{duration:f}"]),
        (4, [n]),
        (_LABEL_WIDTH, [*_labels(data.channel_names), "EDF Annotations"]),
        (80, [""] * n),
        (8, [*map(_ascii, data.channel_units or [""] * data.n_channels), ""]),
        (8, [*lows, *highs, *[_DIGITAL_MIN] * n, *[_DIGITAL_MAX] * n]),
        (80, [""] * n),
        (8, [*[length] * data.n_channels, annotation_length]),
        (32, [""] * n),
    ]
    return "".join(f"{item!s:{size}.{size}}" for size, items in fields for item in items).encode()


def _labels(names: Sequence[str]) -> list[str]:
    """Channel labels that fit the header's field, numbered if truncation would make two equal."""
    labels = [_ascii(name) for name in names]
    if len(labels) > 1 and max(map(len, labels)) > _LABEL_WIDTH:
        labels = strip_common_words(labels)
    if len({label[:_LABEL_WIDTH] for label in labels}) < len(set(names)):
        labels = [f"{i} {label}" for i, label in enumerate(labels, 1)]
    return labels


def _ascii(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).replace("μ", "u").replace("°", "deg")
    return "".join(c for c in plain if c.isascii() and c.isprintable())
