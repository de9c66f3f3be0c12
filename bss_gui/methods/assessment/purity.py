"""Identifiability checks: whether each source is pure somewhere, absent somewhere, and distinct."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.fit import MIN_PURITY
from bss_gui.core.model import Model
from bss_gui.methods.assessment.faces import MAX_TAIL_WIDTH, relative_tail_widths
from bss_gui.methods.assessment.spectrum import MAX_NOISE_STRUCTURE, is_identity, spatial_structure
from bss_gui.methods.models.nnls import solve_each
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

NEARLY_PURE = 0.65  # Below this purity, more than a third of a signature is extrapolated.
DEFINING_SAMPLES = (5, 300)  # The limits on the number of samples that are kept for each source.
# A signature within this spectral angle of a mixture of the others is redundant, since one tissue
# varies by as much.
MIN_SPECTRAL_ANGLE = 2.5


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
