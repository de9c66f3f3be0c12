"""Find voxels of pure arterial blood for the arterial input function (AIF).

Each source map proposes its strongest voxels. The group whose mean curve has the largest part of
its enhancement in the first pass of the bolus is taken to be the artery.
"""

from collections.abc import Iterator

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.estimates import TINY
from bss_gui.workflow.measure.measurement import MeasureSetup

# Only the centre of a vessel is free of partial volume, so as few as 4 voxels are used. A large
# blood pool such as the heart gives more, which it needs because flow makes single voxels erratic.
MIN_VOXELS, MAX_CANDIDATES = 4, 240
POOL_THRESHOLD = 0.7  # A voxel is in the pool if it has this fraction of the highest abundance.
POOL_CORE_FRACTION = 1 / 6  # This fraction of the pool's voxels, the strongest, is used.
FIRST_PASS_SECONDS = 15.0
MIN_PEAK_TO_TAIL = 1.3  # An artery's peak is at least this many times its final concentration.
MAX_CLUSTER_GAP = 2  # Voxels that are at most this far apart belong to the same vessel.
# One cluster's curve is noisier than that of all the voxels, so it must score clearly better.
CLUSTER_WEIGHT = 0.8
# In voxels darker than this fraction of the median baseline, noise can look like a bolus.
MIN_RELATIVE_BASELINE = 0.3


def find_arterial_voxels(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, result: Result, arrival: int
) -> np.ndarray | None:
    """The voxels for the AIF, as a boolean array on the grid, or None if there is no artery.

    `arrival` is the index of the first fitted frame that shows the bolus.
    """
    t, maps = np.array(setup.axis_values), list(result.sources)
    first_pass = t <= max(t[arrival] + FIRST_PASS_SECONDS, t[min(arrival + 1, len(t) - 1)])
    if contrast.darkens and not setup.constants.is_concentration:
        # Blood that goes dark contributes so little signal that it may have no source of its own.
        maps.append(_early_signal_drop(setup, frames, arrival))
    best_positions, best_score = None, 0.0
    for values in maps:
        for positions, blood, weight in _candidates(setup, contrast, frames, values.reshape(-1)):
            # This is the first-pass area times its fraction of the total area, so it rewards a
            # curve that is both high and early.
            score = weight * max(blood[first_pass].sum(), 0) ** 2 / (np.abs(blood).sum() + TINY)
            has_first_pass = blood.max() > MIN_PEAK_TO_TAIL * np.median(blood[-3:])
            if has_first_pass and blood.max() > -2 * blood.min() and score > best_score:
                best_positions, best_score = positions, score
    return None if best_positions is None else _as_mask(best_positions, frames)


def purest_blood_voxels(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, abundances: np.ndarray
) -> np.ndarray | None:
    """The strongest voxels of one source's map, or None if none has a blood concentration."""
    for positions, _, _ in _candidates(setup, contrast, frames, abundances.reshape(-1)):
        return _as_mask(positions, frames)
    return None


def _as_mask(positions: np.ndarray, frames: Dataset) -> np.ndarray:
    voxels = np.zeros(frames.grid, bool)
    voxels.flat[positions] = True
    return voxels


def strongest_positions(values: np.ndarray, count: int) -> np.ndarray:
    """The flat positions of the `count` largest values of a map, in descending order."""
    flat = values.reshape(-1)
    # The maxima of blocks give a cheap lower bound, so that only a few values need sorting.
    maxima = np.fmax.reduceat(flat, np.arange(0, flat.size, max(flat.size // (20 * count), 1)))
    positions = np.flatnonzero(flat >= np.sort(np.nan_to_num(maxima))[-count:][0])
    return positions[np.argsort(-flat[positions], kind="stable")[:count]]


def _candidates(
    setup: MeasureSetup, contrast: Contrast, frames: Dataset, abundances: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Propose the strongest voxels of a flattened map, first together and then cluster by cluster.

    Clusters matter because a tumour's rim can be as strong in the arterial source as the artery.

    Yields:
        A group's flat positions, its mean blood concentration (frames,), and its score's weight.
    """
    from scipy.sparse.csgraph import connected_components

    positions = strongest_positions(abundances, MAX_CANDIDATES)
    curves = frames.samples(positions, float)[setup.rows]
    b1 = setup.voxel_parameters(positions).b1
    blood = contrast.blood_concentration(curves, setup.constants, b1)
    # Inflow can make the strongest voxels brighter than any concentration could.
    usable = np.flatnonzero(np.isfinite(blood).all(0) & (abundances[positions] > 0))
    if not len(usable):
        return
    strengths = abundances[positions[usable]]
    # The fourth strongest voxel stands for the highest abundance, so that an outlier cannot set it.
    pool_size = np.count_nonzero(strengths >= POOL_THRESHOLD * strengths[:MIN_VOXELS][-1])
    core = usable[: max(int(POOL_CORE_FRACTION * pool_size), MIN_VOXELS)]
    yield positions[core], blood[:, core].mean(1), 1.0
    coordinates = np.array(np.unravel_index(positions[core], frames.grid))
    distances = np.abs(coordinates[..., None] - coordinates[:, None]).max(0)
    count, labels = connected_components(distances <= MAX_CLUSTER_GAP)
    for cluster in (core[labels == label] for label in range(count)):
        if len(cluster) >= MIN_VOXELS:
            yield positions[cluster], blood[:, cluster].mean(1), CLUSTER_WEIGHT


def _early_signal_drop(setup: MeasureSetup, frames: Dataset, arrival: int) -> np.ndarray:
    """A map of the fraction of its signal that each voxel loses before the veins fill."""
    t = np.array(setup.axis_values)
    early_rows = setup.rows[t <= t[arrival] + FIRST_PASS_SECONDS / 3][arrival:]
    baseline, early_signal = (
        np.asarray(sum(frames.read(row) for row in rows)) / len(rows)
        for rows in (setup.rows[: setup.constants.baseline_frames], early_rows)
    )
    is_usable = np.isfinite(baseline + early_signal)
    if setup.mask is not None:
        is_usable &= setup.mask
    is_usable &= baseline > max(MIN_RELATIVE_BASELINE * np.median(baseline[is_usable]), 0)
    return 1 - np.divide(early_signal, baseline, out=np.ones_like(baseline), where=is_usable)
