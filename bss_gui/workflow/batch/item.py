"""Analyses one dataset of a batch, and writes its results and its row of the summary."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import progress_stage
from bss_gui.core.result import colour_of
from bss_gui.methods.joint.applying import adapt_model
from bss_gui.methods.joint.channels import channels_of
from bss_gui.methods.joint.profile import profile_of
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.methods.sampling.foreground import screen_data
from bss_gui.workflow.batch.inputs import BatchOptions, Item, matching_file, open_item, region_name
from bss_gui.workflow.batch.numbers import map_medians, region_sizes, source_columns, subject_curves
from bss_gui.workflow.batch.overview import (
    Overview,
    RegionFile,
    hashed_paths,
    write_overview,
)
from bss_gui.workflow.batch.pooling import JointFit
from bss_gui.workflow.batch.thumbnails import thumbnails_of
from bss_gui.workflow.export import export
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.sources import channels_in, matched, matches
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.table import measure_regions
from bss_gui.workflow.subject import Subject, refuse_as_channel
from bss_gui.workflow.workspace import Workspace

# The long table lists whole-subject statistics under this region name.
WHOLE_SUBJECT = "Whole subject"


@dataclass(frozen=True)
class ItemJob:
    """Runs the batch's plan on one dataset, in a worker process, and writes its results."""

    item: Item
    plan: Plan  # The user's plan or, if there was a joint fit, the plan with its sources.
    options: BatchOptions
    out: Path
    joint_fit: JointFit | None = None
    # What the user asked for, if the plan's sources come from a joint fit that only orders them.
    requested: Plan | None = None
    corrections_file: Path | None = None  # It exists if the joint fit has prepared this dataset.

    @property
    def _folder(self) -> Path:
        return self.out / self.item.name

    def __call__(self) -> dict[str, Cell]:
        """Return the dataset's row of the summary. Any results in its folder may be replaced."""
        subject = open_item(self.item, self.requested or self.plan, self.options)
        regions, region_files, region_checks = self._load_regions(subject.data)
        subject = replace(subject, regions=tuple(regions))
        if self.corrections_file and self.corrections_file.exists():
            subject = replace(subject, corrections=pickle.loads(self.corrections_file.read_bytes()))
        with progress_stage(0.7):
            workspace = self._analyse(subject).with_checks(*region_checks)
        if self.joint_fit and self.options.joint:
            workspace = workspace.with_checks(self.joint_fit.check_for(self.item.name))

        warnings = [check.finding for check in workspace.all_checks() if check.level == "warning"]
        row: dict[str, Cell] = {"warnings": len(warnings), "message": " ".join(warnings)}
        if workspace.run:
            verdict = workspace.run.result.verdict
            unreliable = "; ".join(verdict.unreliable_sources)
            row = {"verdict": verdict.state, "unreliable sources": unreliable, **row}
        if notes := subject.data.origin.notes:
            row["import notes"] = " ".join(notes)
        numbers, overview = self._summarise(workspace, region_files)
        export(
            workspace,
            self._folder,
            format=self.options.format,
            shares=self.options.shares,
            report=self.options.report,
            overwrite=True,
        )
        write_overview(overview, self._folder)
        return row | numbers

    def _analyse(self, subject: Subject) -> Workspace:
        plan, step = self.plan, self.plan.separation
        if step is None or step.sources is None:
            return run_plan(plan, subject)
        if self.options.joint:
            return _apply_joint_fit(plan, step, step.sources, replace(subject, signatures=None))
        if self.requested and not _resembles_input(plan, step.sources, subject.data):
            # The joint fit's method, number of sources and gains would not suit this data.
            if self.requested.preparation != plan.preparation:
                subject = replace(subject, corrections=None)
            workspace = run_plan(self.requested, subject)
            (run,) = workspace.runs
            reordered = replace(run, result=matched(run.result, step.sources))
            return replace(workspace, runs=(reordered,))
        return run_plan(plan, subject)

    def _load_regions(
        self, data: Dataset
    ) -> tuple[list[Region], list[tuple[Path, str]], list[Check]]:
        """The regions, each file with the name that it gave them, and warnings.

        A region file that is missing or unreadable gives a warning, and the maps are still made.
        """
        regions: list[Region] = []
        files, checks = [], []
        for pattern in self.options.regions:
            name, file = region_name(pattern), None
            try:
                file = matching_file(pattern, self.item.path)
                regions += load_regions(file, data, name=name)
            except BssError as error:
                finding = f"“{name}” was not measured. {_without_file_name(error, file)}"
                checks.append(Check("Regions", "warning", finding))
                continue
            refuse_as_channel(file, data)
            files.append((file, name))
        return regions, files, checks

    def _summarise(
        self, workspace: Workspace, region_files: list[tuple[Path, str]]
    ) -> tuple[dict[str, Cell], Overview]:
        """The row of the summary, and the overview for the study view.

        Sources that cannot be matched to the study's get no numbers, as their names would mislead.
        """
        result, step = workspace.run and workspace.run.result, self.plan.separation
        data = workspace.inputs.normalised
        foreground = result.subject if result else None
        if foreground is None:
            foreground = screen_data(data, workspace.mask, keep_air=data.is_signal).foreground
        numbers, is_matched = map_medians(workspace), True
        match: dict[str, Cell] = {}
        if result and step and step.sources:
            curves, found = subject_curves(result), None
            if step.mode != "fixed" and not self.options.joint:
                found = matches(step.sources, result)
                is_matched = found is not None
                match["match"] = "good" if found and not any(m.poor for m in found) else "poor"
            if is_matched:
                numbers |= source_columns(workspace, curves, [m.similarity for m in found or ()])
        else:
            curves = mean_curve(data, foreground)[:, None]
            curves /= np.abs(curves).max() or 1
        table, folder = measure_regions(workspace), self._folder
        overview = Overview(
            method=result.method if result else None,
            names=result.names if result else ("Mean signal",),
            colours=result.colours if result else (colour_of(0),),
            matched=is_matched,
            channel_names=data.channel_names,
            curves=curves,
            thumbnails=thumbnails_of(workspace, foreground),
            profile=profile_of(data, foreground),
            values=[*([WHOLE_SUBJECT, *pair] for pair in numbers.items()), *table.long()[1]],
            routes=hashed_paths(self.item.path, folder),
            region_files=tuple(
                RegionFile(n, hashed_paths(file, folder)) for file, n in region_files
            ),
        )
        return match | region_sizes(table) | numbers, overview


