"""Writes signals and their events as EDF+ or BDF+, with anonymous patient and date fields.

edfio writes only whole data records, and rounds a range under 1e-4 away, so it is not used here.
The format is described at https://www.edfplus.info/specs/edfplus.html.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from pathlib import Path

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import ascii_text, strip_common_words
from bss_gui.core.progress import tracked
from bss_gui.io.auxiliary_channels import AuxiliaryChannel, auxiliary_channels
from bss_gui.io.formats.edf_records import NUMBER_WIDTH, PROGRESS_TEXT, Records, choose_records

PREFILTERING_KEY = "prefiltering"  # The key in `Origin.header` of each channel's filter settings.
_LABEL_WIDTH = 16
_BLOCK_VALUES = 1 << 20  # Encoding in blocks bounds the memory, and lets the user cancel.
_MAX_EXACT_FLOAT32 = 1 << 24  # Above this, float32 cannot represent every integer.
_FILTER_SETTING = re.compile(r"\b(HP|LP):\s*(DC|[\d.]+)\s*(Hz)?;?", re.IGNORECASE)


@dataclass(frozen=True)
class _Signal:
    """The header fields of one signal."""

    name: str
    unit: str
    physical_range: tuple[str, str]
    relative_rate: Fraction = Fraction(1)  # Its sampling rate divided by that of the dataset.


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
    sample_bytes = 3 if path.suffix.lower() == ".bdf" else 2
    units = data.channel_units or ("",) * data.n_channels
    signals = [
        _Signal(data.channel_names[i], units[i], _physical_range(data.read(i)))
        for i in tracked(range(data.n_channels), PROGRESS_TEXT)
    ]
    auxiliary = [_auxiliary_signal(channel, sample_bytes) for channel in auxiliary_channels(data)]
    all_signals = signals + [signal for signal, _ in auxiliary]
    records = choose_records(data, [signal.relative_rate for signal in all_signals], sample_bytes)
    length, total_records = records.length, len(records.annotations)
    block_records = max(_BLOCK_VALUES // (length * data.n_channels), 1)
    with path.open("wb") as file:
        file.write(_header(data, all_signals, records, sample_bytes))
        for first_record in tracked(range(0, total_records, block_records), PROGRESS_TEXT):
            n_records = min(block_records, total_records - first_record)
            end_record = first_record + n_records
            values = data.samples(slice(first_record * length, end_record * length), float)
            parts = [_encode(values, signals, n_records, length, sample_bytes)]
            for signal, samples in auxiliary:
                size = int(length * signal.relative_rate)
                block = samples[min(first_record * size, len(samples) - 1) :][: n_records * size]
                parts.append(
                    _encode(block[None].astype(float), [signal], n_records, size, sample_bytes)
                )
            file.write(np.hstack([*parts, records.annotations[first_record:end_record]]).tobytes())


def with_filters(
    prefiltering: str, high_pass: float, low_pass: float, notches: Sequence[float]
) -> str:
    """Add cut-off frequencies in hertz, where 0 means none, to a channel's prefiltering field.

    Readers expect one high-pass (HP) and one low-pass (LP) setting, so of the old and the new value
    the one that gives the narrower passband is stated.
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


def _auxiliary_signal(channel: AuxiliaryChannel, sample_bytes: int) -> tuple[_Signal, np.ndarray]:
    """The channel's header fields and values. Whole numbers, such as codes, are stored exactly."""
    values, levels = channel.values, 2 ** (8 * sample_bytes)
    if (values % 1).any() or np.abs(values).max() >= _MAX_EXACT_FLOAT32:
        limits = _physical_range(values)
    else:
        if np.ptp(values) >= levels:  # BioSemi's status has 24 bits, with the triggers lowest.
            values = values.astype(np.int32) % levels
        is_signed = -levels // 2 <= values.min() and values.max() < levels // 2
        low = -levels // 2 if is_signed else int(values.min())
        limits = str(low), str(low + levels - 1)
    return _Signal(channel.name, channel.unit, limits, channel.relative_rate), values


