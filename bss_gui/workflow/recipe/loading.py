"""Opening data as a plan says, which for DICOM includes finding the series that it recorded."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.limits import MAX_CHANNELS
from bss_gui.core.load_options import AmbiguousInput, MissingSeries
from bss_gui.core.progress import progress_stage
from bss_gui.io.formats.dicom.aliases import description_hashes
from bss_gui.methods.joint.channels import contrasts_of
from bss_gui.methods.quantities.catalogue import models_for
from bss_gui.workflow.loading import as_dataset, load, named_paths
from bss_gui.workflow.plan import Plan


def open_data(plan: Plan, source: Any, *, series_given: bool = False) -> Dataset:
    """Load files with the plan's import options, or accept a dataset or an array as it is.

    `series_given` says that the user chose the series, in place of the one that was recorded.
    """
    if not (paths := named_paths(source)):
        return as_dataset(source)
    data = _load_as_planned(plan, paths, series_given)
    if order := _recorded_order(plan, data):
        plan = replace(plan, load_options=replace(plan.load_options, channel_order=order))
        return _load_as_planned(plan, paths, series_given)
    return data


def _recorded_order(plan: Plan, data: Dataset) -> tuple[int, ...] | None:
    """The channel order that gives the plan's contrasts, if the data has them in another order.

    Contrasts such as T1w and FLAIR are loaded in an order that depends on the file names or on the
    order of scanning.
    """
    recorded, loaded = plan.input.contrasts if plan.input else (), contrasts_of(data)
    is_permuted = recorded != loaded and sorted(recorded) == sorted(set(loaded)) == sorted(loaded)
    if plan.load_options.channel_order or not is_permuted:
        return None
    return tuple(loaded.index(contrast) + 1 for contrast in recorded)


def _load_as_planned(plan: Plan, paths: list[Path], series_given: bool) -> Dataset:
    options = asdict(plan.load_options)
    with progress_stage(0.3):
        if description_hashes(_recorded_series(plan)) and not series_given:
            return _load_same_series(plan, paths, options)
        if plan.separation is None and plan.input is None:
            return _load_curves(paths, options)
        return load(paths, **options)


def series_checks(plan: Plan, data: Dataset) -> tuple[Check, ...]:
    """Warn unless the DICOM series that was opened is certainly the kind that the plan recorded."""
    undescribed = any(not description_hashes([alias]) for alias in _recorded_series(plan))
    if _is_other_series(plan, data):
        finding = "The series that was opened has another description than the recipe's."
    elif undescribed and plan.load_options.series and data.origin.series:
        finding = "The recipe's series has no description, so only a number identified it here."
    else:
        return ()
    return (Check("Series", "warning", finding, "Make sure that it is the same kind of scan."),)


def _load_curves(paths: list[Path], options: dict[str, Any]) -> Dataset:
    """Load data to be measured. A table with a curve in each column has its rows as channels."""
    data = load(paths, **options)
    may_transpose = data.is_signal and data.n_samples <= MAX_CHANNELS
    if may_transpose and options["channel_axis"] is None and not models_for(data.acquisition):
        with suppress(BssError):
            transposed = load(paths, **{**options, "channel_axis": 0})
            return transposed if models_for(transposed.acquisition) else data
    return data


def _load_same_series(plan: Plan, paths: list[Path], options: dict[str, Any]) -> Dataset:
    """Find the series by its description, since series numbers differ between subjects.

    If the series was opened automatically when the plan was recorded, the automatic choice is
    tried first here too.
    """

    def by_description() -> Dataset:
        described: dict[str, Any] = options | {"series": _recorded_series(plan)}
        data = load(paths, **described)
        numbered = replace(data.origin.options, series=tuple(data.origin.series))
        return replace(data, origin=replace(data.origin, options=numbered))

    if options["series"]:
        return by_description()
    try:
        automatic = load(paths, **options)
    except AmbiguousInput:
        with suppress(MissingSeries):
            return by_description()
        raise
    if _is_other_series(plan, automatic):
        with suppress(MissingSeries):
            return by_description()
    return automatic


def _recorded_series(plan: Plan) -> tuple[str, ...]:
    """The aliases of the plan's DICOM series, which identify them by hashed description."""
    return plan.input.series if plan.input else ()


def _is_other_series(plan: Plan, data: Dataset) -> bool:
    aliases = data.origin.series.values()
    recorded = description_hashes(_recorded_series(plan))
    return bool(aliases) and not recorded <= description_hashes(aliases)
