"""The method that is used when none is named."""

import numpy as np

from bss_gui.core.dataset import Dataset

PROBED_VALUES = 1 << 18
PROBED_CHANNELS = 64
RUN = 8  # Samples that are averaged, so that the noise on a baseline does not pass for a swing.
# Shares of the first component's energy that are negative. A symmetric signal has half.
SWINGING, ONE_SIDED = 0.25, 0.03
OFFSET = 4.0  # A first component whose mean is so many of its deviations is the sensors' offset.


def default_method(data: Dataset, high_pass: float | None = None) -> str:
    """Kernel MCCA for signals that swing both ways, and CAMNS for amounts, with or without a rate.

    Any signal swings both ways after a high-pass filter.
    """
    return "kernel-mcca" if data.is_signal and (high_pass or _swings(data)) else "camns"


def _swings(data: Dataset) -> bool:
    run = RUN if data.n_samples >= 64 * RUN else 1
    count = min(data.n_samples // run, max(PROBED_VALUES // (run * data.n_channels), 256))
    positions = np.linspace(0, data.n_samples - run, count).astype(int)[:, None] + np.arange(run)
    values = data.samples(positions.ravel(), float)[:: -(-data.n_channels // PROBED_CHANNELS)]
    values = np.nan_to_num(values, posinf=0, neginf=0)
    if values.min() >= 0:
        return False
    # A few huge samples, such as a burst, must not decide.
    sizes = np.abs(values).max(0)
    values /= np.maximum(sizes, np.quantile(sizes[sizes > 0], 0.99))
    first = np.linalg.eigh(values @ values.T)[1][:, -1] @ values
    first = first.reshape(-1, run).mean(1) * (-1 if first.sum() < 0 else 1)
    negative = _negative_share(first)
    if negative > SWINGING:
        return True
    is_signed = (values < 0).mean() > 0.1 and _negative_share(values) > 0.02
    return bool(is_signed and (negative > ONE_SIDED or first.mean() > OFFSET * first.std()))


def _negative_share(values: np.ndarray) -> float:
    return float((np.minimum(values, 0) ** 2).sum() / max((values**2).sum(), 1e-300))
