"""Split-half reproducibility: comparing a model with refits to halves of the samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.fit import MIN_REPRODUCIBILITY, Repeatability
from bss_gui.core.model import Model
from bss_gui.methods.scoring import best_pairs, correlations

TOPIC = "Reproducibility"
COMPARED_SAMPLES = 10_000  # Enough to measure a correlation near 1 to three decimals.


def compare_refits(model: Model, refits: Sequence[Model], samples: np.ndarray) -> Repeatability:
    """Compare a model with its refits, by correlating their sources on `samples` (channels, k).

    The refits may give their sources in any order, sign and scale.
    """
    samples = samples[:, :: samples.shape[1] // COMPARED_SAMPLES + 1]
    sources = model.apply(samples)
    matches = np.zeros((len(refits), model.n_sources))
    signatures = []
    for match, refit in zip(matches, refits, strict=True):
        table = correlations(sources, refit.apply(samples), signed=model.gives_abundances)
        ours, theirs, values = np.transpose(best_pairs(table))
        match[ours.astype(int)] = values
        if model.mixing is not None and refit.mixing is not None and len(ours) == len(match):
            signatures.append(_scaled_like(model.mixing, refit.mixing[:, theirs.astype(int)]))
    return summarise_matches(model.mixing, signatures, matches)


def downgrade_for_unique_solution(found: Repeatability) -> Repeatability:
    """Turn a warning into a note, for a solution that a few exactly pure samples make unique."""
    if found.check.level == "good":
        return found
    finding = (
        "The result is determined by a few perfectly pure samples, so refits without them differ. "
        "It is still exact, because the data has no noise."
    )
    return replace(found, check=Check(TOPIC, "note", finding))


def _scaled_like(reference: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Each signature at the scale and sign that bring it nearest to its column of `reference`."""
    energies = np.maximum((signatures**2).sum(0), np.finfo(float).tiny)
    return signatures * (signatures * reference).sum(0) / energies


def summarise_matches(
    mixing: np.ndarray | None, signatures: Sequence[np.ndarray], matches: np.ndarray
) -> Repeatability:
    """Summarise the refits' matched signatures and their map correlations `matches` (refits, n)."""
    # The worst eighth of the refits are trimmed, so that one bad start raises no warning.
    typical = np.sort(matches, axis=0)[len(matches) // 8 :].mean(0)
    check = _reproducibility_check(typical, len(matches))
    if mixing is None:
        return Repeatability(None, None, check, typical)
    every = [mixing, *signatures]
    return Repeatability(np.min(every, axis=0), np.max(every, axis=0), check, typical)


def _reproducibility_check(typical: np.ndarray, refits: int) -> Check:
    unstable = tuple(np.flatnonzero(typical < MIN_REPRODUCIBILITY).tolist())
    if not unstable:
        finding = (
            f"Every source is reproducible: {refits} split-half refits match it with a mean "
            f"correlation of {np.floor(1000 * typical.min()) / 1000:.3f} or more."
        )
        return Check(TOPIC, "good", finding)
    listed = ", ".join(f"{source_name(i)} ({typical[i]:.2f})" for i in unstable)
    finding = (
        f"{'This source is' if len(unstable) == 1 else 'These sources are'} unstable, with a "
        f"correlation under {MIN_REPRODUCIBILITY} when refitted to half of the data: {listed}."
    )
    fewer = len(typical) - 1
    if fewer < 2:
        return Check(TOPIC, "warning", finding, "Do not rely on it alone.", unstable)
    advice = f"Do not rely on {'it' if len(unstable) == 1 else 'them'}, or try {fewer} sources."
    return Check(TOPIC, "warning", finding, advice, unstable, {"n_sources": fewer})
