"""Opening other data as a recipe's own was opened, and finding the same series in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput, MissingSeries
from bss_gui.io.formats.dicom.aliases import descriptions_in
from bss_gui.workflow.loading import load
from bss_gui.workflow.recipe.file import Procedure


def load_for(recipe: Procedure, paths: Sequence[Path], **given: Any) -> Dataset:
    """Open data with the recipe's import choices, except for those that are given."""
    options = asdict(recipe.load_options) | given
    if descriptions_in(recipe.input.series) and "series" not in given:
        return _load_same_series(recipe, paths, options)
    return load(paths, **options)


def series_checks(recipe: Procedure, data: Dataset) -> tuple[Check, ...]:
    """For other data than the recipe's own: a warning unless it is surely the same series."""
    undescribed = any(not descriptions_in([alias]) for alias in recipe.input.series)
    if _is_other_series(recipe, data):
        finding = "The series that was opened has another description than the recipe's."
    elif undescribed and recipe.load_options.series and data.origin.series:
        finding = "The recipe's series has no description, so only a number identified it here."
    else:
        return ()
    return (Check("Series", "warning", finding, "Make sure that it is the same kind of scan."),)


def _load_same_series(recipe: Procedure, paths: Sequence[Path], options: dict[str, Any]) -> Dataset:
    """A series that was chosen is found by its description. One that was guessed, if need be."""

    def by_description() -> Dataset:
        described: dict[str, Any] = options | {"series": recipe.input.series}
        data = load(paths, **described)
        numbered = replace(data.origin.options, series=tuple(data.origin.series))
        return replace(data, origin=replace(data.origin, options=numbered))

    if options["series"]:
        return by_description()
    try:
        guessed = load(paths, **options)
    except AmbiguousInput:
        with suppress(MissingSeries):
            return by_description()
        raise
    if _is_other_series(recipe, guessed):
        with suppress(MissingSeries):
            return by_description()
    return guessed


def _is_other_series(recipe: Procedure, data: Dataset) -> bool:
    found = data.origin.series.values()
    return bool(found) and not descriptions_in(recipe.input.series) <= descriptions_in(found)