def _apply_joint_fit(
    plan: Plan, step: Separation, saved: SavedSources, subject: Subject
) -> Workspace:
    """Apply the study's signatures, interpolated to this subject's channels where those differ."""
    data, model = subject.data, saved.model
    prepared = run_plan(plan.only_preparation(), subject)
    if data.axis or not (
        model.gives_abundances and channels_in(saved).is_same_as(channels_of(data))
    ):
        channels = prepared.inputs.normalised
        foreground = screen_data(channels, prepared.mask, keep_air=data.is_signal).foreground
        model = adapt_model(model, channels_in(saved), channels, foreground)
        saved = replace(saved, model=model, axis=channels.axis)
    plan = replace(plan, separation=replace(step, sources=saved, mode="fixed"))
    return run_plan(plan, subject, replace(prepared, checks=()))


def _resembles_input(plan: Plan, saved: SavedSources, data: Dataset) -> bool:
    """Whether the data is of the same kind as the data that the plan was recorded from."""
    assert plan.input is not None
    count, *grid = plan.input.shape
    has_channels = data.n_channels == count or channels_of(data).cover(channels_in(saved)).any()
    return bool(has_channels) and data.is_signal == (len(grid) == 1)


def _without_file_name(error: BssError, file: Path | None) -> str:
    """Warnings go into reports, and the name of a file may contain a patient's name."""
    if file is None:
        return "Exactly one file must match its pattern."
    return str(error).replace(str(file), "its file").replace(file.name, "its file")
