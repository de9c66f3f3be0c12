"""Writes signals and their events as EDF+ or BDF+, with anonymous patient and date fields.

edfio writes only whole data records, and rounds a range under 1e-4 away, so it is not used here.
The format is described at https://www.edfplus.info/specs/edfplus.html.
"""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import strip_common_words
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import Event
from bss_gui.io.auxiliary_channels import AuxiliaryChannel, auxiliary_channels

PADDING = "BAD_ACQ_SKIP"  # This is MNE's annotation for the samples that pad the last record.
MISSING = "BAD_missing"  # EDF has no NaN.
STEP = "Writing the recording"
PREFILTERING = "prefiltering"  # The key in `Origin.header` of each channel's filter settings.
_MAX_RECORD_BYTES = 61_440  # The standard's limit, which some viewers enforce.
_NUMBER_WIDTH, _LABEL_WIDTH = 8, 16
_MAX_RECORD_SAMPLES = 1 << 16  # This counts the samples of one channel.
_MAX_GAPS = 1000
_BLOCK_VALUES = 1 << 20
_FILTER_SETTING = re.compile(r"\b(HP|LP):\s*(DC|[\d.]+)\s*(Hz)?;?", re.IGNORECASE)


@dataclass(frozen=True)
class _Signal:
    """The header fields of one signal."""

    name: str
    unit: str
    physical_range: tuple[str, str]
    relative_rate: Fraction = Fraction(1)


