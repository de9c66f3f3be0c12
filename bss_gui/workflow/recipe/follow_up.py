"""Repeating what a recipe made from its run: measurements, classes, regions and the figure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Display, Style
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.core.result import Result
from bss_gui.workflow.figure.panels import possible_part
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.measure.measurement import with_measurement
from bss_gui.workflow.measure.repeating import repeat
from bss_gui.workflow.recipe.file import Procedure, Recipe
from bss_gui.workflow.recipe.matching import matches
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.repeating import repeat_regions
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.workspace import Workspace, as_workspace


def followed_up(
    recipe: Procedure,
    subject: Result | Dataset | Workspace,
    regions: Sequence[Region] = (),
    **given: Any,
) -> Workspace:
    """The workspace of `follow_up`, with its warnings among those of the run."""
    workspace, checks = follow_up(recipe, subject, regions, **given)
    if workspace.run is None:
        return workspace
    result = replace(workspace.run.result, checks=checks + workspace.run.result.checks)
    return replace(workspace, runs=(replace(workspace.run, result=result),))


def follow_up(
    recipe: Procedure,
    subject: Result | Dataset | Workspace,
    regions: Sequence[Region] = (),
    **given: Any,
) -> tuple[Workspace, tuple[Check, ...]]:
    """A step that fails on this subject becomes a warning, and harms no other.

    `regions` are the subject's own, and stand in for the recipe's of the same names. `given` is as
    for `quantify`.
    """
    workspace = Workspace(subject) if isinstance(subject, Dataset) else as_workspace(subject)
    own = hash_of(workspace.data) == recipe.input.sha256
    mask = recipe.mask if own and not workspace.run and workspace.mask is None else workspace.mask
    workspace = replace(workspace, mask=mask, regions=tuple(regions), figure=recipe.figure)
    if any(request.artery == "region" for request in recipe.measurements):
        workspace, _ = repeat_regions(recipe.regions, workspace, own=own)
    checks = []
    if isinstance(recipe, Recipe) and recipe.removed and (run := workspace.run):
        pairs = matches(recipe, run.result)
        if pairs and all(pairs[i].source == i and not pairs[i].poor for i in recipe.removed):
            workspace = replace(workspace, runs=(replace(run, removed=recipe.removed),))
        else:  # Removing another source in its place would spoil the data unseen.
            finding = "Nothing was removed, as no source here is a close match for the recipe's."
            checks.append(Check("Cleaning", "warning", finding, "Choose the sources by hand."))
    for request in tracked(recipe.measurements):
        try:
            found = repeat(request, workspace, own_data=own, **given)
            workspace = replace(
                workspace, measurements=with_measurement(workspace.measurements, found)
            )
        except BssError as error:
            checks.append(Check("Measurement", "warning", f"A measurement failed. {error}"))
    workspace, later = repeat_regions(recipe.regions, workspace, own=own)
    checks += later
    if recipe.figure and possible_part(workspace) != recipe.figure:
        finding = "Some panels of the figure are missing, as this data has no such maps."
        checks.append(Check("Figure", "warning", finding))
    return replace(workspace, display=_display(recipe, workspace, own)), tuple(checks)


def _display(recipe: Procedure, workspace: Workspace, own: bool) -> Display:
    """Limits in a scanner's arbitrary units mean nothing on another scan, so they are dropped."""
    styles = {}
    for layer in layers_of(workspace):
        if style := recipe.styles.get(layer.key):
            holds = own or layer.kind in ("share", "measured")
            styles[style_key(workspace, layer)] = (
                style if holds else Style(colour_map=style.colour_map)
            )
    return Display(styles=styles)
