"""Fitting CAMNS to a data set."""

import numpy as np

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Check, Fit
from bss_gui.core.progress import Progress, part, silent
from bss_gui.methods.assessment.checks import review, source_count
from bss_gui.methods.assessment.spectrum import Analysis, analyse, chance_spread, structure
from bss_gui.methods.camns.settings import WAYS, CamnsSettings
from bss_gui.methods.camns.ways import Found, Search
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples, draw_samples
from bss_gui.methods.threads import one_blas_thread

SIGNED = 0.25  # The share of the first component's energy that is negative. Symmetry gives half.
SAMPLES_PER_SOURCE = 3
MANNERS = {
    "exact": "by the exact way",
    "soft-faces": "by soft faces",
    "pure-regions": "from pure regions",
    "paper": "by the paper's search",
}


@one_blas_thread()
def fit(
    data: Dataset,
    settings: CamnsSettings,
    *,
    n_sources: int | None = None,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Find the signatures in `fit_mask`, or else in the foreground, within `mask`."""
    samples = draw_samples(data, mask, fit_mask, seed, part(progress, 0, 0.4))
    analysis = analyse(samples, part(progress, 0.4, 0.5))
    _refuse_unsuitable(samples, analysis)
    n = n_sources or max(analysis.count, 2)
    rng = np.random.default_rng(seed)
    model, found = fitted_model(samples, analysis, n, settings, rng, part(progress, 0.5, 0.9))
    label = WAYS[found.way].lower()
    finding = f"The corners were found {MANNERS[found.way]}, {found.reason}."
    way = Check("Way", "warning" if found.advice else "good", finding, found.advice)
    first = (way, source_count(n, analysis, n_sources is None))
    return _reviewed(model, label, first, samples, analysis, progress)


@one_blas_thread()
def adopt(
    data: Dataset,
    model: NonNegativeModel,
    *,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Keep these signatures as they are, and find how well they suit the data."""
    samples = draw_samples(data, mask, fit_mask, seed, part(progress, 0, 0.7))
    analysis = analyse(samples, part(progress, 0.7, 0.9))
    count = source_count(model.n_sources, analysis, False)
    return _reviewed(model, "given signatures", (count,), samples, analysis, progress)


def fitted_model(
    samples: Samples,
    analysis: Analysis,
    n: int,
    settings: CamnsSettings,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[NonNegativeModel, Found]:
    """The model, and how it was found."""
    _refuse_too_many(n, samples, analysis)
    found = Search(samples, analysis, n, rng, _forwards(progress)).by(settings.way)
    return _model_of(found, samples), found


def _forwards(progress: Progress) -> Progress:
    """The search may try one way after another, and the bar must not run back."""
    farthest = 0.0

    def report(share: float, step: str) -> None:
        nonlocal farthest
        farthest = max(farthest, share)
        progress(farthest, step)

    return report


def _model_of(found: Found, samples: Samples) -> NonNegativeModel:
    """Signatures on all the channels, each peaking at 1, the largest share of the signal first."""
    signatures, weights = found.signatures, found.weights
    unmixing = np.linalg.pinv(signatures)
    if len(signatures) < len(samples.measured):
        signatures, weights = samples.measured @ np.linalg.pinv(unmixing @ samples.values), None
    order = np.argsort(-(unmixing @ samples.values.sum(1)) * np.linalg.norm(signatures, axis=0))
    if samples.measured.min() >= 0:
        signatures = np.maximum(signatures, 0)
    data, live = samples.data, samples.survey.channels
    mixing = np.zeros((data.n_channels, len(order)))
    mixing[live] = (signatures / np.maximum(np.abs(signatures).max(0), 1e-300))[:, order]
    if weights is None:
        return NonNegativeModel(mixing, ceiling=samples.ceiling)
    all_weights = np.ones(data.n_channels)
    all_weights[live] = weights
    return NonNegativeModel(mixing, all_weights, samples.ceiling)


def _reviewed(
    model: NonNegativeModel,
    summary: str,
    first_checks: tuple[Check, ...],
    samples: Samples,
    analysis: Analysis,
    progress: Progress,
) -> Fit:
    found = review(model, samples, analysis, part(progress, 0.9, 1))
    return Fit(
        model=model,
        summary=summary,
        spectrum=analysis.shown.spectrum,
        foreground=samples.survey.foreground,
        defining_samples=found.defining_samples,
        checks=first_checks + found.checks,
    )


def _refuse_unsuitable(samples: Samples, analysis: Analysis) -> None:
    (first,) = analysis.plain.scores(samples.values, slice(1))
    mean = samples.values.mean(1)
    covariance = analysis.gram - np.outer(mean, mean)
    spread = np.sqrt(np.maximum(np.diag(covariance), 1e-30))
    shared = np.linalg.eigvalsh(covariance / np.outer(spread, spread))[-1]
    by_chance = 1.5 * chance_spread(len(mean), samples.count) - 0.5
    if shared < min(by_chance, 0.7 * len(mean)) and structure(first, samples) < 1.5:
        raise BssError(
            "There is nothing to separate: the channels have nothing in common and look like "
            "pure noise. Check the data, its channel axis and the mask."
        )
    if (np.minimum(first, 0) ** 2).sum() > SIGNED * (first**2).sum():
        raise BssError(
            "This data swings about equally above and below zero, and CAMNS needs sources that "
            "are never negative. Use MCCA or kernel MCCA for signed data."
        )


def _refuse_too_many(n: int, samples: Samples, analysis: Analysis) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    if samples.count < SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"There are too few samples to fit: {samples.count} can be used, and {n} sources need "
            f"at least {SAMPLES_PER_SOURCE * n}. Use a larger mask, or ask for fewer sources."
        )
    rank = analysis.plain.rank
    if rank == 1 < n:
        raise BssError(
            "There is nothing to separate: the data has rank 1, so all channels are copies of "
            "one. Add channels that differ."
        )
    if n > rank:
        raise BssError(
            f"The {samples.data.n_channels} channels have rank {rank}, so they cannot give {n} "
            f"sources. Ask for at most {rank}, or add channels that differ."
        )
