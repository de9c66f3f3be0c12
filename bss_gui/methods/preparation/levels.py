"""Intensity corrections: dark level subtraction, gain equalisation and baseline subtraction."""

from dataclasses import replace

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked

SAMPLED_VALUES = 1_000_000
MIN_SAMPLES = 2_000


def checked_dark_levels(data: Dataset, level: float) -> np.ndarray:
    """Repeat the user's dark level for each channel, and reject one that exceeds the signal."""
    brightest = np.nanmax(_sample_values(data), initial=0)
    if level >= brightest > 0:
        raise BssError(
            f"The dark level, {level:g}, is above the signal, which reaches about "
            f"{brightest:.4g}. Give the value that the detector reads in the dark, or 0."
        )
    return np.full(data.n_channels, level)


def subtract_dark_levels(data: Dataset, levels: np.ndarray, *, keep_blanks: bool) -> Dataset:
    """Subtract one level per channel. With `keep_blanks`, pixels that are 0 in all stay 0."""
    intercepts = 0 if data.intercepts is None else data.intercepts
    corrected = replace(data, intercepts=intercepts - levels[:, None])
    if not keep_blanks:
        return corrected
    blanks = np.flatnonzero(data.read(0) == 0)
    for channel in range(1, data.n_channels):
        if blanks.size:
            blanks = blanks[data.read(channel).ravel()[blanks] == 0]
    if not blanks.size:
        return corrected
    stored = corrected.values
    stored.reshape(data.n_channels, -1)[:, blanks] = 0
    return replace(data, stored=stored, slopes=None, intercepts=None)


def equalising_gains(data: Dataset) -> np.ndarray:
    """The gains, as (channels,), that give all channels the same mean magnitude.

    A blank channel gets a gain of 1.
    """
    levels = np.array(
        [_winsorised_mean(row[~np.isnan(row)]) for row in np.abs(_sample_values(data))]
    )
    nonzero = levels > 0
    gains = np.ones(data.n_channels)
    if nonzero.any():
        gains[nonzero] = levels[nonzero].mean() / levels[nonzero]
    return gains


def apply_gains(data: Dataset, gains: np.ndarray) -> Dataset:
    gains = gains[:, None]
    return replace(
        data,
        slopes=gains if data.slopes is None else data.slopes * gains,
        intercepts=None if data.intercepts is None else data.intercepts * gains,
    )


def subtract_baseline(data: Dataset, count: int) -> Dataset:
    """Subtract the mean of the first `count` frames from every frame."""
    dtype = np.result_type(data.stored.dtype, np.float32)
    stored = np.empty(data.stored.shape, dtype)
    rows = stored.reshape(data.n_channels, -1)
    for chunk in tracked(list(data.chunks()), "Subtracting the baseline"):
        samples = data.samples(chunk, dtype)
        finite = np.isfinite(samples[:count])
        with np.errstate(invalid="ignore"):  # With no baseline value at all, the pixel is NaN.
            baseline = samples[:count].sum(0, where=finite) / finite.sum(0, dtype)
            np.subtract(samples, baseline, out=rows[:, chunk])
    return replace(data, stored=stored, slopes=None, intercepts=None)


def _sample_values(data: Dataset) -> np.ndarray:
    """An evenly spaced sample, as (channels, samples), with NaN for non-finite values."""
    count = max(SAMPLED_VALUES // data.n_channels, MIN_SAMPLES)
    # The stride is made odd, so that it does not visit the same columns in every row.
    positions = slice(0, data.n_samples, data.n_samples // count | 1)
    samples = data.samples(positions, float)
    return np.where(np.isfinite(samples), samples, np.nan)


def _winsorised_mean(magnitudes: np.ndarray) -> float:
    """The mean after clipping the highest values, which makes it robust to hot pixels."""
    if not magnitudes.any():
        return 0.0
    return float(np.minimum(magnitudes, np.quantile(magnitudes[magnitudes > 0], 0.995)).mean())
