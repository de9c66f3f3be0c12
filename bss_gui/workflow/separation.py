"""From data to a result. The window, the command line and Python all come through here."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit, Model, Repeatability
from bss_gui.core.progress import Progress, part, silent
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import build, refuse_unknown
from bss_gui.io.masks import load_mask
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.preparation.settings import Preparation
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.registry import method_named
from bss_gui.workflow.given_data import as_dataset
from bss_gui.workflow.loading import PathName, load, named_paths
from bss_gui.workflow.settings import complete, groups_of


def separate(
    data: Dataset | ArrayLike | PathName,
    method: str = "camns",
    *,
    mask: ArrayLike | PathName | None = None,
    fit_mask: ArrayLike | PathName | None = None,
    model: Model | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Result:
    """Separate mixtures, given as a data set, an array of (channels, *grid) or what `load` takes.

    Maps are 0 outside `mask`. The fit looks at `fit_mask`, or else at the foreground within
    `mask`. Each is a file, or boolean and shaped like one channel. A given `model`, such as
    `earlier.fit.model`, is applied instead of fitting one. `settings` are `n_sources`, `seed`,
    those of `Preparation` and those of the method.
    """
    refuse_unknown(settings, groups_of(method))
    settings = complete(method, settings)
    if paths := named_paths(data):
        data, progress = load(paths, progress=part(progress, 0, 0.4)), part(progress, 0.4, 1)
    data = as_dataset(data)
    inside, fitted = _checked_mask(mask, data, "mask"), _checked_mask(fit_mask, data, "fit mask")
    preparation = build(Preparation, settings)
    share = 0.7 if preparation.correct_motion else 0.05
    prepared, remarks = prepare(data, preparation, part(progress, 0, share))
    progress = part(progress, share, 1)
    fit = _fit(prepared, method, settings, model, inside, fitted, part(progress, 0, 0.6))
    sources = solve_maps(
        fit.model,
        prepared,
        mask=inside,
        denoise=preparation.denoise,
        progress=part(progress, 0.6, 1),
    )
    return Result(
        sources=sources,
        fit=fit,
        data=data,
        prepared=prepared,
        method=method,
        settings=settings,
        **_labels(len(sources)),
        checks=fit.checks + remarks,
        mask=inside,
        fit_mask=fitted,
        adjusted=model is not None,
    )


def adjust(
    result: Result, model: Model, *, fit: Fit | None = None, progress: Progress = silent
) -> Result:
    """The same run with a model chosen by hand. `fit` describes it, if that is known already."""
    data, settings, mask = result.prepared, result.settings, result.mask
    if fit is None:
        step = part(progress, 0, 0.3)
        fit = _fit(data, result.method, settings, model, mask, result.fit_mask, step)
    sources = solve_maps(
        model, data, mask=mask, denoise=settings["denoise"], progress=part(progress, 0.3, 1)
    )
    remarks = tuple(check for check in result.checks if check not in result.fit.checks)
    return replace(
        result,
        sources=sources,
        fit=fit,
        checks=fit.checks + remarks,
        adjusted=True,
        repeatability=None,
        **({} if len(sources) == len(result.sources) else _labels(len(sources))),
    )


def repeatability(result: Result, *, progress: Progress = silent) -> Repeatability:
    """Refit a CAMNS result with the pixels and the mask varied, to see how far it moves."""
    from bss_gui.methods.camns import repeatability as camns

    if result.method != "camns":
        raise BssError("Repeatability is measured for CAMNS results only.")
    return camns.repeatability(
        result.prepared,
        result.fit,
        build(method_named(result.method).settings, result.settings),
        mask=result.mask,
        fit_mask=result.fit_mask,
        seed=result.settings["seed"],
        progress=progress,
    )


def _fit(
    data: Dataset,
    method_name: str,
    settings: Any,
    model: Model | None,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    progress: Progress,
) -> Fit:
    method = method_named(method_name)
    where = {"mask": mask, "fit_mask": fit_mask, "seed": settings["seed"], "progress": progress}
    if model is None:
        own: object = build(method.settings, settings)
        return method.fitting.fit(data, own, n_sources=settings["n_sources"], **where)
    if model.n_channels != data.n_channels:
        raise BssError(
            f"The model was made for {model.n_channels} channels, and this data has "
            f"{data.n_channels}. Fit it afresh, or leave channels out."
        )
    return method.fitting.adopt(data, model, **where)


def _labels(count: int) -> dict[str, Any]:
    return {
        "names": tuple(f"Source {i + 1}" for i in range(count)),
        "colours": tuple(map(colour_of, range(count))),
    }


def _checked_mask(mask: ArrayLike | PathName | None, data: Dataset, role: str) -> np.ndarray | None:
    if mask is None:
        return None
    if isinstance(mask, str | PathLike):
        return load_mask(Path(mask).expanduser(), data)
    voxels = np.asarray(mask)
    if voxels.squeeze().shape != tuple(size for size in data.grid if size != 1):
        raise BssError(f"The {role} is shaped {voxels.shape}, but one channel is {data.grid}.")
    voxels = np.ascontiguousarray(voxels if voxels.dtype == bool else abs(voxels) > 0)
    if not voxels.any():
        raise BssError(f"The {role} is empty. Draw or load one that covers something, or clear it.")
    return voxels.reshape(data.grid)
