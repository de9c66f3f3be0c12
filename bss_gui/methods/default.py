"""Choosing the separation method when the user names none.

CAMNS needs non-negative sources. Images and non-negative signals such as spectra have them, but
oscillating recordings such as EEG, ECG and sound do not, and go to kernel MCCA. An MRI exam has
more tissues than contrasts, which no linear unmixing can separate, so it gets tissue maps.
"""

import math
import re

import numpy as np

from bss_gui.core.dataset import CHUNK_VALUES, Dataset
from bss_gui.methods.arrays import negative_energy_fraction, polynomial_basis
from bss_gui.methods.exam import is_exam
from bss_gui.methods.sampling.even import random_positions

PROBED_CHANNELS = 64
PROBED_SAMPLES = 4096
N_SEGMENTS, MAX_SEGMENT_LENGTH, MIN_SEGMENT_LENGTH = 8, 2048, 32
# The fraction of the first principal component's energy that is negative is one half in a symmetric
# signal. Above the first limit CAMNS would refuse it, and below the second it is one-sided.
SIGNED_FRACTION, ONE_SIDED_FRACTION = 0.25, 0.03
NEAR_ZERO = 0.1  # A value below this fraction of its channel's peak counts as zero.
MIN_ZERO_FRACTION = 0.1  # Non-negative sources are all near zero in this fraction of the samples.
MIN_NEGATIVE_FRACTION = 0.25  # A channel is signed if this fraction of its values is negative.
MAX_RIPPLE_ENERGY = 1 / 16  # An oscillation with less of the energy sits on an offset or a drift.
MIN_CYCLES = 3  # An oscillation has this many in a segment, and a detrended smooth curve has fewer.
MAX_WHITE_AUTOCORRELATION = 0.3  # Noise and unordered samples stay below this at lag 1.
MIN_PEAK_SKEWNESS = 0.4  # Peaks on a baseline, as in a spectrum, are more skewed than this.
# Standardised values are short-tailed if their squares have less variance. A Gaussian has 2.
MAX_SHORT_TAIL_VARIANCE = 1.7
VOLTAGE_UNIT = re.compile(r"(?:[pnuµμmk]|micro|milli)?V")


def default_method(data: Dataset, high_pass: float | None = None) -> str:
    """Tissue maps for an MRI exam, kernel MCCA for signals that oscillate, and otherwise CAMNS.

    A high-pass filter makes any signal oscillate about zero.
    """
    if data.is_signal:
        return "kernel-mcca" if high_pass or _is_recording(data) else "camns"
    return "tissues" if is_exam(data) else "camns"


def _is_recording(data: Dataset) -> bool:
    """Whether a signal oscillates about zero, an offset or a drift."""
    values = _scaled_samples(data)
    first = np.linalg.eigh(values @ values.T)[1][:, -1] @ values
    below_zero = negative_energy_fraction(first * (-1 if first.sum() < 0 else 1))
    if below_zero > SIGNED_FRACTION:
        return True
    sizes = np.abs(values)
    is_near_zero = (sizes <= NEAR_ZERO * sizes.max(1, keepdims=True)).all(0)
    if is_near_zero.mean() > MIN_ZERO_FRACTION and below_zero < ONE_SIDED_FRACTION:
        return False  # Abundances fall back to zero, whereas drift does not and ECG undershoots.
    is_signed = bool(((values < 0).mean(1) > MIN_NEGATIVE_FRACTION).any())
    is_voltage = any(VOLTAGE_UNIT.fullmatch(unit.strip()) for unit in data.channel_units)
    if not (data.sample_rate or is_signed) or data.n_samples < N_SEGMENTS * MIN_SEGMENT_LENGTH:
        return False
    segments, ripple_energy = _detrended_segments(data)
    if not len(segments):
        return False
    # The mean squared step of a unit-variance sinusoid is about its angular frequency squared.
    step = np.median((np.diff(segments) ** 2).mean(1))
    if segments.shape[1] * step**0.5 / (2 * np.pi) < MIN_CYCLES:
        return False
    skews = (segments * segments * segments).mean(1)
    is_white = 1 - step / 2 < MAX_WHITE_AUTOCORRELATION
    is_offset = ripple_energy < MAX_RIPPLE_ENERGY or below_zero > ONE_SIDED_FRACTION
    if not is_signed:
        has_peaks = np.median(skews) >= MIN_PEAK_SKEWNESS
        return bool(is_offset and (is_voltage or not (is_white or has_peaks)))
    # Abundances mixed with signed weights are bounded, so they are skewed or short-tailed.
    is_bounded = (
        np.median(np.abs(skews)) > MIN_PEAK_SKEWNESS
        or np.median((segments**2).var(1)) < MAX_SHORT_TAIL_VARIANCE
    )
    return bool(is_voltage or (not is_white and (is_offset or not is_bounded)))


def _scaled_samples(data: Dataset) -> np.ndarray:
    """Random samples (channels, k) scaled to at most 1, so that a few spikes cannot dominate."""
    values = _finite_samples(data, random_positions(None, data.n_samples, PROBED_SAMPLES))
    sizes = np.abs(values).max(0)
    if not sizes.any():
        return values
    return values / np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.99))


def _detrended_segments(data: Dataset) -> tuple[np.ndarray, float]:
    """Segments (k, length) of the channels, less a quadratic trend and standardised.

    Also returns the median fraction of a channel's energy that detrending leaves.
    """
    length = min(data.n_samples // N_SEGMENTS, MAX_SEGMENT_LENGTH)
    starts = np.linspace(0, data.n_samples - length, N_SEGMENTS).astype(int)
    values = _finite_samples(data, (starts[:, None] + np.arange(length)).ravel())
    values = values.reshape(-1, N_SEGMENTS, length) / (np.abs(values).max() or 1)
    parabolas = polynomial_basis(length, 2)
    segments = values - values @ parabolas @ parabolas.T
    energies = np.maximum((values**2).sum((0, 2)), 1e-300)
    ripple_energy = np.median((segments**2).sum((0, 2)) / energies)
    segments = segments[segments.std(2) > 1e-9 * np.abs(values).max(2)]
    return segments / segments.std(1, keepdims=True), float(ripple_energy)


def _finite_samples(data: Dataset, positions: np.ndarray) -> np.ndarray:
    """Samples of at most `PROBED_CHANNELS` channels, with gaps filled by the channel median."""
    channels = slice(None, None, math.ceil(data.n_channels / PROBED_CHANNELS))
    pieces = np.array_split(positions, math.ceil(len(positions) * data.n_channels / CHUNK_VALUES))
    values = np.hstack([data.samples(piece, float)[channels].copy() for piece in pieces])
    for row in values:
        if not (known := np.isfinite(row)).all():
            row[~known] = np.median(row[known]) if known.any() else 0
    return values
