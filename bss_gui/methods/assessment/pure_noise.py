"""Refusing data that is pure noise, in which no method could find a source."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.sampling.even import spread_positions

PROBED_SAMPLES, PROBED_CHANNELS = 6000, 48
MIN_SAMPLES = 100  # Fewer cannot show that a correlation is absent.
# In standard errors. Noise gives such a correlation about once in a million pairs.
SIGNIFICANCE_LEVEL = 5.0


def refuse_pure_noise(data: Dataset, region: np.ndarray | None) -> None:
    """Raise `BssError` if no channel correlates with another, or with itself at a lag of one.

    Magnitudes are compared as well as values, since a rotation of independent sources leaves the
    values uncorrelated. `region` is boolean on the grid, or None for the whole grid.
    """
    positions = spread_positions(region, data.n_samples, PROBED_SAMPLES)
    positions = positions[positions < data.n_samples - 1]
    every = slice(None, None, -(-data.n_channels // PROBED_CHANNELS))
    here, beside = (data.samples(positions + step, float)[every] for step in (0, 1))
    usable = np.isfinite(here + beside).all(0) & here.any(0) & beside.any(0)
    if usable.sum() < MIN_SAMPLES:
        return
    here, beside = (rows[np.ptp(here[:, usable], axis=1) > 0][:, usable] for rows in (here, beside))
    if len(here) < 2:
        return
    here, limit = _standardised(here), SIGNIFICANCE_LEVEL / np.sqrt(usable.sum())
    if not (
        _are_related(here, limit)
        or _are_related(_standardised(np.abs(here)), limit)
        or np.abs((here * _standardised(beside)).sum(1)).max() > limit
    ):
        raise BssError(
            "There is nothing to separate: the channels have nothing in common and look like "
            "pure noise. Check the data, its channel axis and the mask."
        )


def _are_related(rows: np.ndarray, limit: float) -> bool:
    return bool(np.abs(np.triu(rows @ rows.T, 1)).max() > limit)


def _standardised(rows: np.ndarray) -> np.ndarray:
    """Centred unit rows, winsorised so that a few hot samples cannot hide a correlation."""
    ordered, few = np.sort(rows), rows.shape[1] // 1000
    rows = np.clip(rows, ordered[:, [few]], ordered[:, [-1 - few]])
    rows -= rows.mean(1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny)
