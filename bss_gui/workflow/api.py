"""The functions that scripts call."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.prepared import Preparation
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result
from bss_gui.core.settings import build, refuse_unknown
from bss_gui.io.masks import load_mask
from bss_gui.methods.default import default_method
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.registry import method_for_model
from bss_gui.workflow.given_data import as_dataset
from bss_gui.workflow.loading import PathName, load, named_paths
from bss_gui.workflow.separation import separate_prepared
from bss_gui.workflow.settings import complete, groups_of
from bss_gui.workflow.signatures import GivenSignatures, known_signatures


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
        inside, fitted = checked_mask(mask, data, "mask"), checked_mask(fit_mask, data, "fit mask")
        inputs = prepare(data, build(Preparation, settings), corrections, inside)
        return separate_prepared(
            inputs, method, settings, fit_mask=fitted, known=known, model=model
        )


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
