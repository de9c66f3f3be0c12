"""Fit linear or kernel MCCA to a data set.

Yu, Huang and Gao, "Nonlinear blind source separation using kernel multi-set canonical
correlation analysis", IJCNIS 2(1), 2010. Equation numbers in this package are that paper's.
"""

from dataclasses import replace

import numpy as np

from bss_gui.core import limits
from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, part
from bss_gui.methods.mcca import checks
from bss_gui.methods.mcca.candidates import ModelSearch, linear_mcca
from bss_gui.methods.mcca.choice import KERNEL, choose
from bss_gui.methods.mcca.convention import linear_model
from bss_gui.methods.mcca.count import count_sources
from bss_gui.methods.mcca.mixtures import Mixtures, sample_mixtures
from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings
from bss_gui.methods.threads import one_blas_thread

SAMPLES_PER_SOURCE = 20
CHECKED_SAMPLES = 32_768


@one_blas_thread()
def fit(
    data: Dataset,
    settings: MccaSettings,
    *,
    n_sources: int | None,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    progress: Progress,
) -> Fit:
    """Linear or kernel MCCA, as the type of the settings says."""
    rng = np.random.default_rng(seed)
    mixtures = sample_mixtures(data, settings.lags, [mask, fit_mask], rng, part(progress, 0, 0.1))
    nonlinear = isinstance(settings, KernelMccaSettings)
    n = n_sources or count_sources(mixtures, nonlinear=nonlinear)
    _check_count(n, mixtures)
    reduced, solving = mixtures.reduced(n), part(progress, 0.1, 0.95)
    if isinstance(settings, KernelMccaSettings) and n > 1:
        found, refined = _kernel_fit(reduced, settings, rng, solving)
    else:
        refined = False
        model = linear_model(reduced, linear_mcca(reduced, solving))
        found = Fit(model=model, summary="Linear MCCA", spectrum=mixtures.spectrum)
    progress(0.95, "Checking the result")
    count = checks.source_count(mixtures, n, estimated=n_sources is None)
    others = _checks(data, mixtures, found.model, rng, refined=refined)
    return replace(found, checks=(*found.checks, *count, *others))


@one_blas_thread()
def adopt(
    data: Dataset,
    model: Model,
    *,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    progress: Progress,
) -> Fit:
    """Keep a given model unchanged, and see how it suits this data."""
    rng = np.random.default_rng(seed)
    mixtures = sample_mixtures(data, None, [mask, fit_mask], rng, progress)
    found = _checks(data, mixtures, model, rng, refined=True)
    return Fit(model=model, summary="a given model", spectrum=mixtures.spectrum, checks=found)


def _kernel_fit(
    mixtures: Mixtures, settings: KernelMccaSettings, rng: np.random.Generator, progress: Progress
) -> tuple[Fit, bool]:
    """The fit, and whether its model was refined."""
    search = ModelSearch(mixtures, settings, rng)
    search.run(progress)
    candidates = tuple(search.candidates)
    index = choose(candidates)
    chosen = candidates[index]
    account = (
        "In an extension of the published method, candidate models were compared by the dependence "
        f"left between their sources, and “{chosen.name}” was chosen."
    )
    if chosen.refined:
        account += " Refinement maximised a likelihood of the sources' power in blocks and bands."
    found = Fit(
        model=chosen.model,
        account=account if len(candidates) > 1 else "",
        summary=chosen.name,
        spectrum=mixtures.spectrum,
        checks=tuple(checks.chosen_model(candidates, index, mixtures.n_usable)),
        candidates=tuple(Candidate(c.name, c.model, c.dependence, c.folds) for c in candidates),
        chosen=index,
        components=search.components.get(max(chosen.freedom, KERNEL)),
    )
    return found, chosen.refined


def _check_count(n: int, mixtures: Mixtures) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    rank = mixtures.rank
    if n > rank:
        raise BssError(
            f"{n} sources need {n} channels that are not constant and not copies or sums of "
            f"others, and there are {rank}. Ask for at most {rank}."
        )
    if mixtures.n_usable < SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"{n} sources need at least {SAMPLES_PER_SOURCE * n:,} samples to fit on, and there "
            f"are {mixtures.n_usable:,}. Ask for fewer sources, or use more data."
        )


def _checks(
    data: Dataset, mixtures: Mixtures, model: Model, rng: np.random.Generator, *, refined: bool
) -> tuple[Check, ...]:
    mixtures = mixtures.first(CHECKED_SAMPLES)
    sources = model.apply(data.samples(mixtures.positions, float))
    sources -= sources.mean(1, keepdims=True)
    return (
        *checks.independence(sources, mixtures, rng),
        *checks.distinct_spectra(sources, mixtures.layout, refined=refined),
        *checks.left_out(mixtures, data.channel_names),
    )
