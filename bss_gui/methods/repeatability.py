"""How far a result moves when it is fitted again to other samples."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.fit import REPEATS, Repeatability
from bss_gui.core.model import Model
from bss_gui.methods.scoring import best_pairs, correlations

TOPIC = "Repeatability"
COMPARED_SAMPLES = 10_000  # Enough to measure a correlation near 1 to three decimals.


def measured(model: Model, refits: Sequence[Model], samples: np.ndarray) -> Repeatability:
    """Compare a model with refits to other samples, by their sources on `samples` (channels, k).

    The refits may give their sources in any order, sign and scale.
    """
    samples = samples[:, :: samples.shape[1] // COMPARED_SAMPLES + 1]
    sources = model.apply(samples)
    matches = np.zeros((len(refits), model.n_sources))
    signatures = []
    for match, refit in zip(matches, refits, strict=True):
        table = correlations(sources, refit.apply(samples), signed=model.gives_amounts)
        ours, theirs, values = np.transpose(best_pairs(table))
        match[ours.astype(int)] = values
        if model.mixing is not None and refit.mixing is not None and len(ours) == len(match):
            signatures.append(_scaled_like(model.mixing, refit.mixing[:, theirs.astype(int)]))
    return summarised(model.mixing, signatures, matches)


def proved(found: Repeatability) -> Repeatability:
    """For a result that the samples leave no doubt of, though refits lack the few that fix it."""
    if found.check.level == "good":
        return found
    finding = (
        "The result rests on a few perfectly pure samples, so refits without them differ. It is "
        "exact all the same, as the data has no noise."
    )
    return replace(found, check=Check(TOPIC, "note", finding))


def _scaled_like(reference: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Each signature at the scale and sign that bring it nearest to its column of `reference`."""
    energies = np.maximum((signatures**2).sum(0), np.finfo(float).tiny)
    return signatures * (signatures * reference).sum(0) / energies


def summarised(
    mixing: np.ndarray | None, signatures: Sequence[np.ndarray], matches: np.ndarray
) -> Repeatability:
    """From the refits' matched signatures, and their maps' correlations (refits, n) with ours."""
    typical = np.sort(matches, axis=0)[len(matches) // 8 :].mean(0)  # One in eight may stray.
    check = _verdict(typical, len(matches))
    if mixing is None:
        return Repeatability(None, None, check, typical)
    every = [mixing, *signatures]
    return Repeatability(np.min(every, axis=0), np.max(every, axis=0), check, typical)


def _verdict(typical: np.ndarray, refits: int) -> Check:
    unsteady = tuple(np.flatnonzero(typical < REPEATS).tolist())
    if not unsteady:
        finding = (
            f"Every source repeats: {refits} refits on other parts of the data match it with a "
            f"mean correlation of {np.floor(1000 * typical.min()) / 1000:.3f} or more."
        )
        return Check(TOPIC, "good", finding)
    listed = ", ".join(f"{source_name(i)} ({typical[i]:.2f})" for i in unsteady)
    finding = (
        f"{'This source changes' if len(unsteady) == 1 else 'These sources change'} when refitted "
        f"on other parts of the data, with a correlation under {REPEATS}: {listed}."
    )
    fewer = len(typical) - 1
    if fewer < 2:
        return Check(TOPIC, "warning", finding, "Do not rely on it alone.", unsteady)
    advice = f"Do not rely on {'it' if len(unsteady) == 1 else 'them'}, or try {fewer} sources."
    return Check(TOPIC, "warning", finding, advice, unsteady, {"n_sources": fewer})
