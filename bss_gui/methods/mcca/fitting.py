"""Fit linear or kernel multi-set canonical correlation analysis (MCCA) to a dataset.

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
from bss_gui.methods.mcca import checks, count
from bss_gui.methods.mcca.candidates import ModelSearch
from bss_gui.methods.mcca.convention import linear_model
from bss_gui.methods.mcca.diagonalise import linear_rotation
from bss_gui.methods.mcca.features import KERNEL
from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings
from bss_gui.methods.mcca.training_data import TrainingData, draw_training_data
from bss_gui.methods.mcca.validation import candidate_refits, linear_refits, measure_reproducibility
from bss_gui.methods.method import Problem

MIN_SAMPLES_PER_SOURCE = 20
CHECKED_SAMPLES = 32_768
# Above this fraction of drift in a channel's power, the count is not reduced for nonlinear terms,
# because any two smooth drifts look like functions of each other.
MAX_DRIFT_FRACTION = 0.5


@one_blas_thread()
def fit(problem: Problem, settings: MccaSettings) -> Fit:
    """Fit linear or kernel MCCA, according to the class of the settings."""
    data, n_sources, rng = problem.data, problem.n_sources, np.random.default_rng(problem.seed)
    training = draw_training_data(problem, settings.lags, rng)
    n_above_noise = count.count_above_noise(training.cleaned)
    n = n_sources or n_above_noise
    if not n_sources and not data.is_signal:
        n = count.count_reproducible(training.cleaned, n)
    _check_count(n, training)
    if isinstance(settings, KernelMccaSettings) and n > 1:
        n_nonlinear = n
        if not n_sources and training.drift < MAX_DRIFT_FRACTION:
            n_nonlinear = min(count.count_without_nonlinear_terms(training.raw, n_above_noise), n)
        result, refits = _kernel_fit(training, n_nonlinear, settings, rng)
        # The lower count assumed nonlinear mixing, so it does not hold if a linear model won.
        if n_nonlinear < n and result.model.mixing is not None:
            result, refits = _kernel_fit(training, n, settings, rng)
    else:
        cleaned = training.cleaned.reduced(n)
        model = linear_model(cleaned, linear_rotation(cleaned))
        refits = linear_refits(cleaned, refined=False)
        result = Fit(model=model, summary="Linear MCCA", spectrum=cleaned.spectrum)
    report_progress(0.95, "Checking the result")
    result = _with_repeatability(result, refits, data, training)
    n = result.model.n_sources
    count_checks = checks.source_count(
        data, training.cleaned, n, n_above_noise, estimated=not n_sources
    )
    refined = bool(result.candidate and result.candidate.refined)
    model_checks = _model_checks(data, training, result.model, rng, refined=refined)
    disturbance_checks = checks.drift_and_bursts(data, training, result.model)
    return replace(
        result,
        description=(
            f"{result.description} {_describe_cleaning(data, training, result.model)}".strip()
        ),
        foreground=training.screening.foreground,
        checks=(*result.checks, *count_checks, *disturbance_checks, *model_checks),
    )


@one_blas_thread()
def assess(
    problem: Problem, settings: MccaSettings, model: Model, candidate: Candidate | None
) -> Fit:
    """Check a given model on this data. A candidate's model is also refitted to each half."""
    data, rng = problem.data, np.random.default_rng(problem.seed)
    # A candidate is refitted with the lags of its own fit. Those may not suit any other data.
    training = draw_training_data(problem, settings.lags if candidate else None, rng)
    result = Fit(
        model=model,
        summary="a given model",
        spectrum=training.cleaned.spectrum,
        foreground=training.screening.foreground,
        # How a given model was fitted is unknown, so it gets the more lenient test of its spectra.
        checks=_model_checks(data, training, model, rng, refined=True),
    )
    if candidate is None:
        return result
    refits = candidate_refits(candidate, training.mixtures_for(model), rng)
    result = _with_repeatability(result, refits, data, training)
    return replace(result, checks=(*result.checks, *checks.drift_and_bursts(data, training, model)))


