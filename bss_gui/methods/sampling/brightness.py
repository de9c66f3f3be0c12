"""A scan's overall intensity, by which a threshold set on one subject is scaled for another."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.sampling.foreground import screen_data

MAX_SAMPLED_VALUES = 1 << 18


def has_one_gain(data: Dataset) -> bool:
    """A series has one receiver gain, whereas the scanner sets a new one for each contrast."""
    return data.axis is not None or bool(data.acquisition.is_series)


def brightness_of(data: Dataset, one_gain: bool) -> np.ndarray:
    """Each channel's trimmed mean in the foreground, which follows the gain but not a lesion.

    The user's mask is ignored, because it may cover a tumour in one subject and the whole head in
    another.
    """
    count = max(MAX_SAMPLED_VALUES // data.n_channels, 1000)
    positions = spread_positions(screen_data(data, None).foreground, data.n_samples, count)
    sizes, levels = np.abs(data.samples(positions, float)), []
    for row in [sizes] if one_gain else sizes:
        known = np.sort(row[np.isfinite(row) & (row > 0)])
        tenth = len(known) // 10
        levels.append(known[tenth : len(known) - tenth].mean() if len(known) else 1.0)
    return np.broadcast_to(levels, data.n_channels)
