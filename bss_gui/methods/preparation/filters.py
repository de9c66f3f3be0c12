"""High-pass, low-pass and notch filters for recordings. They shift nothing in time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked

BUTTERWORTH_ORDER = 4
NOTCH_QUALITY = 30  # The notch's frequency over its width.
LOWEST_CUT_OFF = 1e-6  # Of the sampling rate. Lower ones are lost in the coefficients' rounding.
SETTLING_TIME_CONSTANTS = 5
PIECE = 1 << 20  # Samples filtered between two reports of progress.


def design(
    data: Dataset, high_pass: float, low_pass: float, notches: Sequence[float]
) -> np.ndarray | None:
    """Second-order sections for these frequencies in hertz, of which 0 is off. None if all are."""
    wanted = [("high-pass", high_pass), ("low-pass", low_pass), *(("notch", f) for f in notches)]
    wanted = [(kind, hertz) for kind, hertz in wanted if hertz]
    if not wanted:
        return None
    for kind, hertz in wanted:
        _check_frequency(data, kind, hertz)
    if high_pass >= low_pass > 0:
        raise BssError(
            f"A high-pass at {high_pass:g} Hz and a low-pass at {low_pass:g} Hz leave nothing. "
            "Put the high-pass below the low-pass."
        )
    from scipy.signal import butter, iirnotch

    rate = data.sample_rate
    return np.vstack(
        [
            np.concatenate(iirnotch(hertz, NOTCH_QUALITY, rate))
            if kind == "notch"
            else butter(BUTTERWORTH_ORDER, hertz, kind.replace("-", ""), fs=rate, output="sos")
            for kind, hertz in wanted
        ]
    )


def filtered(data: Dataset, sections: np.ndarray) -> Dataset:
    """Each channel filtered forwards and then backwards. Missing values stay missing."""
    stored = np.empty(data.stored.shape, np.result_type(data.stored.dtype, np.float32))
    slowest_pole = max(np.abs(np.roots(section[3:])).max() for section in sections)
    padding = int(min(SETTLING_TIME_CONSTANTS / (1 - slowest_pole), data.n_samples - 1))
    for channel in tracked(range(data.n_channels), "Filtering"):
        values = data.read(channel, dtype=float)
        known = np.isfinite(values)
        if known.any() and not known.all():
            values = np.interp(np.arange(len(values)), np.flatnonzero(known), values[known])
        # The filter's rounding would turn a dead channel into a live one.
        if values.min() == values.max():
            passes_level = np.prod(sections[:, :3].sum(1)) != 0
            stored[channel] = values[0] if passes_level else 0
        else:
            values = np.pad(values, padding, "reflect")
            for direction in (1, -1):
                _filter_in_place(values[::direction], sections, channel / data.n_channels)
            stored[channel] = values[padding : padding + data.n_samples]
        stored[channel, ~known] = np.nan
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _filter_in_place(values: np.ndarray, sections: np.ndarray, share_done: float) -> None:
    from scipy.signal import sosfilt, sosfilt_zi

    state = sosfilt_zi(sections) * values[0]
    for start in range(0, len(values), PIECE):
        report_progress(share_done, "Filtering")
        piece = values[start : start + PIECE]
        piece[:], state = sosfilt(sections, piece, zi=state)


def _check_frequency(data: Dataset, kind: str, hertz: float) -> None:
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
    if hertz >= rate / 2:
        raise BssError(
            f"The {kind} filter's {hertz:g} Hz is not below half the sample rate of {rate:g} Hz. "
            f"Choose a frequency under {rate / 2:g} Hz."
        )
    if hertz < LOWEST_CUT_OFF * rate:
        raise BssError(
            f"The {kind} filter's {hertz:g} Hz is too low for a sample rate of {rate:g} Hz. "
            f"Choose at least {LOWEST_CUT_OFF * rate:g} Hz."
        )