def _with_repeatability(
    result: Fit, refits: list[Model], data: Dataset, training: TrainingData
) -> Fit:
    if not refits:
        return result
    mixtures = training.mixtures_for(result.model)
    agreement = measure_reproducibility(result.model, refits, mixtures)
    agreement = checks.summarise_for_recording(agreement, data)
    return replace(result, repeatability=agreement, checks=(*result.checks, agreement.check))


def _kernel_fit(
    training: TrainingData, n: int, settings: KernelMccaSettings, rng: np.random.Generator
) -> tuple[Fit, list[Model]]:
    """Search for n sources. Returns the fit and its split-half refits."""
    cleaned = training.cleaned.reduced(n)
    raw = cleaned if training.raw is training.cleaned else training.raw.reduced(n)
    if len(raw.white) < n:
        # The drift is so strong that the weakest sources are lost in rounding error.
        raw = cleaned
    search = ModelSearch(cleaned, raw, settings, rng)
    search.run()
    index, refits = search.validated_choice()
    trials, chosen = search.candidates, search.candidates[index]
    description = (
        "In an extension of the published method, candidate models were compared by the dependence "
        f"left between their sources, and “{chosen.name}” was chosen."
    )
    if chosen.refined:
        description += (
            " Refinement maximised a likelihood of the sources' power in blocks and bands."
        )
    result = Fit(
        model=chosen.model,
        description=description if settings.variant != "paper" else "",
        summary=chosen.name,
        spectrum=cleaned.spectrum,
        checks=tuple(checks.chosen_model(trials, index, training.n_usable)),
        candidates=tuple(trial.candidate for trial in trials),
        chosen=index,
        candidate_key=chosen.candidate.key,
        # The simpler families have no kernel components, so those of the first space are shown.
        components=search.components.get(max(chosen.family, KERNEL)),
    )
    return result, refits


def _describe_cleaning(data: Dataset, training: TrainingData, model: Model) -> str:
    """A sentence for a methods paragraph on the removal of drift and bursts, if there was any."""
    rate, length = data.sample_rate, training.trend_length
    duration = f"{length / rate:.2g} s" if rate else f"{length} samples"
    steps = []
    if training.drift:
        steps.append(f"a parabola was subtracted from each segment of {duration}")
    if training.burst_starts:
        steps.append("segments with bursts were left out")
    if not steps or model.mixing is None:
        return ""
    return f"For the fit only, {' and '.join(steps)}."


def _check_count(n: int, training: TrainingData) -> None:
    limits.check_count(n, limits.MAX_SOURCES, "sources")
    rank = training.cleaned.rank
    if n > rank:
        raise BssError(
            f"{n} sources need {n} channels that are not constant and not copies or sums of "
            f"others, and there are {rank}. Ask for at most {rank}."
        )
    if training.n_usable < MIN_SAMPLES_PER_SOURCE * n:
        raise BssError(
            f"{n} sources need at least {MIN_SAMPLES_PER_SOURCE * n:,} samples to fit on, and "
            f"there are {training.n_usable:,}. Ask for fewer sources, or use more data."
        )


def _model_checks(
    data: Dataset, training: TrainingData, model: Model, rng: np.random.Generator, *, refined: bool
) -> tuple[Check, ...]:
    mixtures = training.mixtures_for(model).first(CHECKED_SAMPLES)
    sources = model.apply(mixtures.blocks.samples)
    sources -= sources.mean(1, keepdims=True)
    findings = (
        *checks.independence(sources, mixtures, rng, is_linear=model.mixing is not None),
        *checks.distinct_spectra(sources, mixtures.layout, refined=refined),
    )
    advised = (checks.with_recording_advice(check, len(sources), data) for check in findings)
    return (*advised, *checks.excluded_data(data, training, model))
