"""Identifiability checks: whether each source is pure somewhere, absent somewhere, and distinct."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import MIN_PURITY
from bss_gui.core.model import Model
from bss_gui.methods.assessment.spectrum import MAX_NOISE_STRUCTURE, is_identity, spatial_structure
from bss_gui.methods.models.nnls import solve_each
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.sampling.tiles import Tiles

NEARLY_PURE = 0.65  # Below this purity, more than a third of a signature is extrapolated.
DEFINING_SAMPLES = (5, 300)  # The limits on the number of samples that are kept for each source.
# A signature within this spectral angle of a mixture of the others is redundant, since one tissue
# varies by as much.
MIN_SPECTRAL_ANGLE = 2.5
# The limit on the width of an abundance's lower tail, relative to its standard deviation. Values
# that pile up at zero give about 0.1, and a Gaussian gives 0.93.
MAX_TAIL_WIDTH = 0.48
# A curve oscillates if it reverses by this fraction of its peak more than this many times. A real
# enhancement curve does so twice at most.
MIN_REVERSAL_SIZE, MAX_REVERSALS = 0.12, 4


def purest_samples(
    model: NonNegativeModel,
    sources: np.ndarray,
    errors: np.ndarray,
    samples: Samples,
    is_noisy: bool,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """For each source, the flat positions of its purest samples and its abundance fraction in them.

    `sources` (n, k) are the abundances, and `errors` (k,) the squared residuals.
    """
    lengths = np.linalg.norm(model.weighted, axis=0)
    parts = sources * lengths[:, None]
    count = int(np.clip(samples.count // 200, *DEFINING_SAMPLES))
    # Dim or badly fitted samples can look pure by chance, so this is added to their total.
    penalty = 2 * np.sqrt(errors) + 0.02 * parts.sum(0).mean() + np.finfo(float).tiny
    defining, purities = [], []
    smooth = samples.tiles.smoothed(parts) if is_noisy else parts
    raw_shares = parts / (parts.sum(0) + penalty)
    smooth_shares = smooth / (smooth.sum(0) + penalty) if is_noisy else raw_shares
    for i, row in enumerate(parts):
        is_smooth = is_noisy and spatial_structure(row, samples) > MAX_NOISE_STRUCTURE
        shares = smooth_shares[i] if is_smooth else raw_shares[i]
        best = np.flatnonzero(shares >= 0.8 * shares.max())
        if len(best) > count:
            best = best[np.argpartition(-shares[best], count)[:count]]
        best = best[np.argsort(-shares[best], kind="stable")]
        purest = best[: is_noisy * len(best) // 4 + 1]
        mean = model.apply(samples.measured[:, purest].mean(1, keepdims=True))[:, 0] * lengths
        defining.append(samples.tiles.positions[best])
        purities.append(float(mean[i] / (mean.sum() or 1)))
    return tuple(defining), np.array(purities)


def purity_check(
    purities: np.ndarray, is_exempt: np.ndarray, noun: str, is_measured: bool, is_given: bool
) -> Check:
    """Check for pure samples. Exempt sources, which are known or absent, do not need any.

    A fit can extrapolate a signature a little from the faces of the data. For a given model, pure
    samples are the only evidence that a corner is not too far out.
    """
    purities = np.where(is_exempt, 1, purities)
    topic, worst = f"Pure {noun}", int(np.argmin(purities))
    if impure := tuple(np.flatnonzero(purities < MIN_PURITY).tolist()):
        listed = ", ".join(f"{source_name(i)} ({purities[i]:.0%})" for i in impure)
        return Check(
            topic,
            "note" if purities[worst] >= NEARLY_PURE and not is_given else "warning",
            f"No {noun} are pure in {listed}. The percentage is the source's abundance in its "
            f"purest {noun}, so its signature is extrapolated.",
            "If you know a region that contains only this source, give it as a known signature.",
            impure,
        )
    if is_measured:
        return Check(
            topic,
            "note",
            f"Each signature is the curve of the most extreme {noun}. Whether those hold one "
            "source or a mixture cannot be told from the data.",
            f"Look at a source's defining {noun} before you name it.",
        )
    fraction = f"{purities[worst]:.0%}"
    which = "source that was found here" if is_exempt.any() else "source"
    alone = "to itself" if fraction == "100%" else f"where it is at least {fraction} of the signal"
    return Check(topic, "good", f"Every {which} has {noun} {alone}.")


def overlap_checks(model: NonNegativeModel, n_fixed: int, samples: Samples) -> list[Check]:
    """Warn about sources whose abundances do not pile up at zero.

    The samples where one source is zero form a face of the simplex, which determines the others.
    """
    free = model.unconstrained(samples.measured)
    levels = free.T @ np.linalg.norm(model.weighted, axis=0)
    is_estimated = np.arange(len(free)) >= n_fixed
    # A face matters only if some other signature has to be estimated.
    matters = is_estimated.sum() > is_estimated
    lacks_face = matters & (relative_tail_widths(free, samples.tiles, levels) > MAX_TAIL_WIDTH)
    if not (overlapping := tuple(np.flatnonzero(lacks_face).tolist())):
        return []
    finding = (
        f"No {samples.noun} are clearly free of {', '.join(map(source_name, overlapping))}, as it "
        "is "
        "everywhere or the noise is strong. So the maps may still hold some of each other."
    )
    advice = "Give the signatures that you know, or include a part of the image without it."
    return [Check("Overlap", "warning", finding, advice, overlapping)]


def redundant_sources(model: Model) -> tuple[int, ...]:
    """The sources whose signatures are nearly a non-negative mixture of the other signatures."""
    if not isinstance(model, NonNegativeModel) or model.n_sources == 1:
        return ()
    return tuple(np.flatnonzero(_degrees_from_others(model) < MIN_SPECTRAL_ANGLE).tolist())


def distinctness_check(model: NonNegativeModel, is_noisy: bool) -> Check:
    """Check that the signatures differ enough for their abundances to be well conditioned."""
    topic, n, degrees = "Distinct signatures", model.n_sources, _degrees_from_others(model).min()
    if is_identity(model.weighted):
        finding = "Each source is nearly one channel alone, so little has been unmixed."
        return Check(topic, "note", finding, "Check that the channels show the same anatomy.")
    if not (alike := redundant_sources(model)):
        finding = f"Each signature is at least {degrees:.0f}° from any mixture of the others."
        return Check(topic, "good", finding)
    return Check(
        topic,
        "warning" if is_noisy else "note",
        f"The signature is within {degrees:.1f}° of another, or of a mixture of others, for "
        f"{' and '.join(map(source_name, alike))}. So noise moves signal between the maps.",
        "Try one source fewer.",
        alike,
        {"n_sources": n - 1},
    )


def _degrees_from_others(model: NonNegativeModel) -> np.ndarray:
    """The spectral angle, in degrees, between each signature and the cone of the others."""
    unit = model.weighted / np.maximum(np.linalg.norm(model.weighted, axis=0), 1e-300)
    others = np.array([np.delete(unit, i, axis=1) for i in range(model.n_sources)])
    own = unit.T[..., None]
    sines = np.linalg.norm(own - others @ solve_each(others, own), axis=(1, 2))
    return np.degrees(np.arcsin(np.minimum(sines, 1)))


def relative_tail_widths(abundances: np.ndarray, tiles: Tiles, levels: np.ndarray) -> np.ndarray:
    """The relative width of the lower tail of each row of unconstrained abundances (n, k).

    `levels` (k,) is each sample's brightness. Unclear rows are also measured after smoothing, which
    can reveal a face that noise hides.
    """
    bright = bright_columns(levels)

    def widths(view: np.ndarray) -> np.ndarray:
        view = view.take(bright, axis=1)
        return tail_widths(view) / (spread_without_brightness(view, levels[bright]) + 1e-300)

    found = widths(abundances)
    if (unclear := found > MAX_TAIL_WIDTH / 2).any():
        found[unclear] = np.minimum(found[unclear], widths(tiles.smoothed(abundances[unclear])))
    return found


def bright_columns(levels: np.ndarray) -> np.ndarray:
    """The columns of up to 10,000 bright samples. Dim samples would lie near every face."""
    columns = np.flatnonzero(levels >= min(levels.mean() / 2, np.median(levels)))
    return columns[:: len(columns) // 10_000 + 1]


def spread_without_brightness(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's standard deviation after regressing out the samples' brightness."""
    return (rows - np.outer(rows @ levels / (levels @ levels), levels)).std(1)


