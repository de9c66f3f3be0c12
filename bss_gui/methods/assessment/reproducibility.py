"""Split-half reproducibility: comparing a model with refits to halves of the samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.fit import MIN_REPRODUCIBILITY, Repeatability
from bss_gui.core.model import Model
from bss_gui.methods.assessment import list_sources
from bss_gui.methods.scoring import best_pairs, correlations

TOPIC = "Reproducibility"
COMPARED_SAMPLES = 10_000  # This many measure a correlation near 1 to three decimals.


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
        rows, columns, values = np.transpose(best_pairs(table))
        match[rows.astype(int)] = values
        if model.mixing is not None and refit.mixing is not None and len(rows) == len(match):
            signatures.append(_scaled_like(model.mixing, refit.mixing[:, columns.astype(int)]))
    return summarise_matches(model.mixing, signatures, matches)


def downgrade_for_unique_solution(agreement: Repeatability) -> Repeatability:
    """Turn a warning into a note, for a solution that a few exactly pure samples make unique."""
    if agreement.check.level == "good":
        return agreement
    finding = (
        "A few perfectly pure samples determine the result, so fits without them differ from it. "
        "It is still exact, because the data has no noise."
    )
    return replace(agreement, check=Check(TOPIC, "note", finding))


def _scaled_like(reference: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Each signature at the scale and sign that bring it nearest to its column of `reference`."""
    energies = np.maximum((signatures**2).sum(0), np.finfo(float).tiny)
    return signatures * (signatures * reference).sum(0) / energies


def summarise_matches(
    mixing: np.ndarray | None, signatures: Sequence[np.ndarray], matches: np.ndarray
) -> Repeatability:
    """Summarise the refits' matched signatures and their map correlations `matches` (refits, n)."""
    # The worst eighth of the refits are trimmed, so that one bad start raises no warning.
    mean_matches = np.sort(matches, axis=0)[len(matches) // 8 :].mean(0)
    check = _reproducibility_check(mean_matches, len(matches))
    if mixing is None:
        return Repeatability(None, None, check, mean_matches)
    stack = np.array([mixing, *signatures])
    return Repeatability(stack.min(0), stack.max(0), check, mean_matches)


def _reproducibility_check(matches: np.ndarray, n_refits: int) -> Check:
    unstable = tuple(np.flatnonzero(matches < MIN_REPRODUCIBILITY).tolist())
    if not unstable:
        finding = (
            f"Every source is reproducible: {n_refits} fits to half of the data match it with a "
            f"mean correlation of {np.floor(1000 * matches.min()) / 1000:.3f} or more."
        )
        return Check(TOPIC, "good", finding)
    finding = (
        "Fitting only half of the data gives a different result for "
        f"{list_sources(unstable, matches, '.2f')}. The number is the correlation with the full "
        f"fit, and a source is unstable if it is under {MIN_REPRODUCIBILITY}."
    )
    fewer = len(matches) - 1
    if fewer < 2:
        return Check(TOPIC, "warning", finding, "Do not rely on an unstable source.", unstable)
    advice = f"Do not rely on an unstable source, or try {fewer} sources."
    return Check(TOPIC, "warning", finding, advice, unstable, {"n_sources": fewer})
