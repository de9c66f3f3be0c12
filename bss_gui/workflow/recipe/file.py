"""Recording the plan that gives a workspace's outputs, and saving and reading it as recipe.json."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from bss_gui.core.display import Style
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.core.settings import declared
from bss_gui.io.export_folder import RECIPE_NAME, refuse_unfinished
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.regions.repeating import region_plan
from bss_gui.workflow.settings import full_settings, refuse_inapplicable
from bss_gui.workflow.signatures import KnownSignature, signatures_for
from bss_gui.workflow.storage import saved_files, validation
from bss_gui.workflow.storage.fingerprint import fingerprint, shareable_options
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.records import from_record, to_record
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.workspace import Run, Work, Workspace, as_workspace

# An export lists its files in the recipe under this key. They are not part of a plan.
EXPORTED_FILES_KEY = "files"


def record_plan(work: Work) -> Plan:
    """The plan that reproduces the outputs of this work, whatever settings were changed since."""
    workspace = as_workspace(work)
    run, inputs = workspace.run, workspace.inputs
    is_prepared = bool(run or workspace.prepared)
    return Plan(
        load_options=shareable_options(workspace.data),
        preparation=inputs.settings if is_prepared else None,
        mask=inputs.mask,
        separation=_recorded_separation(run, workspace.signatures) if run else None,
        measurements=tuple(measurement.request for measurement in workspace.measurements),
        regions=region_plan(workspace),
        figure=workspace.figure and _drawn_figure(workspace),
        styles=_layer_styles(workspace) if workspace.figure else {},
        cursor=workspace.display.position if _shows_cursor(workspace.figure) else None,
        input=fingerprint(workspace.data),
        corrections=inputs.corrections if is_prepared else None,
    )


def _recorded_separation(run: Run, signatures: Sequence[KnownSignature]) -> Separation:
    result, preparing = run.result, {item.name for item in declared(Preparation)}
    return Separation(
        method=result.method,
        settings={name: value for name, value in result.settings.items() if name not in preparing},
        fit_mask=result.fit_mask,
        sources=replace(SavedSources.of(result), marks=_marks_of(result, signatures)),
        hidden=run.hidden,
        removed=run.removed,
    )


def _marks_of(result: Result, signatures: Sequence[KnownSignature]) -> tuple[KnownSignature, ...]:
    """The painted examples that the result's tissues were learned from, if all still exist."""
    if not result.fit.model.gives_memberships:
        return ()
    marks = {signature.name: signature for signature in signatures_for(signatures, "examples")}
    names = [result.names[source] for source in result.fit.known_sources]
    return tuple(marks[name] for name in names) if marks.keys() >= set(names) else ()


def _drawn_figure(workspace: Workspace) -> FigureLayout | None:
    """The figure without the panels of earlier runs, which a replay would report as missing."""
    from bss_gui.workflow.figure.panels import drawable_layout

    return drawable_layout(workspace)


def _shows_cursor(figure: FigureLayout | None) -> bool:
    fits = [panel.layer for panel in figure.panels if panel.kind == "fit"] if figure else []
    return any(layer.partition("/")[2] == "cursor" for layer in fits)


def _layer_styles(workspace: Workspace) -> dict[str, Style]:
    """The user's colour scales, by layer key, which unlike a style key names no particular run."""
    chosen = workspace.display.styles
    keys = {layer.key: style_key(workspace, layer) for layer in layers_of(workspace)}
    return {key: chosen[display_key] for key, display_key in keys.items() if display_key in chosen}


def recipe_text(plan: Plan) -> str:
    """The content of recipe.json."""
    text = json.dumps(saved_files.heading("recipe") | to_record(plan, to_inline), indent=2)
    # A list of numbers is easiest to read on one line.
    return re.sub(r"\n +(?=[-\d])|(?<=\d)\n +(?=])", " ", text) + "\n"


def read_recipe(path: str | PathLike[str]) -> Plan:
    """Read a recipe, to pass to `run_recipe` or `run_batch`.

    Args:
        path: The file, or a folder of results that holds recipe.json.

    Example:
        >>> read_recipe("results").names
        ('Source 1', 'Source 2', 'Source 3')
    """
    path = Path(path).expanduser()
    path = path / RECIPE_NAME if path.is_dir() else path
    refuse_unfinished(path)
    with saved_files.reading(path, "recipe"):
        if path.stat().st_size > saved_files.MAX_JSON_BYTES:
            raise ValueError("it is too large to be a recipe")
        saved = saved_files.body_of(json.loads(path.read_bytes()), "recipe")
        saved.pop(EXPORTED_FILES_KEY, None)
        return _validated(from_record(saved, Plan, from_inline))


def _validated(plan: Plan) -> Plan:
    """Refuse a plan whose parts contradict each other, and give its settings their types."""
    if plan.input is None:
        raise ValueError("the recipe does not describe its data")
    step, grid = plan.separation, plan.input.shape[1:]
    validation.check_masks([plan.mask, step.fit_mask if step else None], grid)
    if plan.cursor is not None:
        np.ravel_multi_index(plan.cursor, grid)  # This raises ValueError outside the grid.
    if step is None:
        return plan
    if step.method is None or (saved := step.sources) is None:
        raise ValueError("the recipe's separation has no model")
    refuse_inapplicable(step.settings, step.method)
    validation.check_model(saved.model, step.method, saved.names, saved.colours)
    for marks in saved.marks:
        validation.check_masks([marks.voxels, marks.counter_voxels], grid)
    validation.check_axis(saved.axis, saved.model.n_channels)
    if not {*saved.known_sources, *step.removed, *step.hidden} <= set(range(saved.model.n_sources)):
        raise ValueError("a fixed, hidden or removed source is not in the model")
    typed = full_settings(step.method, step.settings)
    return replace(plan, separation=replace(step, settings={k: typed[k] for k in step.settings}))