def tail_widths(heights: np.ndarray) -> np.ndarray:
    """The width of each row's lower tail, which is an upper bound on its noise level."""
    # For a Gaussian, these two quantiles are about one standard deviation apart.
    near, far = np.quantile(heights, [0.005, 0.05], axis=1)
    return far - near


def oscillating_sources(model: Model, data: Dataset) -> tuple[int, ...]:
    """The sources of a time series whose curves oscillate between frames, as moving edges do."""
    if not (
        model.gives_abundances
        and model.mixing is not None
        and data.axis
        and data.axis.kind == "time"
    ):
        return ()
    steps = np.diff(model.mixing / np.maximum(np.abs(model.mixing).max(0), 1e-300), axis=0)
    turns = (steps[1:] * steps[:-1] < 0) & (
        np.minimum(abs(steps[1:]), abs(steps[:-1])) > MIN_REVERSAL_SIZE
    )
    return tuple(np.flatnonzero(turns.sum(0) > max(MAX_REVERSALS, len(steps) / 5)).tolist())


def motion_checks(model: Model, data: Dataset) -> list[Check]:
    if not (sources := oscillating_sources(model, data)):
        return []
    finding = (
        f"The curve oscillates from frame to frame in {', '.join(map(source_name, sources))}, "
        "which is "
        "more typical of motion or noise than of a real source."
    )
    advice = "If the map shows the edges of organs, disregard this source."
    return [Check("Oscillating curves", "warning", finding, advice, sources)]
