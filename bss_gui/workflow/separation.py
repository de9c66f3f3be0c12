"""The separation step: from prepared data to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.errors import BssError
from bss_gui.core.fit import MIN_REPRODUCIBILITY, Fit
from bss_gui.core.model import Model
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result, colour_of
from bss_gui.methods.assessment.given_model import inherited_checks, undetermined_sources
from bss_gui.methods.assessment.pure_noise import refuse_pure_noise
from bss_gui.methods.assessment.reproducibility import COMPARED_SAMPLES
from bss_gui.methods.assessment.source_maps import check_maps
from bss_gui.methods.method import Problem
from bss_gui.methods.preparation.description import weighting_checks
from bss_gui.methods.registry import method_named
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.scoring import correlations
from bss_gui.workflow.signatures import KnownSignature, example_voxels, known_curves


def separate_prepared(
    inputs: Prepared,
    method: str,
    settings: Mapping[str, Any],
    *,
    fit_mask: np.ndarray | None = None,
    known: Sequence[KnownSignature] = (),
    model: Model | None = None,
    undetermined: Sequence[int] = (),
) -> Result:
    """Fit a model to the prepared data, or apply the given one, and solve the maps.

    `settings` holds a value for every setting of the method, and `known` the signatures to hold
    fixed. `undetermined` lists the sources of a given model that its own fit could not determine.
    """
    separator = method_named(method)
    # Tissues that were painted as examples can be added to a given model without a new fit.
    needs_fit = model is not None and not all(signature.is_marked for signature in known)
    if known and (needs_fit or separator.known_signatures_as is None):
        raise BssError(
            "Known signatures need a new fit by CAMNS, NMF or tissue maps. "
            "Choose one of those, or remove the signatures."
        )
    problem = problem_for(inputs, settings, fit_mask)
    if known and separator.known_signatures_as == "examples":
        counter_examples = tuple(signature.counter_voxels for signature in known)
        problem = replace(
            problem, examples=example_voxels(known, inputs.data), counter_examples=counter_examples
        )
    elif known:
        curves = known_curves(known, inputs.data, problem.data, inputs.settings.leave_out)
        problem = replace(problem, known_curves=curves)
    if model is None:
        refuse_pure_noise(problem.data, inputs.mask if fit_mask is None else fit_mask)
    else:
        _check_channel_count(problem, model)
    fit, sources = separator.separate(problem, model)
    fit = _with_checks(
        fit,
        *check_maps(problem.data, fit, sources, is_given=model is not None),
        *inherited_checks(undetermined),
    )
    return Result(
        sources=sources,
        fit=fit,
        inputs=inputs,
        method=method,
        settings=settings,
        **_labels(len(sources), [signature.name for signature in known]),
        checks=fit.checks + _preparation_checks(inputs, fit),
        fit_mask=fit_mask,
        adjusted=model is not None,
    )


def problem_for(
    inputs: Prepared, settings: Mapping[str, Any], fit_mask: np.ndarray | None = None
) -> Problem:
    """What a method is given for this prepared data and these settings."""
    return Problem(
        data=inputs.normalised,
        settings=settings,
        n_sources=settings["n_sources"],
        mask=inputs.mask,
        fit_mask=fit_mask,
        corrections=inputs.corrections,
        denoise=settings["denoise"],
        seed=settings["seed"],
    )


def adjust(result: Result, model: Model, *, fit: Fit | None = None) -> Result:
    """The same run with a model that was chosen by hand.

    If `fit` is given, it describes the model, and only its checks are computed again.
    """
    problem = problem_for(result.inputs, result.settings, result.fit_mask)
    _check_channel_count(problem, model)
    assessed = method_named(result.method).assess(problem, model)
    if fit is not None:
        assessed = replace(fit, checks=assessed.checks, repeatability=None, candidate_key="")
    adjusted = _with_fit(result, problem, assessed)
    inherited = inherited_checks(_still_undetermined(result, adjusted))
    fit = _with_checks(adjusted.fit, *inherited)
    return replace(adjusted, fit=fit, checks=adjusted.checks + inherited)


def _still_undetermined(before: Result, after: Result) -> list[int]:
    """The sources that an adjustment has hardly changed, and that the fit could not determine."""
    if not (undetermined := undetermined_sources(before.checks, len(before.sources))):
        return []
    where = spread_positions(before.subject, before.data.n_samples, COMPARED_SAMPLES)
    old, new = (run.sources.reshape(len(run.sources), -1)[:, where] for run in (before, after))
    similarity = correlations(old[list(undetermined)], new).max(0)
    return np.flatnonzero(similarity >= MIN_REPRODUCIBILITY).tolist()


def with_candidate(result: Result, index: int, *, progress: Progress | None = None) -> Result:
    """The same run with another of the models that its fit tried.

    Args:
        result: A result whose `fit.candidates` is not empty.
        index: The candidate's index in `fit.candidates`, counted from 0.
        progress: Called with the fraction done and the name of the current step.

    Example:
        >>> simplest = with_candidate(separate(example("perfusion")), 0)
    """
    with reporting_to(progress):
        if not 0 <= index < len(result.fit.candidates):
            raise BssError(f"This run has {len(result.fit.candidates)} candidates, counted from 0.")
        candidate = result.fit.candidates[index]
        problem = problem_for(result.inputs, result.settings, result.fit_mask)
        assessed = method_named(result.method).assess(problem, candidate.model, candidate)
        fit = replace(
            assessed,
            summary=candidate.name,
            description=candidate.description or result.fit.description,
            checks=candidate.checks + assessed.checks,
            candidates=result.fit.candidates,
            chosen=result.fit.chosen,
            candidate_key=candidate.key,
            components=result.fit.components,
            repeatability=candidate.repeatability or assessed.repeatability,
            known_sources=tuple(range(len(result.fit.known_sources))),
        )
        other = _with_fit(result, problem, fit)
        known = [result.names[source] for source in result.fit.known_sources]
        return replace(other, **_labels(len(other.sources), known)) if known else other


def _check_channel_count(problem: Problem, model: Model) -> None:
    if model.n_channels != problem.data.n_channels:
        raise BssError(
            f"The model was made for {model.n_channels} channels, and this data has "
            f"{problem.data.n_channels}. Fit a new model, or leave channels out."
        )


def _with_fit(result: Result, problem: Problem, fit: Fit) -> Result:
    """The result with another model from the same run, which shares the run's channel weights."""
    sources = method_named(result.method).compute_maps(problem, fit.model)
    fit = _with_checks(fit, *check_maps(problem.data, fit, sources, is_given=fit.candidate is None))
    other_checks = tuple(check for check in result.checks if check not in result.fit.checks)
    return replace(
        result,
        sources=sources,
        fit=replace(fit, used_noise_weights=result.fit.used_noise_weights),
        checks=fit.checks + other_checks,
        adjusted=True,
        **({} if len(sources) == len(result.sources) else _labels(len(sources))),
    )


def _with_checks(fit: Fit, *checks: Check) -> Fit:
    return replace(fit, checks=fit.checks + checks)


def _preparation_checks(inputs: Prepared, fit: Fit) -> tuple[Check, ...]:
    """The preparation's checks, which mention channel weights only if the fit used them."""
    corrections = inputs.corrections
    weighting = weighting_checks(corrections, inputs.settings) if fit.used_noise_weights else ()
    return corrections.checks + weighting


def _labels(count: int, given: Sequence[str] = ()) -> dict[str, Any]:
    """Names and colours. The first sources take the `given` names, unless empty or duplicated."""
    names = list(map(source_name, range(count)))
    for i, name in enumerate(given):
        if name and name not in names:
            names[i] = name
    return {"names": tuple(names), "colours": tuple(map(colour_of, range(count)))}
