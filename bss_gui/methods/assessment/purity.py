"""Identifiability checks: whether each source is pure somewhere, absent somewhere, and distinct.

Pure samples are the corners of the simplex that encloses the data. The samples in which one source
is absent form a face, which is sharp if that source's abundances pile up at zero.
"""

import numpy as np

from bss_gui.core.check import Check, Level
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import MIN_PURITY
from bss_gui.core.model import Model
from bss_gui.methods.assessment import list_sources
from bss_gui.methods.assessment.spectrum import MAX_NOISE_STRUCTURE, is_identity, spatial_structure
from bss_gui.methods.models.nnls import solve_each
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples
from bss_gui.methods.sampling.tiles import Tiles

NEARLY_PURE = 0.65  # Below this purity, more than a third of a signature is extrapolated.
# A source's defining samples are its purest. They are 0.5% of all samples, within these limits, and
# each has at least this fraction of the highest purity.
DEFINING_SAMPLES, MIN_RELATIVE_PURITY = (5, 300), 0.8
# A signature within this many degrees of a mixture of the others is redundant, since one tissue
# varies by as much.
MIN_SPECTRAL_ANGLE = 2.5
# The limit on the width of an abundance's lower tail, relative to its standard deviation. Values
# that pile up at zero give about 0.1, and a Gaussian gives 0.93.
MAX_TAIL_WIDTH = 0.48
# A curve oscillates if it reverses by this fraction of its peak more than this many times. A real
# enhancement curve does so twice at most. In a long series, a fifth of the frames must reverse.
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
    signals = sources * lengths[:, None]
    count = int(np.clip(samples.count // 200, *DEFINING_SAMPLES))
    totals = signals.sum(0)
    # Dim or badly fitted samples can look pure by chance, so this is added to their total.
    penalty = 2 * np.sqrt(errors) + 0.02 * totals.mean() + np.finfo(float).tiny
    all_fractions = signals / (totals + penalty)
    if is_noisy:
        # Smoothing lowers the noise, but would blur away a source that is finely textured.
        smooth = samples.tiles.smoothed(signals)
        is_smooth = [spatial_structure(row, samples) > MAX_NOISE_STRUCTURE for row in signals]
        all_fractions[is_smooth] = smooth[is_smooth] / (smooth.sum(0) + penalty)
    defining, purest_curves = [], []
    for fractions in all_fractions:
        best = np.flatnonzero(fractions >= MIN_RELATIVE_PURITY * fractions.max())
        if len(best) > count:
            best = best[np.argpartition(-fractions[best], count)[:count]]
        best = best[np.argsort(-fractions[best], kind="stable")]
        defining.append(samples.tiles.positions[best])
        # Averaging the best quarter keeps noise from passing for purity.
        n_averaged = len(best) // 4 + 1 if is_noisy else 1
        purest_curves.append(samples.measured[:, best[:n_averaged]].mean(1))
    purest = model.apply(np.transpose(purest_curves)) * lengths[:, None]
    return tuple(defining), purest.diagonal() / np.maximum(purest.sum(0), np.finfo(float).tiny)


def purity_check(
    purities: np.ndarray, is_exempt: np.ndarray, noun: str, *, is_measured: bool, is_given: bool
) -> Check:
    """Check for pure samples. Exempt sources, which are known or absent, do not need any.

    A fit can extrapolate a signature a little from the faces of the simplex. For a given model,
    pure samples are the only evidence that a signature does not lie too far outside the data.
    `noun` is the word for the samples, and the keywords are those of `checks.check_model`.
    """
    purities = np.where(is_exempt, 1, purities)
    topic, lowest = f"Pure {noun}", purities.min()
    if impure := tuple(np.flatnonzero(purities < MIN_PURITY).tolist()):
        finding = (
            f"No {noun} consist only of {list_sources(impure, purities)}. The percentage is the "
            "most that the source makes up anywhere, so its signature is extrapolated and not "
            "observed."
        )
        advice = (
            "If you know a region that contains only this source, give it as a known signature."
        )
        is_minor = lowest >= NEARLY_PURE and not is_given
        return Check(topic, "note" if is_minor else "warning", finding, advice, impure)
    if is_measured:
        finding = (
            f"Each signature is the mean curve of the {noun} that differ most from the others. The "
            "data cannot show whether those contain one source or a mixture."
        )
        advice = "Before you name a source, look at View > Pure pixels of each source."
        return Check(topic, "note", finding, advice)
    subject = "Every source that was found here" if is_exempt.any() else "Every source"
    return Check(topic, "good", f"{subject} has {noun} that are at least {lowest:.0%} pure.")


def overlap_checks(model: NonNegativeModel, n_fixed: int, samples: Samples) -> list[Check]:
    """Warn about sources whose abundances do not pile up at zero.

    The samples where one source is zero form a face of the simplex, which determines the others.
    """
    abundances = model.unconstrained(samples.measured)
    levels = abundances.T @ np.linalg.norm(model.weighted, axis=0)
    is_estimated = np.arange(len(abundances)) >= n_fixed
    # A face matters only if some other signature has to be estimated.
    matters = is_estimated.sum() > is_estimated
    lacks_face = matters & (
        relative_tail_widths(abundances, samples.tiles, levels) > MAX_TAIL_WIDTH
    )
    if not (overlapping := tuple(np.flatnonzero(lacks_face).tolist())):
        return []
    finding = (
        f"No {samples.noun} are clearly free of {list_sources(overlapping)}. Either it is present "
        "everywhere or the noise is strong, so the maps may still be mixed with each other."
    )
    advice = "Give any signatures that you know, or include a part of the image without it."
    return [Check("Overlap", "warning", finding, advice, overlapping)]


def redundant_sources(model: Model) -> tuple[int, ...]:
    """The sources whose signatures are nearly a non-negative mixture of the other signatures."""
    if not isinstance(model, NonNegativeModel) or model.n_sources == 1:
        return ()
    return tuple(np.flatnonzero(_degrees_from_others(model) < MIN_SPECTRAL_ANGLE).tolist())


def distinctness_check(model: NonNegativeModel, *, is_noisy: bool) -> Check:
    """Check that the signatures differ enough for their abundances to be well conditioned."""
    topic, n, degrees = "Distinct signatures", model.n_sources, _degrees_from_others(model).min()
    if is_identity(model.weighted):
        finding = "Each source is nearly one channel alone, so little has been unmixed."
        return Check(topic, "note", finding, "Check that the channels show the same anatomy.")
    if not (redundant := redundant_sources(model)):
        finding = f"The signatures are distinct: each is at least {degrees:.0f}° from the others."
        return Check(topic, "good", finding)
    finding = (
        f"The signature of {list_sources(redundant)} is almost the same as another, or as a "
        f"mixture of others (a spectral angle of {degrees:.1f}°). Noise can then move signal "
        "between the maps."
    )
    level: Level = "warning" if is_noisy else "note"
    return Check(topic, level, finding, "Try one source fewer.", redundant, {"n_sources": n - 1})


def _degrees_from_others(model: NonNegativeModel) -> np.ndarray:
    """The spectral angle, in degrees, between each signature and the cone of the others."""
    unit = model.weighted / np.maximum(np.linalg.norm(model.weighted, axis=0), 1e-300)
    others = np.array([np.delete(unit, i, axis=1) for i in range(model.n_sources)])
    targets = unit.T[..., None]
    sines = np.linalg.norm(targets - others @ solve_each(others, targets), axis=(1, 2))
    return np.degrees(np.arcsin(np.minimum(sines, 1)))


def relative_tail_widths(abundances: np.ndarray, tiles: Tiles, levels: np.ndarray) -> np.ndarray:
    """The relative width of the lower tail of each row of unconstrained abundances (n, k).

    `levels` (k,) is each sample's brightness. Unclear rows are also measured after smoothing, which
    can reveal a face that noise hides.
    """
    bright = bright_columns(levels)

    def widths(rows: np.ndarray) -> np.ndarray:
        rows = rows.take(bright, axis=1)
        return tail_widths(rows) / (spread_without_brightness(rows, levels[bright]) + 1e-300)

    relative_widths = widths(abundances)
    if (unclear := relative_widths > MAX_TAIL_WIDTH / 2).any():
        relative_widths[unclear] = np.minimum(
            relative_widths[unclear], widths(tiles.smoothed(abundances[unclear]))
        )
    return relative_widths


def bright_columns(levels: np.ndarray) -> np.ndarray:
    """The columns of up to 10,000 bright samples. Dim samples would lie near every face."""
    columns = np.flatnonzero(levels >= levels.mean() / 2)
    if 2 * len(columns) < len(levels):
        columns = np.flatnonzero(levels >= np.median(levels))
    return columns[:: len(columns) // 10_000 + 1]


def spread_without_brightness(rows: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each row's standard deviation after regressing out the samples' brightness."""
    return (rows - np.outer(rows @ levels / (levels @ levels), levels)).std(1)


def tail_widths(abundances: np.ndarray) -> np.ndarray:
    """The width of each row's lower tail, which is an upper bound on its noise level."""
    # For a Gaussian, these two quantiles are about one standard deviation apart.
    lower, upper = np.quantile(abundances, [0.005, 0.05], axis=1)
    return upper - lower


def oscillating_sources(model: Model, data: Dataset) -> tuple[int, ...]:
    """The sources of a time series whose curves oscillate between frames, as moving edges do."""
    is_time_series = data.axis is not None and data.axis.kind == "time"
    if not (is_time_series and model.gives_abundances) or model.mixing is None:
        return ()
    steps = np.diff(model.mixing / np.maximum(np.abs(model.mixing).max(0), 1e-300), axis=0)
    is_large = np.abs(steps) > MIN_REVERSAL_SIZE
    turns = (steps[1:] * steps[:-1] < 0) & is_large[1:] & is_large[:-1]
    return tuple(np.flatnonzero(turns.sum(0) > max(MAX_REVERSALS, len(steps) / 5)).tolist())


def oscillation_checks(model: Model, data: Dataset) -> list[Check]:
    if not (sources := oscillating_sources(model, data)):
        return []
    finding = (
        f"The curve of {list_sources(sources)} rises and falls from frame to frame, which is more "
        "typical of motion or noise than of a real source."
    )
    advice = "If the map shows the edges of organs, disregard this source."
    return [Check("Oscillating curves", "warning", finding, advice, sources)]
