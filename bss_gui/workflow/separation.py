"""The separation step: from prepared data to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core.check import source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import Progress, progress_stage, reporting_to
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import build
from bss_gui.methods.assessment.pure_noise import refuse_pure_noise
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.registry import method_named
from bss_gui.workflow.signatures import (
    KnownSignature,
    held_curves,
)


def separate_prepared(
    inputs: Prepared,
    method: str,
    settings: Mapping[str, Any],
    *,
    fit_mask: np.ndarray | None = None,
    known: Sequence[KnownSignature] = (),
    model: Model | None = None,
) -> Result:
    """Fit a model to the prepared data, or apply the given one, and solve the maps.

    `settings` holds a value for every setting of the method, and `known` the signatures to hold
    fixed.
    """
    if known and (model is not None or not method_named(method).gives_amounts):
        raise BssError(
            "Known signatures can be held only in a fresh fit of non-negative sources. "
            "Choose CAMNS or NMF, or remove the signatures."
        )
    data, masks = inputs.normalised, {"mask": inputs.mask, "fit_mask": fit_mask}
    facts: dict[str, Any] = {"corrections": inputs.corrections}
    if known:
        facts["signatures"] = held_curves(known, inputs.data, data, inputs.settings.leave_out)
    with progress_stage(0.8):
        fit = _fit(data, method, settings, model, masks, facts)
    sources = solve_maps(fit.model, data, mask=inputs.mask, denoise=settings["denoise"])
    return Result(
        sources=sources,
        fit=fit,
        inputs=inputs,
        method=method,
        settings=settings,
        **_labels(len(sources), [each.name for each in known]),
        checks=fit.checks + inputs.corrections.checks,
        fit_mask=fit_mask,
        adjusted=model is not None,
    )


def adjust(result: Result, model: Model, *, fit: Fit | None = None) -> Result:
    """The same run with a model chosen by hand. `fit` describes all of it but its checks."""
    checked = _checked(result, model, None)
    fit = checked if fit is None else replace(fit, checks=checked.checks, repeatability=None)
    return _with_fit(result, fit)


def with_candidate(result: Result, index: int, *, progress: Progress | None = None) -> Result:
    """The same run with another of the models that its fit tried.

    Args:
        result: A result whose `fit.candidates` is not empty.
        index: The candidate's place among them, counted from 0.
        progress: Called with the share done and the step under way.

    Example:
        >>> simplest = with_candidate(separate(example("perfusion")), 0)
    """
    with reporting_to(progress):
        if not 0 <= index < len(result.fit.candidates):
            raise BssError(f"This run has {len(result.fit.candidates)} candidates, counted from 0.")
        candidate = result.fit.candidates[index]
        checked = _checked(result, candidate.model, candidate)
        fit = replace(
            checked,
            summary=candidate.name,
            account=candidate.account or result.fit.account,
            checks=candidate.checks + checked.checks,
            candidates=result.fit.candidates,
            chosen=result.fit.chosen,
            components=result.fit.components,
            repeatability=candidate.repeatability or checked.repeatability,
            held=tuple(range(len(result.fit.held))),
        )
        other = _with_fit(result, fit)
        known = [result.names[source] for source in result.fit.held]
        return replace(other, **_labels(len(other.sources), known)) if known else other


def _checked(result: Result, model: Model, candidate: Candidate | None) -> Fit:
    masks = {"mask": result.mask, "fit_mask": result.fit_mask}
    facts = {"corrections": result.corrections, "candidate": candidate}
    return _fit(result.prepared, result.method, result.settings, model, masks, facts)


def _with_fit(result: Result, fit: Fit) -> Result:
    denoise = result.settings["denoise"]
    sources = solve_maps(fit.model, result.prepared, mask=result.mask, denoise=denoise)
    remarks = tuple(check for check in result.checks if check not in result.fit.checks)
    return replace(
        result,
        sources=sources,
        fit=fit,
        checks=fit.checks + remarks,
        adjusted=True,
        **({} if len(sources) == len(result.sources) else _labels(len(sources))),
    )


def _fit(
    data: Dataset,
    method_name: str,
    settings: Mapping[str, Any],
    model: Model | None,
    masks: Mapping[str, np.ndarray | None],
    facts: Mapping[str, Any],
) -> Fit:
    """Fit afresh, or describe `model`. Only methods that give amounts are told the `facts`."""
    method = method_named(method_name)
    given = {**masks, **(facts if method.gives_amounts else {})}
    given |= {"seed": settings["seed"]}
    if model is None:
        refuse_pure_noise(data, masks["mask"] if masks["fit_mask"] is None else masks["fit_mask"])
        own: object = build(method.settings, settings)
        return method.fitting.fit(data, own, n_sources=settings["n_sources"], **given)
    if model.n_channels != data.n_channels:
        raise BssError(
            f"The model was made for {model.n_channels} channels, and this data has "
            f"{data.n_channels}. Fit it afresh, or leave channels out."
        )
    return method.fitting.adopt(data, model, **given | {"candidate": facts.get("candidate")})


def _labels(count: int, given: Sequence[str] = ()) -> dict[str, Any]:
    """The first sources take the `given` names, except those that are empty or used twice."""
    names = list(map(source_name, range(count)))
    for i, name in enumerate(given):
        if name and name not in names:
            names[i] = name
    return {
        "names": tuple(names),
        "colours": tuple(map(colour_of, range(count))),
    }
