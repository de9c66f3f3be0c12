"""One data set of a batch, from its files to its results and its row of the summary."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import build
from bss_gui.io.formats.outputs import REPORT_NAME
from bss_gui.methods.joint.applying import model_for
from bss_gui.methods.joint.channels import channels_of
from bss_gui.methods.joint.profile import profile_of
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.sampling.foreground import survey
from bss_gui.workflow.api import separate
from bss_gui.workflow.batch.numbers import map_medians, own_curves, region_sizes, source_columns
from bss_gui.workflow.batch.overview import (
    Overview,
    RegionFile,
    write_overview,
)
from bss_gui.workflow.batch.pooling import JointFit
from bss_gui.workflow.batch.subject import LoadedRegions, Subject
from bss_gui.workflow.batch.thumbnails import thumbnails_of
from bss_gui.workflow.batch.whereabouts import routes_to
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.export import export
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.measure.means import mean_curve
from bss_gui.workflow.recipe.file import Recipe
from bss_gui.workflow.recipe.follow_up import follow_up
from bss_gui.workflow.recipe.matching import channels_in, matched, matches
from bss_gui.workflow.recipe.running import run_recipe
from bss_gui.workflow.regions.table import measure_regions
from bss_gui.workflow.report.page import write_report
from bss_gui.workflow.workspace import Run, Workspace, as_workspace

WHOLE_SUBJECT = "Whole subject"  # The region, in the long table, of the sources' own numbers.


@dataclass(frozen=True)
class ItemJob:
    subject: Subject
    out: Path
    study_recipe: Recipe | None  # That of the joint fit, if there was one.
    joint_fit: JointFit | None
    corrections_file: Path  # It exists if the first pass has prepared this data set.

    @property
    def _recipe(self) -> Recipe | None:
        """None if the data is only to be measured."""
        return self.study_recipe or self.subject.recipe

    @property
    def _folder(self) -> Path:
        return self.out / self.subject.item.name

    def __call__(self) -> dict[str, Cell]:
        """The batch has made sure that any results in the way may be replaced."""
        subject, recipe = self.subject, self._recipe
        data, masks = subject.opened()
        loaded = subject.regions(data)
        if recipe:
            start = as_workspace(self._separated(recipe, data, masks))
        else:
            start = Workspace(data, mask=masks.get("mask"))
        steps = subject.procedure or recipe
        assert steps is not None
        workspace, checks = follow_up(steps, start, loaded.regions)
        workspace = _with_checks(workspace, *loaded.checks, *checks)
        shown = checks_of(workspace.run.result) if workspace.run else [*loaded.checks, *checks]
        shown += [check for one in workspace.measurements for check in one.checks]
        warnings = [check.finding for check in shown if check.level == "warning"]
        row: dict[str, Cell] = {"warnings": len(warnings), "message": " ".join(warnings)}
        if notes := data.origin.notes:
            row["import notes"] = " ".join(notes)
        numbers, overview = self._described(workspace, loaded)
        self._write(workspace)
        write_overview(overview, self._folder)
        return row | numbers

    def _separated(self, recipe: Recipe, data: Dataset, masks: dict[str, Any]) -> Result:
        options, keywords = self.subject.options, dict(masks)
        if self.corrections_file.exists():
            keywords["corrections"] = pickle.loads(self.corrections_file.read_bytes())
        if not (self.subject.recipe or options.joint or _is_like(recipe, data)):
            alone = separate(data, options.method, **keywords, **options.settings)
            return matched(alone, recipe)
        if self.study_recipe is None:
            keywords |= options.settings  # The study's recipe holds them already.
        holds_as_is = recipe.model.gives_amounts and channels_in(recipe).are(channels_of(data))
        if options.joint and (data.axis or not holds_as_is):
            preparation, known = build(Preparation, recipe.settings), keywords.get("corrections")
            inputs = prepare(data, preparation, known)
            prepared, keywords["corrections"] = inputs.normalised, inputs.corrections
            where = survey(prepared, masks.get("mask"), keep_air=data.is_signal).foreground
            model = model_for(recipe.model, channels_in(recipe), prepared, where)
            recipe = replace(recipe, model=model, axis=prepared.axis)
            del prepared
        fixed = options.fixed or options.joint
        return run_recipe(recipe, data, fixed=fixed, **keywords)

    def _described(
        self, workspace: Workspace, loaded: LoadedRegions
    ) -> tuple[dict[str, Cell], Overview]:
        """Sources that match none of the study's get no numbers, as their names would mislead."""
        result, options = workspace.run.result if workspace.run else None, self.subject.options
        data = result.prepared if result else workspace.data
        where = result.subject if result else None
        if where is None:
            where = survey(data, workspace.mask, keep_air=data.is_signal).foreground
        numbers, is_matched = map_medians(workspace), True
        match: dict[str, Cell] = {}
        if result and self._recipe:
            curves, found = own_curves(result), None
            if not (options.fixed or options.joint):
                found = matches(self._recipe, result)
                is_matched = found is not None
                match["match"] = "good" if found and not any(m.poor for m in found) else "poor"
            if is_matched:
                numbers |= source_columns(workspace, curves, [m.similarity for m in found or ()])
        else:
            curves = mean_curve(data, where)[:, None]
            curves /= np.abs(curves).max() or 1
        table, folder = measure_regions(workspace), self._folder
        overview = Overview(
            method=result.method if result else None,
            names=result.names if result else ("Mean signal",),
            colours=result.colours if result else (colour_of(0),),
            matched=is_matched,
            channel_names=data.channel_names,
            curves=curves,
            thumbnails=thumbnails_of(workspace, where),
            profile=profile_of(data, where),
            values=[*([WHOLE_SUBJECT, *pair] for pair in numbers.items()), *table.long()[1]],
            routes=routes_to(self.subject.item.path, folder),
            region_files=tuple(RegionFile(n, routes_to(file, folder)) for file, n in loaded.files),
        )
        return match | region_sizes(table) | numbers, overview

    def _write(self, workspace: Workspace) -> None:
        options = self.subject.options
        export(
            workspace, self._folder, format=options.format, shares=options.shares, overwrite=True
        )
        if options.report:
            if self.joint_fit and options.joint:
                workspace = _with_checks(workspace, self.joint_fit.check_for(self._folder.name))
            write_report(workspace, self._folder / REPORT_NAME)


def _is_like(recipe: Recipe, data: Dataset) -> bool:
    """Whether it is the kind of data that the recipe was made from."""
    count, *grid = recipe.input.shape
    has_channels = data.n_channels == count or channels_of(data).cover(channels_in(recipe)).any()
    return bool(has_channels) and data.is_signal == (len(grid) == 1)


def _with_checks(workspace: Workspace, *checks: Check) -> Workspace:
    if workspace.run is None:
        return workspace
    result = workspace.run.result
    return replace(workspace, runs=(Run(1, replace(result, checks=checks + result.checks)),))
