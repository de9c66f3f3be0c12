"""The method that is used when none is named."""

import numpy as np

from bss_gui.core.dataset import Dataset

PROBED_VALUES = 1 << 18
PROBED_CHANNELS = 64
RUN = 8  # Samples that are averaged, so that the noise on a baseline does not pass for a swing.
# Shares of the energy that are negative. A symmetric signal has half.
SWINGING, ONE_SIDED = 0.25, 0.03
AT_REST = 0.1  # Of a channel's loud samples.
OFFSET = 4.0  # A first component whose mean is so many of its deviations is the sensors' offset.


def default_method(data: Dataset, high_pass: float | None = None) -> str:
    """Kernel MCCA for signals that swing both ways, and CAMNS for amounts, with or without a rate.

    Any signal swings both ways after a high-pass filter.
    """
    return "kernel-mcca" if data.is_signal and (high_pass or _swings(data)) else "camns"


def _swings(data: Dataset) -> bool:
    values = _probe(data)
    first = np.linalg.eigh(values @ values.T)[1][:, -1] @ values
    first *= -1 if first.sum() < 0 else 1
    if _negative_share(first) > SWINGING:
        return True
    is_offset = first.mean() > OFFSET * first.std()
    if (values < 0).mean() < 0.1 or _negative_share(values) < ONE_SIDED:
        return bool(is_offset and any(unit.endswith("V") for unit in data.channel_units))
    # Signed channels may still be amounts, with signed weights. Drift can be one-sided as well,
    # but unlike amounts it never rests at zero.
    sizes = np.abs(values)
    rests = (sizes <= AT_REST * sizes.max(1, keepdims=True)).all(0).mean() > 0.1
    return bool(_negative_share(first) > ONE_SIDED or is_offset or (data.sample_rate and not rests))


def _probe(data: Dataset) -> np.ndarray:
    """Means of short runs (channels, k), scaled so that a few huge ones count as loud ones of 1."""
    run = RUN if data.n_samples >= 64 * RUN else 1
    count = min(data.n_samples // run, max(PROBED_VALUES // (run * data.n_channels), 256))
    positions = np.linspace(0, data.n_samples - run, count).astype(int)[:, None] + np.arange(run)
    values = data.samples(positions.ravel(), float)[:: -(-data.n_channels // PROBED_CHANNELS)]
    values = np.nan_to_num(values, posinf=0, neginf=0).reshape(-1, count, run).mean(2)
    sizes = np.abs(values).max(0)
    return (
        values / np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.99)) if sizes.any() else values
    )


def _negative_share(values: np.ndarray) -> float:
    return float((np.minimum(values, 0) ** 2).sum() / max((values**2).sum(), 1e-300))
