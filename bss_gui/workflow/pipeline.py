"""The one function that runs an analysis, for the window, the command line, Python and batches.

dataset ─ prepare ─▶ prepared data ─┬─ separate ─┬─ regions ─▶ workspace
                                    └─ measure ──┘
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.display import Display, Style
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.progress import progress_stage, tracked
from bss_gui.io.inputs import reading_for
from bss_gui.methods.preparation.steps import prepare
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.measure.given_inputs import with_given
from bss_gui.workflow.measure.maps import check_request, measure_prepared, needs_sources
from bss_gui.workflow.measure.request import MeasureRequest
from bss_gui.workflow.plan import Plan, Separation
from bss_gui.workflow.recipe.loading import series_checks
from bss_gui.workflow.recipe.sources import run_separation
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.repeating import recreate_regions
from bss_gui.workflow.signatures import known_signatures
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace, same_mask

MEASUREMENT_TOPIC = "Measurement"


def run_plan(plan: Plan, subject: Subject, previous: Workspace | None = None) -> Workspace:
    """Run a plan on one dataset, and return a workspace that holds all its outputs.

    A plan from a recipe is meant for many datasets, so if one of its measurements or regions fails
    on this one, that becomes a warning and the other steps go on. In a new plan it is an error.
    `is_original` means throughout that this is the dataset that the recipe was made from.

    Args:
        plan: What to do.
        subject: The dataset, with its own masks and regions.
        previous: Earlier work on the same dataset, to which the outputs are added. Its prepared
            data is reused if the preparation settings are the same.
    """
    data = subject.data
    is_original = plan.was_recorded_from(data)
    checks = [] if is_original else list(series_checks(plan, data))
    mask = _choose_mask(subject.read_mask(), plan.mask, "mask", subject, is_original, checks)
    checks += [_empty_region_check(region) for region in subject.regions if not region.voxels.any()]
    if plan.measurements and plan.input is None:
        plan = _with_checked_requests(plan, subject)
        subject = replace(subject, measure_options={})

    workspace = previous or Workspace(
        data, mask=mask, regions=subject.regions, voxel_size=subject.voxel_size
    )
    inputs = Prepared.as_loaded(data, mask)
    if plan.preparation:
        with progress_stage(0.3):
            corrections = subject.corrections or (plan.corrections if is_original else None)
            inputs = _prepare(plan.preparation, corrections, workspace, mask)
        workspace = workspace.with_inputs(inputs)

    separation = plan.separation
    has_sources = separation is not None or workspace.run is not None
    if not has_sources and needs_separation(plan.measurements, subject.measure_options):
        separation = Separation()
    if separation:
        given, role = subject.read_fit_mask(), "region to fit on"
        fit_mask = _choose_mask(given, separation.fit_mask, role, subject, is_original, checks)
        same_masks = same_mask(mask, plan.mask) and same_mask(fit_mask, separation.fit_mask)
        same_inputs = is_original and same_masks and subject.signatures is None
        if subject.signatures is not None:
            with reading_for(data):
                separation = replace(separation, signatures=known_signatures(subject.signatures))
        with progress_stage(0.6 if plan.measurements else 0.9):
            separation = replace(separation, fit_mask=fit_mask)
            run = run_separation(
                separation,
                inputs,
                is_original=is_original or plan.input is None,
                same_inputs=same_inputs,
            )
        workspace = workspace.with_new_run(run)
        if same_inputs and (saved := separation.sources) and saved.marks:
            workspace = replace(workspace, signatures=saved.marks)

    if plan.measurements:
        workspace = _measure(plan, subject, workspace, inputs, is_original)
    workspace, region_checks = recreate_regions(plan.regions, workspace, is_original=is_original)
    checks += region_checks
    if plan.figure:
        workspace = _with_figure(plan, workspace, is_original, checks)
    return workspace.with_checks(*checks)


def _empty_region_check(region: Region) -> Check:
    finding = (
        f"The region “{region.name}” is empty, because it covers no voxel centre of the data. It "
        "is smaller than a voxel, or lies outside the field of view."
    )
    return Check("Regions", "warning", finding)


def _choose_mask(
    given: np.ndarray | None,
    recorded: np.ndarray | None,
    role: str,
    subject: Subject,
    is_original: bool,
    checks: list[Check],
) -> np.ndarray | None:
    """The subject's own mask, or else the plan's if that is valid here. Warnings go to `checks`."""
    if given is not None or recorded is None:
        return given
    if is_original or subject.aligned:
        if recorded.shape != subject.data.grid:
            raise BssError(f"The recipe's {role} is on another grid. Give one for this data.")
        return recorded
    finding = f"The recipe's {role} was made for other data, so it was not used."
    advice = "Give one for this data, or reuse the recipe's if the data sets are aligned."
    checks.append(Check("Masks", "warning", finding, advice, remedy={"reuse_masks": True}))
    return None


def _prepare(
    settings: Preparation, known: Corrections | None, previous: Workspace, mask: np.ndarray | None
) -> Prepared:
    if earlier := previous.prepared_with(settings):
        return earlier if same_mask(earlier.mask, mask) else replace(earlier, mask=mask)
    return prepare(previous.data, settings, known, mask)


def _with_checked_requests(plan: Plan, subject: Subject) -> Plan:
    """Read the measurements' input files, and refuse what is missing before any slow work."""
    data, preparation = subject.data, plan.preparation or Preparation()
    with reading_for(data):
        requests = tuple(
            with_given(planned, data, subject.measure_options) for planned in plan.measurements
        )
    kept = preparation.kept_channels(data.n_channels)
    for request in requests:
        check_request(request, data.with_channels(kept) if preparation.leave_out and kept else data)
    return replace(plan, measurements=requests)


