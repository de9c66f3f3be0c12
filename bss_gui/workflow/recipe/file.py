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
from bss_gui.core.settings import refuse_unknown
from bss_gui.io.formats.outputs import RECIPE_NAME, refuse_unfinished
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.measure.request import MeasureRequest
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
from bss_gui.workflow.storage.schema.measurements import MEASURE_REQUEST
from bss_gui.workflow.storage.schema.models import MODEL
from bss_gui.workflow.storage.schema.regions import REGION_PLAN
from bss_gui.workflow.styles import style_key
from bss_gui.workflow.workspace import Work, Workspace, as_workspace


@dataclass(frozen=True, eq=False, kw_only=True)
class Procedure:
    """How data was opened, measured and drawn: all of a recipe but its separation."""

    load_options: LoadOptions = field(default_factory=LoadOptions)
    input: Fingerprint
    mask: np.ndarray | None = None
    measurements: tuple[MeasureRequest, ...] = ()
    regions: RegionPlan = field(default_factory=RegionPlan)
    figure: FigureLayout | None = None
    styles: Mapping[str, Style] = field(default_factory=dict)  # Of the figure's maps.
    further_files: tuple[str, ...] = ()  # Exported beside the sources, and replaced with them.

    def text(self) -> str:
        schema = RECIPE if isinstance(self, Recipe) else PROCEDURE
        saved = saved_files.heading("recipe") | schema.write(self, to_inline)
        # A list of numbers reads best on one line.
        return re.sub(r"\n +(?=[-\d])|(?<=\d)\n +(?=])", " ", json.dumps(saved, indent=2)) + "\n"


@dataclass(frozen=True, eq=False, kw_only=True)
class Recipe(Procedure):
    method: str
    settings: Mapping[str, Any]
    names: tuple[str, ...]
    colours: tuple[str, ...]
    adjusted: bool = False
    axis: ChannelAxis | None = None  # Of the channels that the model sees.
    model: Model
    held: tuple[int, ...] = ()  # The sources whose signatures were given, and stay fixed.
    removed: tuple[int, ...] = ()  # The sources that are taken out of the cleaned data.
    fit_mask: np.ndarray | None = None
    corrections: Corrections | None = None  # They hold for the recipe's own data only.


_PROCEDURE_KEYS = {
    "load_options": LOAD_OPTIONS,
    "input": FINGERPRINT,
    "mask": optional(ARRAY),
    "measurements": listed(MEASURE_REQUEST),
    "regions": REGION_PLAN,
    "figure": optional(FIGURE),
    "styles": named(STYLE),
    "further_files": listed(TEXT),
}
PROCEDURE = record(Procedure, **_PROCEDURE_KEYS)
RECIPE = record(
    Recipe,
    method=TEXT,
    settings=KEYWORDS,
    names=listed(TEXT),
    colours=listed(TEXT),
    adjusted=FLAG,
    axis=optional(AXIS),
    model=MODEL,
    held=listed(WHOLE),
    removed=listed(WHOLE),
    fit_mask=optional(ARRAY),
    corrections=optional(CORRECTIONS),
    **_PROCEDURE_KEYS,
)


def procedure_of(work: Work) -> Procedure:
    """A `Recipe` if there is a run on show."""
    workspace = as_workspace(work)
    procedure = Procedure(
        load_options=shareable_options(workspace.data),
        input=fingerprint(workspace.data),
        mask=workspace.run.result.mask if workspace.run else workspace.mask,
        measurements=tuple(measurement.request for measurement in workspace.measurements),
        regions=region_plan(workspace),
        figure=workspace.figure,
        styles=_styles(workspace) if workspace.figure else {},
    )
    if workspace.run is None:
        return procedure
    result = workspace.run.result
    return Recipe(
        method=result.method,
        settings=result.settings,
        names=result.names,
        colours=result.colours,
        adjusted=result.adjusted,
        axis=result.prepared.axis,
        model=result.fit.model,
        held=result.fit.held,
        removed=workspace.run.removed,
        fit_mask=result.fit_mask,
        corrections=result.corrections,
        **vars(procedure),
    )


def recipe_of(work: Work) -> Recipe:
    return _with_separation(procedure_of(work))


def _styles(workspace: Workspace) -> dict[str, Style]:
    """By the keys of the layers, which hold for any run."""
    chosen = workspace.display.styles
    keys = {layer.key: style_key(workspace, layer) for layer in layers_of(workspace)}
    return {key: chosen[shown_as] for key, shown_as in keys.items() if shown_as in chosen}


def read_recipe(path: str | PathLike[str]) -> Recipe:
    """Read the recipe of a separation.

    Args:
        path: The file, or a folder of results that holds recipe.json.

    Example:
        >>> read_recipe("results").names
        ('Source 1', 'Source 2', 'Source 3')
    """
    return _with_separation(read_procedure(path))


def read_procedure(path: str | PathLike[str]) -> Procedure:
    """A `Recipe` if the file holds a separation."""
    path = Path(path).expanduser()
    path = path / RECIPE_NAME if path.is_dir() else path
    refuse_unfinished(path)
    with saved_files.reading(path, "recipe"):
        if path.stat().st_size > saved_files.MAX_JSON_BYTES:
            raise ValueError("it is too large to be a recipe")
        saved = saved_files.body_of(json.loads(path.read_bytes()), "recipe")
        found = (RECIPE if "model" in saved else PROCEDURE).read(saved, from_inline)
        saved_files.check_masks([found.mask], found.input.shape[1:])
        return _checked(found) if isinstance(found, Recipe) else found


def _with_separation(procedure: Procedure) -> Recipe:
    if not isinstance(procedure, Recipe):
        raise BssError(
            "This recipe holds no separation. Apply it with `bss measure --recipe`, or in a batch."
        )
    return procedure


def _checked(recipe: Recipe) -> Recipe:
    refuse_unknown(recipe.settings, groups_of(recipe.method))
    saved_files.check_model(recipe.model, recipe.method, recipe.names, recipe.colours)
    saved_files.check_masks([recipe.fit_mask], recipe.input.shape[1:])
    if not {*recipe.held, *recipe.removed} <= set(range(recipe.model.n_sources)):
        raise ValueError("a fixed or removed source is not in the model")
    saved_files.check_axis(recipe.axis, recipe.model.n_channels)
    return replace(
        recipe,
        settings=complete(recipe.method, recipe.settings),
    )
