"""Repeating what a recipe made from its run: measurements, classes, regions and the figure."""

from collections.abc import Sequence
from dataclasses import replace

from bss_gui.core.display import Display, Style
from bss_gui.core.progress import Progress, silent
from bss_gui.core.result import Result
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.recipe.file import Recipe
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.repeating import repeat_regions
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.workspace import Run, Workspace, as_workspace


def followed_up(
    recipe: Recipe, result: Result, regions: Sequence[Region] = (), progress: Progress = silent
) -> Workspace:
    """A step that fails on this data becomes a warning of the run, and harms no other.

    `regions` are the subject's own, and stand in for the recipe's of the same names.
    """
    own = hash_of(result.data) == recipe.input.sha256
    workspace = replace(as_workspace(result), regions=tuple(regions), figure=recipe.figure)
    workspace, checks = repeat_regions(recipe.regions, workspace, own=own, progress=progress)
    run = Run(1, replace(result, checks=checks + result.checks))
    return replace(workspace, runs=(run,), display=_display(recipe, workspace, own))


def _display(recipe: Recipe, workspace: Workspace, own: bool) -> Display:
    """Limits in a scanner's arbitrary units mean nothing on another scan, so they are dropped."""
    styles = {}
    for layer in layers_of(workspace):
        if style := recipe.styles.get(layer.key):
            holds = own or layer.kind in ("share", "measured")
            styles[style_key(workspace, layer)] = (
                style if holds else Style(colour_map=style.colour_map)
            )
    return Display(styles=styles)
