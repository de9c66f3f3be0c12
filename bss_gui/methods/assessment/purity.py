"""Whether each source stands alone somewhere, is absent somewhere, and differs from the others."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.fit import PURE
from bss_gui.core.model import Model
from bss_gui.methods.assessment.faces import FADING, fading
from bss_gui.methods.assessment.spectrum import PATTERNED, is_identity, structure
from bss_gui.methods.models.nnls import solve_each
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

NEARLY_PURE = 0.65  # Under this, a third of a signature is guessed.
DEFINING_SAMPLES = (5, 300)
REDUNDANT_DEGREES = 2.5  # From a mixture of the other signatures. One tissue varies by as much.


def purest(
    model: NonNegativeModel,
    sources: np.ndarray,
    errors: np.ndarray,
    samples: Samples,
    is_noisy: bool,
) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """For each source, its purest flat positions, and its share of the signal in the best."""
    lengths = np.linalg.norm(model.weighted, axis=0)
    parts = sources * lengths[:, None]
    count = int(np.clip(samples.count // 200, *DEFINING_SAMPLES))
    # Dim or badly fitted samples look pure by chance.
    handicap = 2 * np.sqrt(errors) + 0.02 * parts.sum(0).mean() + np.finfo(float).tiny
    defining, purities = [], []
    smooth = samples.tiles.smoothed(parts) if is_noisy else parts
    raw_shares = parts / (parts.sum(0) + handicap)
    smooth_shares = smooth / (smooth.sum(0) + handicap) if is_noisy else raw_shares
    for i, row in enumerate(parts):
        is_smooth = is_noisy and structure(row, samples) > PATTERNED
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


def purity(purities: np.ndarray, held: int, noun: str, is_measured: bool) -> Check:
    """The first `held` signatures are known, and need no pure samples."""
    purities = np.where(np.arange(len(purities)) < held, 1, purities)
    topic, worst = f"Pure {noun}", int(np.argmin(purities))
    if impure := tuple(np.flatnonzero(purities < PURE).tolist()):
        listed = ", ".join(f"{source_name(i)} ({purities[i]:.0%})" for i in impure)
        return Check(
            topic,
            "note" if purities[worst] >= NEARLY_PURE else "warning",
            f"No {noun} are pure in {listed}. The figure is its share of the signal in the purest, "
            "so its signature is extrapolated.",
            "If you know a region of it alone, give that as a known signature.",
            impure,
        )
    if is_measured:
        return Check(
            topic,
            "note",
            f"Each signature is the curve of the most extreme {noun}. Whether those hold one "
            "tissue or a mixture cannot be told from the data.",
            f"Look at a source's defining {noun} before you name it.",
        )
    share = f"{purities[worst]:.0%}"
    which = "source that was not known" if held else "source"
    alone = "to itself" if share == "100%" else f"where it is at least {share} of the signal"
    return Check(topic, "good", f"Every {which} has {noun} {alone}.")


def never_absent(model: NonNegativeModel, held: int, samples: Samples) -> list[Check]:
    """Where a source is zero fixes the other signatures, so its values must pile up there."""
    free = model.unconstrained(samples.measured)
    levels = free.T @ np.linalg.norm(model.weighted, axis=0)
    sought = np.arange(len(free)) >= held
    matters = sought.sum() > sought  # Some other signature is not known.
    is_vague = matters & (fading(free, samples.tiles, levels) > FADING)
    if not (vague := tuple(np.flatnonzero(is_vague).tolist())):
        return []
    finding = (
        f"No {samples.noun} are clearly free of {', '.join(map(source_name, vague))}, as it is "
        "everywhere or the noise is strong. So the maps may still hold some of each other."
    )
    advice = "Give the signatures that you know, or include a part of the image without it."
    return [Check("Overlap", "warning", finding, advice, vague)]


def redundant(model: Model) -> tuple[int, ...]:
    """The sources whose signatures are nearly a mixture of the others'."""
    if not isinstance(model, NonNegativeModel) or model.n_sources == 1:
        return ()
    return tuple(np.flatnonzero(_degrees_from_others(model) < REDUNDANT_DEGREES).tolist())


def distinctness(model: NonNegativeModel, is_noisy: bool) -> Check:
    topic, n, degrees = "Distinct signatures", model.n_sources, _degrees_from_others(model).min()
    if is_identity(model.weighted):
        finding = "Each source is nearly one channel alone, so little has been unmixed."
        return Check(topic, "note", finding, "Check that the channels show the same anatomy.")
    if not (alike := redundant(model)):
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
    unit = model.weighted / np.maximum(np.linalg.norm(model.weighted, axis=0), 1e-300)
    others = np.array([np.delete(unit, i, axis=1) for i in range(model.n_sources)])
    own = unit.T[..., None]
    sines = np.linalg.norm(own - others @ solve_each(others, own), axis=(1, 2))
    return np.degrees(np.arcsin(np.minimum(sines, 1)))
