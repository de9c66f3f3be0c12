"""Repeating a recipe's run on its own data, or applying it to other data."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.result import Result
from bss_gui.workflow.api import separate
from bss_gui.workflow.given_data import as_dataset
from bss_gui.workflow.loading import PathName, named_paths
from bss_gui.workflow.recipe.file import Recipe, read_recipe
from bss_gui.workflow.recipe.loading import load_for, series_checks
from bss_gui.workflow.recipe.matching import matched
from bss_gui.workflow.separation import adjust
from bss_gui.workflow.settings import complete
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.storage.packing import to_inline
from bss_gui.workflow.storage.schema.models import MODEL

AXIS_TOLERANCE = 0.05  # Of the largest channel time.


def run_recipe(
    recipe: Recipe | PathName,
    data: Dataset | ArrayLike | PathName,
    *,
    fixed: bool = False,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    reuse_masks: bool = False,
    progress: Progress | None = None,
    **settings: Any,
) -> Result:
    """Repeat a run. On the data that the recipe was made from, this gives its maps exactly.

    Other data is fitted afresh, and its sources take the order and names of those that they match.

    Args:
        recipe: A recipe, its file, or a folder of results.
        data: Anything that `separate` takes.
        fixed: Apply the recipe's signatures as they are, instead of fitting.
        mask: As for `separate`, in place of the recipe's.
        fit_mask: The same, for the region to fit on.
        reuse_masks: Use the recipe's masks on other data too, which must be aligned with its own.
        progress: Called with the share done and the step under way.
        **settings: Those of `separate`, in place of the recipe's.

    Example:
        >>> result = run_recipe("results/recipe.json", "another_scan.nii.gz", denoise=True)
    """
    with reporting_to(progress):
        if not isinstance(recipe, Recipe):
            recipe = read_recipe(recipe)
        if paths := named_paths(data):
            data = load_for(recipe, paths)
        data = as_dataset(data)
        own = hash_of(data) == recipe.input.sha256
        masks, remarks = _masks(recipe, mask, fit_mask, own or reuse_masks)
        remarks += () if own else series_checks(recipe, data)
        keywords = {**recipe.settings, **settings}
        unchanged = (
            complete(recipe.method, keywords) == recipe.settings and "signatures" not in settings
        )
        exact = own and unchanged and mask is None and fit_mask is None
        if own and unchanged:
            keywords.setdefault("corrections", recipe.corrections)
        if fixed or (exact and recipe.adjusted):
            if settings.get("n_sources") not in (None, recipe.model.n_sources):
                raise BssError(
                    "Fixed signatures also fix the number of sources. Refit to change it."
                )
            result = separate(data, recipe.method, model=recipe.model, **masks, **keywords)
            result = _labelled(result, recipe, *_axis_checks(recipe, result))
        else:
            if not exact and "n_sources" not in settings:
                keywords["n_sources"] = recipe.model.n_sources
            if recipe.held and (mixing := recipe.model.mixing) is not None:
                keywords.setdefault("signatures", mixing[:, list(recipe.held)])
            fitted = separate(data, recipe.method, **masks, **keywords)
            result = _repeated(fitted, recipe) if exact else matched(fitted, recipe)
        return replace(result, checks=remarks + result.checks)


def _masks(
    recipe: Recipe, mask: np.ndarray | None, fit_mask: np.ndarray | None, reuse: bool
) -> tuple[dict[str, Any], tuple[Check, ...]]:
    masks, unused = {"mask": mask, "fit_mask": fit_mask}, []
    for name, role in (("mask", "mask"), ("fit_mask", "region to fit on")):
        if masks[name] is None and (saved := getattr(recipe, name)) is not None:
            if reuse:
                masks[name] = saved
            else:
                unused.append(role)
    remarks = tuple(
        Check(
            "Masks",
            "warning",
            f"The recipe's {role} was made for other data, so it was not used.",
            "Give this data its own, or reuse the recipe's if the data sets are aligned.",
            remedy={"reuse_masks": True},
        )
        for role in unused
    )
    return masks, remarks


def _repeated(fitted: Result, recipe: Recipe) -> Result:
    """Fitting again gives the same checks, but another computer may round to another model."""
    if MODEL.write(fitted.fit.model, to_inline) == MODEL.write(recipe.model, to_inline):
        return _labelled(fitted, recipe)
    finding = "A fresh fit was not identical to the recipe's, so its saved model was applied."
    saved = adjust(fitted, recipe.model)
    return _labelled(saved, recipe, Check("Recipe", "note", finding))


def _labelled(result: Result, recipe: Recipe, *checks: Check) -> Result:
    return replace(
        result, names=recipe.names, colours=recipe.colours, checks=checks + result.checks
    )


def _axis_checks(recipe: Recipe, result: Result) -> list[Check]:
    """Signatures measured at one set of echo or frame times do not hold at another."""
    old, new = recipe.axis, result.prepared.axis
    if not old or not new:
        return []
    tolerance = AXIS_TOLERANCE * np.abs(old.values).max()
    if old.kind == new.kind and np.allclose(old.values, new.values, rtol=0, atol=tolerance):
        return []
    finding = (
        f"The channels differ from the recipe's in {old.label}, so its signatures may not apply."
    )
    return [Check("Channels", "warning", finding, "Refit the signatures to this data.")]
