"""Finding the voxels that hold nothing but arterial blood."""

from collections.abc import Iterator

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import baseline_levels
from bss_gui.methods.quantities.estimates import TINY, Local
from bss_gui.workflow.measure.fitters import contrast_for
from bss_gui.workflow.measure.means import strongest
from bss_gui.workflow.measure.measurement import MeasureSetup

# Only the core of a vessel is free of partial volume, which bends the curve. A wide pool such
# as the heart has a larger core, and needs it, since flow makes single voxels erratic.
FEWEST_VOXELS, CANDIDATES = 4, 240
POOL_EDGE = 0.7  # Of the strongest voxels' amount.
CORE = 1 / 6  # Of the voxels within that edge.
FIRST_PASS = 15.0  # Seconds.
CLEAR_FIRST_PASS = 1.3  # An artery peaks at least this many times higher than it ends.
NEIGHBOURS = 2  # Voxels this near belong to one vessel.
CLUMP_WEIGHT = 0.8  # A part is noisier than the whole, so it must be clearly better.
DIM = 0.3  # Of the median baseline. In dimmer voxels noise passes for a bolus.


def find_artery(
    setup: MeasureSetup, frames: Dataset, result: Result, onset: int
) -> np.ndarray | None:
    """The strongest voxels of the source that has most of its enhancement in the first pass."""
    t, candidates = np.array(setup.axis_values), list(result.sources)
    early = t <= max(t[onset] + FIRST_PASS, t[min(onset + 1, len(t) - 1)])
    if setup.request.model == "dsc" and not setup.constants.is_concentration:
        # Here blood goes dark, and so weighs too little to be sure of a source of its own.
        candidates.append(_early_fall(setup, frames, t <= t[onset] + FIRST_PASS / 3, onset))
    best, best_score = None, 0.0
    cores = (core for amounts in candidates for core in _cores(setup, frames, amounts.reshape(-1)))
    for positions, blood, weight in cores:
        score = weight * max(blood[early].sum(), 0) ** 2 / (np.abs(blood).sum() + TINY)
        has_first_pass = blood.max() > CLEAR_FIRST_PASS * np.median(blood[-3:])
        if has_first_pass and blood.max() > -2 * blood.min() and score > best_score:
            best, best_score = positions, score
    if best is None:
        return None
    voxels = np.zeros(frames.grid, bool)
    voxels.flat[best] = True
    return voxels


def blood_concentration(
    setup: MeasureSetup, curves: np.ndarray, b1: np.ndarray | None
) -> np.ndarray:
    """The concentration in voxels of blood, and NaN where there is none."""
    contrast = contrast_for(setup.request.model, setup.constants, setup.constants.blood_t1)
    if contrast is None:
        return curves
    level, missing = baseline_levels(curves, setup.constants.baseline_frames or 1)
    with np.errstate(all="ignore"):
        return np.where(missing, np.nan, contrast.concentration(curves / level, Local(b1=b1)))


def _cores(
    setup: MeasureSetup, frames: Dataset, amounts: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """A map's strongest voxels, then each clump of them: positions, mean as blood, and weight.

    A tumour's rim can be as strong in the artery's source as the artery, and must not join it.
    """
    from scipy.sparse.csgraph import connected_components

    positions = strongest(amounts, CANDIDATES)
    curves = frames.samples(positions, float)[setup.rows]
    each = blood_concentration(setup, curves, setup.local(positions).b1)
    # Inflow can make the very strongest brighter than any concentration could.
    usable = np.flatnonzero(np.isfinite(each).all(0) & (amounts[positions] > 0))
    if not len(usable):
        return
    strengths = amounts[positions[usable]]
    pool = np.count_nonzero(strengths >= POOL_EDGE * strengths[:FEWEST_VOXELS][-1])
    usable = usable[: max(int(CORE * pool), FEWEST_VOXELS)]
    places = np.array(np.unravel_index(positions[usable], frames.grid))
    count, labels = connected_components(
        np.abs(places[..., None] - places[:, None]).max(0) <= NEIGHBOURS
    )
    yield positions[usable], each[:, usable].mean(1), 1.0
    for clump in (usable[labels == label] for label in range(count)):
        if len(clump) >= FEWEST_VOXELS:
            yield positions[clump], each[:, clump].mean(1), CLUMP_WEIGHT


def _early_fall(setup: MeasureSetup, frames: Dataset, early: np.ndarray, onset: int) -> np.ndarray:
    """The share of its signal that each voxel has lost early in the bolus, before the veins."""
    before, during = (
        np.asarray(sum(frames.read(row) for row in rows)) / len(rows)
        for rows in (setup.rows[: setup.constants.baseline_frames], setup.rows[early][onset:])
    )
    inside = np.isfinite(before + during) & (True if setup.mask is None else setup.mask)
    inside &= before > max(DIM * np.median(before[inside]), 0)
    return np.divide(before - during, before, out=np.zeros_like(before), where=inside)
