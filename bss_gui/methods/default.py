"""The method that is used when none is named."""

import numpy as np

from bss_gui.core.dataset import Dataset


def default_method(data: Dataset) -> str:
    recording = data.is_signal and (data.sample_rate or _swings_below_zero(data))
    return "kernel-mcca" if recording else "camns"


def _swings_below_zero(data: Dataset) -> bool:
    """The noise on a spectrum's baseline is often negative too, but it is small."""
    some = data.samples(slice(None, None, -(-data.n_samples // 2000)), float)
    some = some[np.isfinite(some)]
    negative = some[some < 0]
    return bool(len(negative) > len(some) / 4 and negative @ negative > 0.02 * (some @ some))
