"""A run, written down so that it can be repeated or applied to other data."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.axis import ChannelAxis
from bss_gui.core.corrections import Corrections
from bss_gui.core.display import Style
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, part, silent
from bss_gui.core.result import Result
from bss_gui.core.settings import refuse_unknown
from bss_gui.io.formats.outputs import RECIPE_NAME, refuse_unfinished
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.repeating import RegionPlan, region_plan
from bss_gui.workflow.settings import complete, groups_of
from bss_gui.workflow.storage import saved_files
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    FLAG,
    KEYWORDS,
    TEXT,
    WHOLE,
    listed,
    named,
    optional,
    record,
)
from bss_gui.workflow.storage.fingerprint import Fingerprint, fingerprint, shareable_options
from bss_gui.workflow.storage.packing import from_inline, to_inline
from bss_gui.workflow.storage.schema.corrections import CORRECTIONS
from bss_gui.workflow.storage.schema.data import AXIS, FINGERPRINT, LOAD_OPTIONS
from bss_gui.workflow.storage.schema.display import STYLE
from bss_gui.workflow.storage.schema.figures import FIGURE
from bss_gui.workflow.storage.schema.models import MODEL
from bss_gui.workflow.storage.schema.regions import REGION_PLAN
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.workspace import Workspace, as_workspace


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe:
    method: str
    settings: Mapping[str, Any]
    load_options: LoadOptions = field(default_factory=LoadOptions)
    input: Fingerprint
    names: tuple[str, ...]
    colours: tuple[str, ...]
    adjusted: bool = False
    axis: ChannelAxis | None = None  # Of the channels that the model sees.
    model: Model
    mask: np.ndarray | None = None
    fit_mask: np.ndarray | None = None
    corrections: Corrections | None = None  # They hold for the recipe's own data only.
    held: tuple[int, ...] = ()  # The sources whose signatures were given, and stay fixed.
    regions: RegionPlan = field(default_factory=RegionPlan)
    figure: FigureLayout | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)  # Of the figure's maps.
    further_files: tuple[str, ...] = ()  # Exported beside the sources, and replaced with them.

    def text(self) -> str:
        saved = saved_files.heading("recipe") | RECIPE.write(self, to_inline)
        # A list of numbers reads best on one line.
        return re.sub(r"\n +(?=[-\d])|(?<=\d)\n +(?=])", " ", json.dumps(saved, indent=2)) + "\n"


RECIPE = record(
    Recipe,
    method=TEXT,
    settings=KEYWORDS,
    load_options=LOAD_OPTIONS,
    input=FINGERPRINT,
    names=listed(TEXT),
    colours=listed(TEXT),
    adjusted=FLAG,
    axis=optional(AXIS),
    model=MODEL,
    mask=optional(ARRAY),
    fit_mask=optional(ARRAY),
    corrections=optional(CORRECTIONS),
    held=listed(WHOLE),
    regions=REGION_PLAN,
    figure=optional(FIGURE),
    styles=named(STYLE),
    further_files=listed(TEXT),
)


def recipe_of(work: Workspace | Result, progress: Progress = silent) -> Recipe:
    """That of a result, or of the run on show with all that was made from it."""
    workspace = as_workspace(work)
    if workspace.run is None:
        raise BssError("There is no run to make a recipe of. Separate the data first.")
    result = workspace.run.result
    return Recipe(
        method=result.method,
        settings=result.settings,
        load_options=shareable_options(result.data),
        input=fingerprint(result.data, part(progress, 0, 0.5)),
        names=result.names,
        colours=result.colours,
        adjusted=result.adjusted,
        axis=result.prepared.axis,
        model=result.fit.model,
        mask=result.mask,
        fit_mask=result.fit_mask,
        corrections=result.corrections,
        held=result.fit.held,
        regions=region_plan(workspace, part(progress, 0.5, 1)),
        figure=workspace.figure,
        styles=_styles(workspace) if workspace.figure else {},
    )


def _styles(workspace: Workspace) -> dict[str, Style]:
    """By the keys of the layers, which hold for any run."""
    chosen = workspace.display.styles
    keys = {layer.key: style_key(workspace, layer) for layer in layers_of(workspace)}
    return {key: chosen[shown_as] for key, shown_as in keys.items() if shown_as in chosen}


def recipe_text(work: Workspace | Result, progress: Progress = silent) -> str:
    """The content of a recipe file for this work."""
    return recipe_of(work, progress).text()


def read_recipe(path: str | PathLike[str]) -> Recipe:
    """Read a recipe.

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
        return _checked(RECIPE.read(saved, from_inline))


def _checked(recipe: Recipe) -> Recipe:
    refuse_unknown(recipe.settings, groups_of(recipe.method))
    saved_files.check_model(recipe.model, recipe.method, recipe.names, recipe.colours)
    saved_files.check_masks([recipe.mask, recipe.fit_mask], recipe.input.shape[1:])
    if not set(recipe.held) <= set(range(recipe.model.n_sources)):
        raise ValueError("a fixed signature is not in the model")
    saved_files.check_axis(recipe.axis, recipe.model.n_channels)
    return replace(
        recipe,
        settings=complete(recipe.method, recipe.settings),
    )
