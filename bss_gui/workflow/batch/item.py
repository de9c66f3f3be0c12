"""Analyses one dataset of a batch, and writes its results and its row of the summary."""

import pickle
from dataclasses import dataclass, replace
from pathlib import Path

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import progress_stage
from bss_gui.methods.joint.applying import adapt_model
from bss_gui.methods.joint.channels import channels_of
from bss_gui.methods.sampling.foreground import screen_data
from bss_gui.workflow.batch.correcting import merge_regions, region_hashes, reproduce_correction
from bss_gui.workflow.batch.inputs import BatchOptions, Item, matching_file, open_item, region_name
from bss_gui.workflow.batch.overview import SourceMatch, hashed_paths
from bss_gui.workflow.batch.pooling import JointFit
from bss_gui.workflow.batch.subject_results import SubjectFolder
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.sources import in_saved_order, matches, saved_channels
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.subject import Subject, refuse_as_channel
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True)
class ItemJob:
    """Runs the batch's plan on one dataset, in a worker process, and writes its results."""

    item: Item
    plan: Plan  # The user's plan or, if there was a joint fit, the plan with its sources.
    options: BatchOptions
    out: Path
    joint_fit: JointFit | None = None
    # The user's plan, if `plan` is a joint fit's. Data that is unlike the pool falls back on it.
    requested: Plan | None = None
    corrections_file: Path | None = None  # It exists if the joint fit has prepared this dataset.
    refit: bool = False  # Whether to refit a subject that the user edited, keeping only regions.

    @property
    def _folder(self) -> Path:
        return self.out / self.item.name

    def __call__(self) -> dict[str, Cell]:
        """Return the dataset's row of the summary. Any results in its folder may be replaced."""
        subject = open_item(self.item, self.requested or self.plan, self.options)
        loaded, checks = self._load_regions(subject.data)
        input_paths = hashed_paths(self.item.path, self._folder)
        results = SubjectFolder(
            self._folder,
            self.options.export_options,
            input_paths,
            region_hashes=region_hashes(loaded),
        )
        if correction := reproduce_correction(self._folder, subject.data):
            corrected, overview = correction
            kept = corrected.regions
            if self.refit:  # The recipe's regions are made again, unless the user has changed them.
                hashes = region_hashes(kept)
                kept = tuple(
                    r for r in kept if hashes[r.name] != overview.automatic_hashes.get(r.name)
                )
            loaded, conflicts = merge_regions(kept, loaded, overview.region_hashes)
            checks += conflicts
            if not self.refit:
                results = replace(
                    results,
                    manual=True,
                    match=overview.match,
                    automatic_hashes=overview.automatic_hashes,
                )
                return results.write(replace(corrected, regions=tuple(loaded)).with_checks(*checks))
            results = replace(results, manual=region_hashes(loaded) != results.region_hashes)
        return self._analyse_and_write(replace(subject, regions=tuple(loaded)), checks, results)

    def _analyse_and_write(
        self, subject: Subject, checks: list[Check], results: SubjectFolder
    ) -> dict[str, Cell]:
        if self.corrections_file and self.corrections_file.exists():
            subject = replace(subject, corrections=pickle.loads(self.corrections_file.read_bytes()))
        with progress_stage(0.7):
            workspace = self._analyse(subject).with_checks(*checks)
        if self.joint_fit and self.options.joint:
            workspace = workspace.with_checks(self.joint_fit.check_for(self.item.name))
        given = {region.name for region in subject.regions}
        automatic = region_hashes([r for r in workspace.regions if r.name not in given])
        results = replace(results, match=self._match(workspace), automatic_hashes=automatic)
        return results.write(workspace)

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
            reordered = replace(run, result=in_saved_order(run.result, step.sources))
            return replace(workspace, runs=(reordered,))
        return run_plan(plan, subject)

    def _load_regions(self, data: Dataset) -> tuple[list[Region], list[Check]]:
        """The regions in the dataset's region files, and any warnings.

        A region file that is missing or unreadable gives a warning, and the maps are still made.
        """
        regions: list[Region] = []
        checks = []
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
        return regions, checks

    def _match(self, workspace: Workspace) -> SourceMatch:
        step = self.plan.separation
        shares_signatures = self.options.joint or (step and step.mode == "fixed")
        if shares_signatures or not (workspace.run and step and step.sources):
            return SourceMatch()
        if (pairs := matches(step.sources, workspace.run.result)) is None:
            return SourceMatch(is_ordered=False, quality="poor")
        quality = "poor" if any(pair.poor for pair in pairs) else "good"
        return SourceMatch(True, quality, tuple(float(pair.similarity) for pair in pairs))


def _apply_joint_fit(
    plan: Plan, step: Separation, saved: SavedSources, subject: Subject
) -> Workspace:
    """Apply the study's signatures, interpolated to this subject's channels where those differ."""
    data, model = subject.data, saved.model
    prepared = run_plan(plan.only_preparation(), subject)
    if data.axis or not (
        model.gives_abundances and saved_channels(saved).is_same_as(channels_of(data))
    ):
        channels = prepared.inputs.normalised
        foreground = screen_data(channels, prepared.mask, keep_air=data.is_signal).foreground
        model = adapt_model(model, saved_channels(saved), channels, foreground)
        saved = replace(saved, model=model, axis=channels.axis)
    plan = replace(plan, separation=replace(step, sources=saved, mode="fixed"))
    return run_plan(plan, subject, replace(prepared, checks=()))


def _resembles_input(plan: Plan, saved: SavedSources, data: Dataset) -> bool:
    """Whether the data is of the same kind as the data that the plan was recorded from."""
    assert plan.input is not None
    count, *grid = plan.input.shape
    has_channels = data.n_channels == count or channels_of(data).cover(saved_channels(saved)).any()
    return bool(has_channels) and data.is_signal == (len(grid) == 1)


def _without_file_name(error: BssError, file: Path | None) -> str:
    """Warnings go into reports, and the name of a file may contain a patient's name."""
    if file is None:
        return "Exactly one file must match its pattern."
    return str(error).replace(str(file), "its file").replace(file.name, "its file")