@dataclass(frozen=True, eq=False)
class _Records:
    """How the recording is divided into data records."""

    length: int  # The samples of one mixture in each record.
    duration: Decimal  # In seconds.
    annotations: np.ndarray  # The bytes of the annotation signal, (records, bytes).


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
    """Write a recording and its auxiliary channels, with 24 bits if the suffix is .bdf, else 16.

    The digital values span each channel's range. Missing samples are written as 0, or the nearest
    value in the range, and are annotated.
    """
    if not data.sample_rate:
        raise BssError("An EDF file needs a sampling rate. Set the rate, or export CSV.")
    width = 3 if path.suffix.lower() == ".bdf" else 2
    units = data.channel_units or ("",) * data.n_channels
    signals = [
        _Signal(data.channel_names[i], units[i], _physical_range(data.read(i)))
        for i in tracked(range(data.n_channels), STEP)
    ]
    auxiliary = [_auxiliary_signal(one, width) for one in auxiliary_channels(data)]
    all_signals = signals + [signal for signal, _ in auxiliary]
    records = _choose_records(data, [signal.relative_rate for signal in all_signals], width)
    length, count = records.length, len(records.annotations)
    block_records = max(_BLOCK_VALUES // (length * data.n_channels), 1)
    with path.open("wb") as file:
        file.write(_header(data, all_signals, records, width))
        for first in tracked(range(0, count, block_records), STEP):
            n = min(block_records, count - first)
            values = data.samples(slice(first * length, (first + n) * length), float)
            parts = [_encode(values, signals, n, length, width)]
            for signal, samples in auxiliary:
                size = int(length * signal.relative_rate)
                block = samples[min(first * size, len(samples) - 1) :][: n * size]
                parts.append(_encode(block[None].astype(float), [signal], n, size, width))
            file.write(np.hstack([*parts, records.annotations[first : first + n]]).tobytes())


def with_filters(
    prefiltering: str, high_pass: float, low_pass: float, notches: Sequence[float]
) -> str:
    """Add filters, where 0 means none, to the text of a channel's prefiltering field.

    Readers expect one HP and one LP setting, so the narrower of the old and the new is stated.
    """
    cut_offs = {"HP": [high_pass], "LP": [low_pass]}
    for kind, number, _ in _FILTER_SETTING.findall(prefiltering):
        with suppress(ValueError):
            cut_offs[kind.upper()].append(float(number))
    settings = [
        ("HP", max(cut_offs["HP"])),
        ("LP", min(filter(None, cut_offs["LP"]), default=0)),
        *(("N", notch) for notch in notches),
    ]
    words = [f"{kind}:{np.format_float_positional(hz, trim='-')}Hz" for kind, hz in settings if hz]
    return " ".join([*words, *_FILTER_SETTING.sub("", prefiltering).split()])


def _auxiliary_signal(channel: AuxiliaryChannel, width: int) -> tuple[_Signal, np.ndarray]:
    """The channel's header fields and values. Whole numbers, such as codes, are stored exactly."""
    values, levels = channel.values, 1 << 8 * width
    if (values % 1).any() or np.abs(values).max() >= 1 << 24:
        limits = _physical_range(values)
    else:
        if np.ptp(values) >= levels:  # BioSemi's status has 24 bits, with the triggers lowest.
            values = values.astype(np.int32) % levels
        is_signed = -levels // 2 <= values.min() and values.max() < levels // 2
        low = -levels // 2 if is_signed else int(values.min())
        limits = str(low), str(low + levels - 1)
    return _Signal(channel.name, channel.unit, limits, channel.relative_rate), values


def _encode(
    values: np.ndarray, signals: Sequence[_Signal], n_records: int, length: int, width: int
) -> np.ndarray:
    """Convert values (signals, samples) to bytes (records, bytes), padding the last record."""
    low, high = np.array([signal.physical_range for signal in signals], float).T[:, :, None]
    fractions = (np.nan_to_num(values, posinf=0, neginf=0) - low) / (high - low)
    levels = 1 << 8 * width
    digital = np.rint(fractions.clip(0, 1) * (levels - 1)) - levels // 2
    digital = np.pad(digital, [(0, 0), (0, n_records * length - values.shape[1])], "edge")
    by_record = digital.reshape(len(signals), n_records, length).swapaxes(0, 1)
    if width == 2:
        return by_record.astype("<i2", order="C").view(np.uint8).reshape(n_records, -1)
    as_bytes = by_record.astype("<i4", order="C")[..., None].view(np.uint8)
    return as_bytes[..., :width].reshape(n_records, -1)


def _choose_records(data: Dataset, relative_rates: Sequence[Fraction], width: int) -> _Records:
    """Divide the recording into data records.

    In order of priority, a record is within the size limit, gives the exact rate, needs no padding,
    and lasts about a second.
    """
    rate, gaps = data.sample_rate or 0, _gaps(data)
    # Every signal must have a whole number of samples in a record.
    shortest = math.lcm(*(ratio.denominator for ratio in relative_rates))
    lengths = np.arange(
        shortest, int(min(max(10 * rate, 10), _MAX_RECORD_SAMPLES)) + shortest + 1, shortest
    )
    seconds = lengths / rate
    decimals = _NUMBER_WIDTH - 2 - np.floor(np.log10(np.maximum(seconds, 1)))
    written = np.rint(seconds * 10**decimals) / 10**decimals
    usable = (np.abs(written / seconds - 1) <= 1e-4) & (decimals >= 0)
    if not usable.any():
        raise BssError(f"An EDF file cannot hold a sampling rate of {rate:g} Hz. Export CSV.")
    lengths, decimals, written = lengths[usable], decimals[usable], written[usable]
    # Readers find the rate by this division, so even its rounding error counts.
    errors = np.abs(lengths / written / rate - 1)
    errors = np.where(errors > 0, np.maximum(errors, 1e-12), 0)
    # Very short records would hold little but their time stamps.
    is_padded = (data.n_samples % lengths > 0) | (lengths < min(rate / 100, 8))
    signal_bytes, annotation_bytes = lengths * width * float(sum(relative_rates)), 0
    while True:
        # If no record is small enough, the smallest is taken.
        excess = np.maximum(signal_bytes + annotation_bytes - _MAX_RECORD_BYTES, 0)
        best = np.lexsort([np.abs(np.log(written)), is_padded, errors, excess])[0]
        length = int(lengths[best])
        duration = Decimal(f"{written[best]:.{int(decimals[best])}f}").normalize()
        annotations = _annotations(data, gaps, length, duration, width)
        if excess[best] or signal_bytes[best] + annotations.shape[1] <= _MAX_RECORD_BYTES:
            return _Records(length, duration, annotations)
        annotation_bytes = annotations.shape[1]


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


def _header(data: Dataset, signals: Sequence[_Signal], records: _Records, width: int) -> bytes:
    kind, version = ("BDF", "\xffBIOSEMI") if width == 3 else ("EDF", "0")
    n, (count, annotation_bytes) = len(signals) + 1, records.annotations.shape
    lows, highs = zip(*(signal.physical_range for signal in signals), ("-1", "1"), strict=True)
    lengths = [int(records.length * signal.relative_rate) for signal in signals]
    limit, prefiltering = 1 << 8 * width - 1, data.origin.header.get(PREFILTERING, {})
    fields: list[tuple[int, Sequence[object]]] = [
        (8, [version]),
        # These are the standard's values for unknown fields.
        (80, ["X X X X", "Startdate X X X X"]),
        (8, ["01.01.85", "00.00.00", 256 * (n + 1)]),
        (44, [f"{kind}+C"]),
        (8, [count, f"{records.duration:f}"]),
        (4, [n]),
        (_LABEL_WIDTH, [*_labels([signal.name for signal in signals]), f"{kind} Annotations"]),
        (80, [""] * n),
        (8, [*(_ascii(signal.unit) for signal in signals), ""]),
        (8, [*lows, *highs, *[-limit] * n, *[limit - 1] * n]),
        (80, [*(_ascii(prefiltering.get(signal.name, "")) for signal in signals), ""]),
        (8, [*lengths, annotation_bytes // width]),
        (32, [""] * n),
    ]
    text = "".join(f"{item!s:{size}.{size}}" for size, items in fields for item in items)
    return text.encode("latin-1")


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