def _encode(
    values: np.ndarray, signals: Sequence[_Signal], n_records: int, length: int, sample_bytes: int
) -> np.ndarray:
    """Convert values (signals, samples) to bytes (records, bytes), padding the last record."""
    low, high = np.array([signal.physical_range for signal in signals], float).T[:, :, None]
    fractions = (np.nan_to_num(values, posinf=0, neginf=0) - low) / (high - low)
    levels = 2 ** (8 * sample_bytes)
    digital = np.rint(fractions.clip(0, 1) * (levels - 1)) - levels // 2
    digital = np.pad(digital, [(0, 0), (0, n_records * length - values.shape[1])], "edge")
    by_record = digital.reshape(len(signals), n_records, length).swapaxes(0, 1)
    if sample_bytes == 2:
        return by_record.astype("<i2", order="C").view(np.uint8).reshape(n_records, -1)
    as_bytes = by_record.astype("<i4", order="C")[..., None].view(np.uint8)
    return as_bytes[..., :sample_bytes].reshape(n_records, -1)


def _physical_range(values: np.ndarray) -> tuple[str, str]:
    """The header's physical minimum and maximum, rounded outwards and never equal."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    ends = _format_field(low, ROUND_FLOOR), _format_field(high, ROUND_CEILING)
    return ends if low < high else (ends[0], _format_field(high + (abs(high) or 1), ROUND_CEILING))


def _format_field(number: float, rounding: str) -> str:
    """Format a number with as many digits as fit in a header field."""
    rounded = (Context(digits, rounding).create_decimal(number) for digits in range(8, 0, -1))
    texts = (format(candidate.normalize(), style) for candidate in rounded for style in "fE")
    return next(text for text in texts if len(text) <= NUMBER_WIDTH)


def _header(
    data: Dataset, signals: Sequence[_Signal], records: Records, sample_bytes: int
) -> bytes:
    kind, version = ("BDF", "\xffBIOSEMI") if sample_bytes == 3 else ("EDF", "0")
    n_signals = len(signals) + 1  # The annotations count as a signal.
    n_records, annotation_bytes = records.annotations.shape
    lows, highs = zip(*(signal.physical_range for signal in signals), ("-1", "1"), strict=True)
    lengths = [int(records.length * signal.relative_rate) for signal in signals]
    digital_limit = 2 ** (8 * sample_bytes - 1)
    prefiltering = data.origin.header.get(PREFILTERING_KEY, {})
    # Each entry is a field width in characters, and the consecutive values of that width.
    fields: list[tuple[int, Sequence[object]]] = [
        (8, [version]),
        # These are the standard's values for an unknown patient, recording, date and time.
        (80, ["X X X X", "Startdate X X X X"]),
        (8, ["01.01.85", "00.00.00", 256 * (n_signals + 1)]),
        (44, [f"{kind}+C"]),  # C marks a continuous recording.
        (8, [n_records, f"{records.duration:f}"]),
        (4, [n_signals]),
        (_LABEL_WIDTH, [*_labels([signal.name for signal in signals]), f"{kind} Annotations"]),
        (80, [""] * n_signals),  # The transducer types.
        (8, [*(ascii_text(signal.unit) for signal in signals), ""]),
        (8, [*lows, *highs, *[-digital_limit] * n_signals, *[digital_limit - 1] * n_signals]),
        (80, [*(ascii_text(prefiltering.get(signal.name, "")) for signal in signals), ""]),
        (8, [*lengths, annotation_bytes // sample_bytes]),
        (32, [""] * n_signals),  # These fields are reserved.
    ]
    text = "".join(f"{item!s:{size}.{size}}" for size, items in fields for item in items)
    return text.encode("latin-1")


def _labels(names: Sequence[str]) -> list[str]:
    """Channel labels that fit the header's field, numbered if truncation would make two equal."""
    labels = [ascii_text(name) for name in names]
    if len(labels) > 1 and max(map(len, labels)) > _LABEL_WIDTH:
        labels = strip_common_words(labels)
    if len({label[:_LABEL_WIDTH] for label in labels}) < len(set(names)):
        labels = [f"{i} {label}" for i, label in enumerate(labels, 1)]
    return labels
