"""Refusing data that is pure noise, in which no method could find a source."""

import math

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.arrays import standardise_rows
from bss_gui.methods.sampling.even import spread_positions

PROBED_SAMPLES, PROBED_CHANNELS = 6000, 48
MIN_SAMPLES = 100  # Fewer cannot show that a correlation is absent.
# A correlation is real above this many standard errors, which noise reaches once in a million.
MIN_CORRELATION_Z = 5.0


def refuse_pure_noise(data: Dataset, region: np.ndarray | None) -> None:
    """Raise `BssError` if no channel correlates with another, or with itself at a lag of one.

    Magnitudes are compared as well as values, since a rotation of independent sources leaves the
    values uncorrelated. `region` is boolean on the grid, or None for the whole grid.
    """
    positions = spread_positions(region, data.n_samples, PROBED_SAMPLES)
    positions = positions[positions < data.n_samples - 1]
    channels = slice(None, None, math.ceil(data.n_channels / PROBED_CHANNELS))
    values, neighbours = (data.samples(positions + step, float)[channels] for step in (0, 1))
    usable = np.isfinite(values + neighbours).all(0) & values.any(0) & neighbours.any(0)
    if usable.sum() < MIN_SAMPLES:
        return
    varies = np.ptp(values[:, usable], axis=1) > 0
    values, neighbours = values[varies][:, usable], neighbours[varies][:, usable]
    if len(values) < 2:
        return
    values, limit = _winsorised(values), MIN_CORRELATION_Z / np.sqrt(usable.sum())
    if not (
        _any_pair_correlates(values, limit)
        or _any_pair_correlates(_winsorised(np.abs(values)), limit)
        or np.abs((values * _winsorised(neighbours)).sum(1)).max() > limit
    ):
        raise BssError(
            "There is nothing to separate: the channels have nothing in common and look like "
            "pure noise. Check the data, its channel axis and the mask."
        )


def _any_pair_correlates(rows: np.ndarray, limit: float) -> bool:
    return bool(np.abs(np.triu(rows @ rows.T, 1)).max() > limit)


def _winsorised(rows: np.ndarray) -> np.ndarray:
    """Standardised rows, clipped so that a few hot samples cannot hide a correlation."""
    ordered, n_clipped = np.sort(rows), rows.shape[1] // 1000
    return standardise_rows(np.clip(rows, ordered[:, [n_clipped]], ordered[:, [-1 - n_clipped]]))
