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
from bss_gui.core.parallel import one_blas_thread
from bss_gui.core.progress import report_progress
from bss_gui.methods.mcca import checks, count, left_out
from bss_gui.methods.mcca.candidates import ModelSearch
from bss_gui.methods.mcca.convention import linear_model
from bss_gui.methods.mcca.copies import Copies, draw_copies
from bss_gui.methods.mcca.families import KERNEL
from bss_gui.methods.mcca.linear import linear_rotation
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings
from bss_gui.methods.mcca.trial import Trial
from bss_gui.methods.mcca.validation import candidate_refits, linear_refits, repeatability_of

SAMPLES_PER_SOURCE = 20
CHECKED_SAMPLES = 32_768
HEAVY_DRIFT = 0.5  # Of a channel's power. Smooth drifts pass for curves of each other.


@one_blas_thread()
def fit(
    data: Dataset,
    settings: MccaSettings,
    *,
    n_sources: int | None,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
) -> Fit:
    """Linear or kernel MCCA, as the type of the settings says."""
    rng = np.random.default_rng(seed)
    copies = draw_copies(data, settings.lags, mask, fit_mask, rng)
    above_noise = count.count_above_noise(copies.steady)
    n = n_sources or above_noise
    if not n_sources and not data.is_signal:
        n = count.count_repeating(copies.steady, n)
    _check_count(n, copies)
    if isinstance(settings, KernelMccaSettings) and n > 1:
        fewer = n
        if not n_sources and copies.drift < HEAVY_DRIFT:
            fewer = min(count.count_without_bends(copies.raw, above_noise), n)
        found, refits, refined = _kernel_fit(copies, fewer, settings, rng)
        if fewer < n and found.model.mixing is not None:  # Only a curve can spare those sources.
            found, refits, refined = _kernel_fit(copies, n, settings, rng)
    else:
        steady, refined = copies.steady.reduced(n), False
        model = linear_model(steady, linear_rotation(steady))
        refits = linear_refits(steady, refined=False)
        found = Fit(model=model, summary="Linear MCCA", spectrum=steady.spectrum)
    report_progress(0.95, "Checking the result")
    found = _with_repeatability(found, refits, data, copies)
    n = found.model.n_sources
    counted = checks.source_count(data, copies.steady, n, above_noise, estimated=not n_sources)
    others = _checks(data, copies, found.model, rng, refined=refined)
    disturbed = left_out.disturbances(data, copies, found.model)
    return replace(
        found,
        account=f"{found.account} {left_out.account(data, copies, found.model)}".strip(),
        foreground=copies.survey.foreground,
        checks=(*found.checks, *counted, *disturbed, *others),
    )


@one_blas_thread()
def adopt(
    data: Dataset,
    model: Model,
    *,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    candidate: Candidate | None = None,
) -> Fit:
    """Keep a given model unchanged, and see how it suits this data.

    If it is that of a `candidate`, it was fitted to this data, and is refitted on its halves.
    """
    rng = np.random.default_rng(seed)
    copies = draw_copies(data, None, mask, fit_mask, rng)
    found = Fit(
        model=model,
        summary="a given model",
        spectrum=copies.steady.spectrum,
        foreground=copies.survey.foreground,
        checks=_checks(data, copies, model, rng, refined=True),
    )
    if candidate is None:
        return found
    refits = candidate_refits(candidate, _fitted_copy(copies, model), rng)
    found = _with_repeatability(found, refits, data, copies)
    return replace(found, checks=(*found.checks, *left_out.disturbances(data, copies, model)))


def _with_repeatability(found: Fit, refits: list[Model], data: Dataset, copies: Copies) -> Fit:
    if not refits:
        return found
    repeats = repeatability_of(found.model, refits, _fitted_copy(copies, found.model))
    repeats = checks.briefly(repeats, data)
    return replace(found, repeatability=repeats, checks=(*found.checks, repeats.check))


def _kernel_fit(
    copies: Copies, n: int, settings: KernelMccaSettings, rng: np.random.Generator
) -> tuple[Fit, list[Model], bool]:
    """The fit, its model's refits, and whether that model was refined."""
    steady = copies.steady.reduced(n)
    raw = steady if copies.raw is copies.steady else copies.raw.reduced(n)
    if len(raw.white) < n:  # Beside such drift, the weakest sources are lost in the rounding.
        raw = steady
    search = ModelSearch(steady, raw, settings, rng)
    search.run()
    index, refits = search.validated_choice()
    trials, chosen = search.candidates, search.candidates[index]
    account = (
        "In an extension of the published method, candidate models were compared by the dependence "
        f"left between their sources, and “{chosen.name}” was chosen."
    )
    if chosen.refined:
        account += " Refinement maximised a likelihood of the sources' power in blocks and bands."
    found = Fit(
        model=chosen.model,
        account=account if settings.variant != "paper" else "",
        summary=chosen.name,
        spectrum=steady.spectrum,
        checks=tuple(checks.chosen_model(trials, index, copies.n_usable)),
        candidates=tuple(map(_candidate, trials)),
        chosen=index,
        components=search.components.get(max(chosen.freedom, KERNEL)),
    )
    return found, refits, chosen.refined


def _candidate(trial: Trial) -> Candidate:
    remark = ""
    if trial.folds:
        remark = "It gives the same sources for different mixtures."
    elif trial.overfits:
        remark = "It is no better than a linear model on samples that it was not fitted to."
    return Candidate(trial.name, trial.model, float(trial.dependence), trial.ruled_out, remark)


def _check_count(n: int, copies: Copies) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    rank = copies.steady.rank
    if n > rank:
        raise BssError(
            f"{n} sources need {n} channels that are not constant and not copies or sums of "
            f"others, and there are {rank}. Ask for at most {rank}."
        )
    if copies.n_usable < SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"{n} sources need at least {SAMPLES_PER_SOURCE * n:,} samples to fit on, and there "
            f"are {copies.n_usable:,}. Ask for fewer sources, or use more data."
        )


def _fitted_copy(copies: Copies, model: Model) -> Mixtures:
    return copies.raw if model.mixing is None else copies.steady


def _checks(
    data: Dataset, copies: Copies, model: Model, rng: np.random.Generator, *, refined: bool
) -> tuple[Check, ...]:
    mixtures = _fitted_copy(copies, model).first(CHECKED_SAMPLES)
    sources = model.apply(mixtures.blocks.samples)
    sources -= sources.mean(1, keepdims=True)
    doubts = (
        *checks.independence(sources, mixtures, rng),
        *checks.distinct_spectra(sources, mixtures.layout, refined=refined),
    )
    calm = (checks.calmed(check, len(sources), data) for check in doubts)
    return (*calm, *left_out.faults(data, copies, model))