def needs_separation(requests: Sequence[MeasureRequest], options: Mapping[str, Any]) -> bool:
    """Whether a measurement will look for its AIF among the sources."""
    aif = options.get("artery")
    has_own_aif = aif is not None and not (
        isinstance(aif, str) and re.fullmatch(r"sources|source[ :]?\d+", aif, re.IGNORECASE)
    )
    return not has_own_aif and any(map(needs_sources, requests))


def _measure(
    plan: Plan, subject: Subject, workspace: Workspace, inputs: Prepared, is_original: bool
) -> Workspace:
    result = workspace.run.result if workspace.run else None
    is_from_recipe = plan.input is not None
    for request in tracked(plan.measurements):
        try:
            options = dict(subject.measure_options)
            if is_from_recipe and not is_original:
                options = _options_for_other_data(plan, request, workspace, options)
                request = replace(request, t10_map=None, b1_map=None)
            with reading_for(subject.data):
                request = with_given(request, subject.data, options)
            workspace = workspace.with_measurement(measure_prepared(request, inputs, result))
        except BssError as error:
            if not is_from_recipe:
                raise
            failure = Check(MEASUREMENT_TOPIC, "warning", f"A measurement failed. {error}")
            workspace = workspace.with_checks(failure)
    return workspace


def _options_for_other_data(
    plan: Plan, request: MeasureRequest, workspace: Workspace, options: dict[str, Any]
) -> dict[str, Any]:
    """One subject's T1 map, B1 map and AIF region are never applied to another subject."""
    for name, role, values in (("t10", "T1", request.t10_map), ("b1", "B1", request.b1_map)):
        if values is not None and options.get(name) is None:
            raise BssError(
                f"The recipe's {role} map was made for other data. Give one for this data "
                f"with the option {name}, or make the recipe without a map."
            )
    if request.aif_origin != "region" or options.get("artery") is not None:
        return options
    # The region is found by its name, among the subject's own and those that the plan can make.
    for region in recreate_regions(plan.regions, workspace)[0].regions:
        if region.name == request.aif_region_name:
            return options | {"artery": region}
    raise BssError(
        "The recipe's AIF region was drawn on other data. Give one for this data with the option "
        "artery, or make the recipe with the AIF from the sources or with Parker’s population AIF."
    )


def _with_figure(
    plan: Plan, workspace: Workspace, is_original: bool, checks: list[Check]
) -> Workspace:
    from bss_gui.workflow.figure.panels import drawable_layout

    styles = {}
    for layer in layers_of(workspace):
        if style := plan.styles.get(layer.key):
            # Limits in a scanner's arbitrary units mean nothing on another scan.
            limits_apply = is_original or layer.is_membership or layer.kind in ("share", "measured")
            layer_style = style if limits_apply else Style(colour_map=style.colour_map)
            styles[style_key(workspace, layer)] = layer_style
    display = Display(styles=styles, position=plan.cursor if is_original else None)
    workspace = replace(workspace, figure=plan.figure, display=display)
    if drawable_layout(workspace) != plan.figure:
        finding = "Some panels of the figure are missing, because this data has no such maps."
        checks.append(Check("Figure", "warning", finding))
    return workspace
