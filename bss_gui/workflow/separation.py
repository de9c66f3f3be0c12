"""From data to a result. The window, the command line and Python all come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.check import source_name
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import build, refuse_unknown
from bss_gui.io.masks import load_mask
from bss_gui.methods.assessment.pure_noise import refuse_pure_noise
from bss_gui.methods.default import default_method
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.preparation.settings import Preparation
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.registry import method_for_model, method_named
from bss_gui.workflow.given_data import as_dataset
from bss_gui.workflow.loading import PathName, load, named_paths
from bss_gui.workflow.settings import complete, groups_of
from bss_gui.workflow.signatures import GivenSignatures, held_curves, known_signatures


def separate(
    data: Dataset | ArrayLike | PathName,
    method: str | None = None,
    *,
    mask: ArrayLike | PathName | None = None,
    fit_mask: ArrayLike | PathName | None = None,
    signatures: GivenSignatures | None = None,
    model: Model | None = None,
    corrections: Corrections | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Separate mixtures into their sources.

    Args:
        data: A data set, an array of (channels, *grid), or anything that `load` takes.
        method: "camns", "kernel-mcca", "mcca", "nmf" or "ica". By default the data decides.
        mask: Maps are 0 outside it. A file, or boolean and shaped like one channel.
        fit_mask: The fit looks only here. By default it looks at the foreground within `mask`.
        signatures: Known ones to hold fixed, while any others are found blind: an array of
            (channels, k), a table such as mixing.csv, a region, an earlier result, or a list of
            these. They come first in the result, each scaled to a peak of 1.
        model: One to apply instead of fitting, such as `earlier.fit.model`.
        corrections: `earlier.corrections` of the same data, to apply instead of seeking them.
        progress: Called with the share done and the step under way.
        **settings: `n_sources`, `seed`, those of the preparation and those of the method.

    Example:
        >>> result = separate(example("perfusion"), n_sources=3)
        >>> result.sources.shape
        (3, 160, 160)
    """
    with reporting_to(progress):
        if model is not None:
            method = method_for_model(model, method)
        if method is not None:  # Before the data is read, which may take long.
            refuse_unknown(settings, groups_of(method))
        if paths := named_paths(data):
            data = load(paths)
        data = as_dataset(data)
        method = method or default_method(data, settings.get("high_pass"))
        refuse_unknown(settings, groups_of(method))
        settings = complete(method, settings)
        known = () if signatures is None else known_signatures(signatures)
        if known and (model is not None or not method_named(method).gives_amounts):
            raise BssError(
                "Known signatures can be held only in a fresh fit of non-negative sources. "
                "Choose CAMNS or NMF, or remove the signatures."
            )
        inside, fitted = checked_mask(mask, data, "mask"), checked_mask(fit_mask, data, "fit mask")
        preparation = build(Preparation, settings)
        prepared, corrections = prepare(data, preparation, corrections)
        masks = {"mask": inside, "fit_mask": fitted}
        facts: dict[str, Any] = {"corrections": corrections}
        if known:
            facts["signatures"] = held_curves(known, data, prepared, settings["leave_out"])
        fit = _fit(prepared, method, settings, model, masks, facts)
        sources = solve_maps(fit.model, prepared, mask=inside, denoise=preparation.denoise)
        return Result(
            sources=sources,
            fit=fit,
            data=data,
            prepared=prepared,
            corrections=corrections,
            method=method,
            settings=settings,
            **_labels(len(sources), [each.name for each in known]),
            checks=fit.checks + corrections.checks,
            mask=inside,
            fit_mask=fitted,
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


def checked_mask(mask: ArrayLike | PathName | None, data: Dataset, role: str) -> np.ndarray | None:
    if mask is None:
        return None
    if isinstance(mask, str | PathLike):
        return load_mask(Path(mask).expanduser(), data)
    voxels = np.asarray(mask)
    if voxels.squeeze().shape != tuple(size for size in data.grid if size != 1):
        raise BssError(f"The {role} is shaped {voxels.shape}, but one channel is {data.grid}.")
    voxels = np.ascontiguousarray(voxels if voxels.dtype == bool else abs(voxels) > 0)
    if not voxels.any():
        raise BssError(f"The {role} is empty. Give one that covers something, or clear it.")
    return voxels.reshape(data.grid)
