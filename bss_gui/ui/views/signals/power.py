"""Power spectra by Welch's method."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import tracked
from bss_gui.core.sample_axis import SampleAxis

MAX_SEGMENT_LENGTH = 4096
MAX_VALUES = 1 << 24  # The segments of all channels together hold about this many values at most.
MIN_SEGMENTS, MAX_SEGMENTS = 16, 512
POWER_FLOOR = 1e-10  # The floor of a spectrum, as a fraction of the channel's peak power.


def segment_length(n_samples: int) -> int:
    """Return a segment length that is a power of two and leaves several segments to average."""
    quarter = 1 << max((n_samples // 4).bit_length() - 1, 0)
    return min(max(quarter, 64), MAX_SEGMENT_LENGTH, n_samples)


def frequency_axis(data: Dataset) -> SampleAxis:
    unit = "Hz" if data.sample_rate else "cycles per sample"
    bins_per_unit = segment_length(data.n_samples) / (data.sample_rate or 1)
    return SampleAxis("Frequency", unit, rate=bins_per_unit)


def power_spectra(data: Dataset) -> np.ndarray:
    """Return the power spectral density in dB, as (channels, segment_length // 2 + 1).

    The density is per cycle per sample. Segments overlap by half, except in a long recording, where
    a bounded number is spread evenly. Segments with missing values are skipped, and a channel with
    no power is NaN.
    """
    length = segment_length(data.n_samples)
    max_segments = np.clip(MAX_VALUES // (data.n_channels * length), MIN_SEGMENTS, MAX_SEGMENTS)
    n_segments = min(2 * data.n_samples // length - 1, max_segments)
    starts = np.linspace(0, data.n_samples - length, n_segments).astype(int)
    positions, window = starts[:, None] + np.arange(length), np.hanning(length + 2)[1:-1]
    decibels = np.full((data.n_channels, length // 2 + 1), np.nan, np.float32)
    for channel in tracked(range(data.n_channels), "Finding the power spectrum"):
        segments = data.read(channel, positions, dtype=float)
        segments = segments[np.isfinite(segments).all(1)]
        segments -= segments.mean(1, keepdims=True)
        power = (np.abs(np.fft.rfft(segments * window)) ** 2).sum(0)
        if power.any():
            power *= 2 / (len(segments) * (window**2).sum())
            decibels[channel] = 10 * np.log10(np.maximum(power, POWER_FLOOR * power.max()))
    return decibels
