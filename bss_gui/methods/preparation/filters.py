"""Zero-phase high-pass, low-pass and notch filters for recordings such as EEG."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked

BUTTERWORTH_ORDER = 4
NOTCH_QUALITY = 30  # The Q factor, which is the centre frequency divided by the bandwidth.
# A cut-off below this fraction of the sample rate is lost to rounding in the filter coefficients.
MIN_CUT_OFF = 1e-6
# The signal is padded for this long, so that the filter's transient decays before it starts.
SETTLING_TIME_CONSTANTS = 5
BLOCK_SAMPLES = 1 << 20  # This many samples are filtered between two progress reports.


def design(
    data: Dataset, high_pass: float, low_pass: float, notches: Sequence[float]
) -> np.ndarray | None:
    """Design the filters as one cascade of second-order sections, shaped (sections, 6).

    Frequencies are in hertz, and 0 turns a filter off. Return None if all filters are off.
    """
    requested = [("high-pass", high_pass), ("low-pass", low_pass), *(("notch", f) for f in notches)]
    requested = [(kind, frequency) for kind, frequency in requested if frequency]
    if not requested:
        return None
    for kind, frequency in requested:
        _check_frequency(data, kind, frequency)
    if high_pass >= low_pass > 0:
        raise BssError(
            f"A high-pass at {high_pass:g} Hz and a low-pass at {low_pass:g} Hz leave nothing. "
            "Put the high-pass below the low-pass."
        )
    from scipy.signal import butter, iirnotch

    rate = data.sample_rate
    return np.vstack(
        [
            np.concatenate(iirnotch(frequency, NOTCH_QUALITY, rate))
            if kind == "notch"
            else butter(BUTTERWORTH_ORDER, frequency, kind.replace("-", ""), fs=rate, output="sos")
            for kind, frequency in requested
        ]
    )


def discontinuities(data: Dataset) -> tuple[int, ...]:
    """The first sample after each pause or cut in a recording, in increasing order."""
    events = [event for event in data.events if event.is_boundary and data.sample_rate]
    times = (time for event in events for time in (event.onset, event.onset + event.duration))
    # EEGLAB puts a boundary halfway between two samples, and other programs on the later one.
    # Subtracting a quarter before rounding up gives that later sample in both cases.
    samples = {math.ceil(data.sample_axis.sample_at(time) - 0.25) for time in times}
    return tuple(sorted(sample for sample in samples if 0 < sample < data.n_samples))


def filtered(data: Dataset, sections: np.ndarray, breaks: Sequence[int] = ()) -> Dataset:
    """Filter each channel forwards and backwards, which cancels the phase shift.

    The stretches between the `breaks` are filtered separately, since the step at a discontinuity
    would make the filter ring. Missing values are interpolated for the filter, and are NaN again
    in the result.
    """
    stored = np.empty(data.stored.shape, np.result_type(data.stored.dtype, np.float32))
    # A pole of magnitude r decays with a time constant of about 1 / (1 - r) samples.
    slowest_pole = max(np.abs(np.roots(section[3:])).max() for section in sections)
    padding = int(SETTLING_TIME_CONSTANTS / (1 - slowest_pole))
    for channel in tracked(range(data.n_channels), "Filtering"):
        parts = np.split(data.read(channel, dtype=float), breaks)
        done = channel / data.n_channels
        stored[channel] = np.concatenate(
            [_filter_segment(part, sections, padding, done) for part in parts if len(part)]
        )
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _filter_segment(
    values: np.ndarray, sections: np.ndarray, padding: int, fraction_done: float
) -> np.ndarray:
    is_finite, count = np.isfinite(values), len(values)
    if is_finite.any() and not is_finite.all():
        values = np.interp(np.arange(count), np.flatnonzero(is_finite), values[is_finite])
    # A constant signal must stay exactly constant, but filtering would add rounding noise.
    if values.min() == values.max():
        passes_dc = np.prod(sections[:, :3].sum(1)) != 0
        return np.where(is_finite, values[0] if passes_dc else 0, np.nan)
    padding = min(padding, count - 1)
    values = np.pad(values, padding, "reflect")
    for direction in (1, -1):
        _filter_in_place(values[::direction], sections, fraction_done)
    values = values[padding : padding + count]
    values[~is_finite] = np.nan
    return values


def _filter_in_place(values: np.ndarray, sections: np.ndarray, fraction_done: float) -> None:
    from scipy.signal import sosfilt, sosfilt_zi

    state = sosfilt_zi(sections) * values[0]
    for start in range(0, len(values), BLOCK_SAMPLES):
        report_progress(fraction_done, "Filtering")
        block = values[start : start + BLOCK_SAMPLES]
        block[:], state = sosfilt(sections, block, zi=state)


def _check_frequency(data: Dataset, kind: str, frequency: float) -> None:
    if not data.is_signal:
        raise BssError(
            f"A {kind} filter needs a recording with a sample rate, and these are images. "
            "Turn the filter off."
        )
    if not (rate := data.sample_rate):
        raise BssError(
            f"A {kind} filter needs the sample rate, and this data has none. Give the rate, or "
            "turn the filter off."
        )
    if frequency >= rate / 2:
        raise BssError(
            f"The {kind} filter's {frequency:g} Hz is not below half the sample rate of "
            f"{rate:g} Hz. Choose a frequency under {rate / 2:g} Hz."
        )
    if frequency < MIN_CUT_OFF * rate:
        raise BssError(
            f"The {kind} filter's {frequency:g} Hz is too low for a sample rate of {rate:g} Hz. "
            f"Choose at least {MIN_CUT_OFF * rate:g} Hz."
        )
