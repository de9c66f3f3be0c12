"""The method that is used when none is named."""

import numpy as np

from bss_gui.core.dataset import Dataset

PROBED_CHANNELS = 64
PROBED_SAMPLES = 4096
STRETCHES, LONGEST_STRETCH, SHORTEST_STRETCH = 8, 2048, 32
# Shares of the energy that are negative. A symmetric signal has half, and CAMNS refuses a quarter.
SWINGING, ONE_SIDED = 0.25, 0.03
AT_REST = 0.1  # Of a channel's loud samples.
RIDING = 1 / 16  # Waves with less of the energy than this ride on an offset or a drift.
FEWEST_CYCLES = 3  # In a stretch. What a parabola leaves of a smooth curve has fewer.
WHITE = 0.3  # A lower autocorrelation is that of noise, or of samples in no order.
SKEWED = 0.4  # Peaks on a baseline lean further upwards than this.
SHORT_TAILS = 1.7  # The variance of the squares, which is 2 for a Gaussian.


def default_method(data: Dataset, high_pass: float | None = None) -> str:
    """Kernel MCCA for signals that CAMNS cannot separate, and CAMNS for all else.

    Those are signals that swing about zero, as any does after a high-pass filter, and waves on
    an offset or a drift.
    """
    return "kernel-mcca" if data.is_signal and (high_pass or _is_recording(data)) else "camns"


def _is_recording(data: Dataset) -> bool:
    values = _spread_samples(data)
    first = np.linalg.eigh(values @ values.T)[1][:, -1] @ values
    below_zero = _negative_share(first * (-1 if first.sum() < 0 else 1))
    if below_zero > SWINGING:
        return True
    sizes = np.abs(values)
    rests = (sizes <= AT_REST * sizes.max(1, keepdims=True)).all(0).mean() > 0.1
    if rests and below_zero < ONE_SIDED:
        return False  # Amounts fall back to zero. Drift does not, and heartbeats overshoot.
    is_signed = bool(((values < 0).mean(1) > 0.25).any())
    is_voltage = any(unit.endswith("V") for unit in data.channel_units)
    if not (data.sample_rate or is_signed) or data.n_samples < STRETCHES * SHORTEST_STRETCH:
        return False
    waves, share = _waves(data)
    if not len(waves):
        return False
    step = np.median((np.diff(waves) ** 2).mean(1))
    if waves.shape[1] * step**0.5 / (2 * np.pi) < FEWEST_CYCLES:
        return False
    skews, is_white = (waves * waves * waves).mean(1), 1 - step / 2 < WHITE
    rides = share < RIDING or below_zero > ONE_SIDED
    if not is_signed:
        return bool(rides and (is_voltage or (not is_white and np.median(skews) < SKEWED)))
    # Amounts with signed weights have a floor, so they are skewed or have short tails.
    has_floor = np.median(np.abs(skews)) > SKEWED or np.median((waves**2).var(1)) < SHORT_TAILS
    return bool(is_voltage or (not is_white and (rides or not has_floor)))


def _spread_samples(data: Dataset) -> np.ndarray:
    """(channels, k), scaled so that a few huge samples count as loud ones of 1."""
    # At random, as an even stride could meet a tone always at one phase.
    count = min(data.n_samples, PROBED_SAMPLES)
    positions = np.random.default_rng(0).choice(data.n_samples, count, replace=False)
    values = _finite_samples(data, np.sort(positions))
    sizes = np.abs(values).max(0)
    if not sizes.any():
        return values
    return values / np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.99))


def _waves(data: Dataset) -> tuple[np.ndarray, float]:
    """Stretches of the channels less their parabolas, standardised; and their share of energy."""
    length = min(data.n_samples // STRETCHES, LONGEST_STRETCH)
    starts = np.linspace(0, data.n_samples - length, STRETCHES).astype(int)
    values = _finite_samples(data, (starts[:, None] + np.arange(length)).ravel())
    values = values.reshape(-1, STRETCHES, length) / (np.abs(values).max() or 1)
    parabolas = np.linalg.qr(np.vander(np.linspace(-1, 1, length), 3))[0]
    waves = values - values @ parabolas @ parabolas.T
    share = np.median((waves**2).sum((0, 2)) / np.maximum((values**2).sum((0, 2)), 1e-300))
    waves = waves[waves.std(2) > 1e-9 * np.abs(values).max(2)]
    return waves / waves.std(1, keepdims=True), float(share)


def _finite_samples(data: Dataset, positions: np.ndarray) -> np.ndarray:
    """Of some of the channels. A missing value takes its channel's median."""
    every = slice(None, None, -(-data.n_channels // PROBED_CHANNELS))
    pieces = np.array_split(positions, -(-len(positions) * data.n_channels // (1 << 20)))
    values = np.hstack([data.samples(piece, float)[every].copy() for piece in pieces])
    for row in values:
        if not (known := np.isfinite(row)).all():
            row[~known] = np.median(row[known]) if known.any() else 0
    return values


def _negative_share(values: np.ndarray) -> float:
    return float((np.minimum(values, 0) ** 2).sum() / max((values**2).sum(), 1e-300))
