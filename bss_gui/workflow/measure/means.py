"""What is typical of a set of voxels."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.quantities.estimates import Local
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.measure.measurement import MeasureSetup

MEAN_VALUES = 4_000_000  # A region with more values than this is sampled evenly.


def mean_curve(
    data: Dataset, voxels: np.ndarray, rows: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """Over those of the voxels that miss no value. NaN if there are none."""
    positions = spread_positions(voxels, data.n_samples, MEAN_VALUES // data.n_channels)
    curves = data.samples(positions)[rows]
    whole = np.isfinite(curves).all(0)
    return curves.sum(1, dtype=float, where=whole) / (whole.sum() or np.nan)


def strongest(values: np.ndarray, count: int) -> np.ndarray:
    """The flat positions of the greatest values, the greatest first."""
    flat = values.reshape(-1)
    # The maximum of each block is a cheap bound, so that only a few values need sorting.
    peaks = np.fmax.reduceat(flat, np.arange(0, flat.size, max(flat.size // (20 * count), 1)))
    positions = np.flatnonzero(flat >= np.sort(np.nan_to_num(peaks))[-count:][0])
    return positions[np.argsort(-flat[positions], kind="stable")[:count]]


def typical_local(setup: MeasureSetup, positions: np.ndarray) -> Local:
    """The median of each of the user's maps at flat positions, for one curve."""

    def median(values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        known = values[values > 0]
        return np.array([np.median(known) if len(known) else np.nan])

    local = setup.local(positions)
    return Local(median(local.t10), median(local.b1))
