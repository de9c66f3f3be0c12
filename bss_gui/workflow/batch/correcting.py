"""Opens one subject of a study (a batch's results), and saves the user's edits back into it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.progress import progress_stage
from bss_gui.workflow.batch.manifest import locked, read_batch, write_batch
from bss_gui.workflow.batch.overview import (
    Overview,
    SourceMatch,
    corrected_overview,
    locate_input,
    read_overview,
)
from bss_gui.workflow.batch.review import update_review
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.batch.subject_results import SubjectFolder
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan
from bss_gui.workflow.recipe.file import read_recipe
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.recipe.sources import matches, same_model
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace


class SubjectMissing(BssError):
    """The subject's data was not found, or differs from the data that the batch analysed."""


def open_subject(study: Study, index: int, paths: Sequence[Path] = ()) -> Workspace:
    """Reproduce the maps and regions in the study. `paths` locates the data if it has moved."""
    outcome, overview = study.outcomes[index], study.overviews[index]
    if overview is None:
        raise BssError(f"{outcome.name} has no results to open. {outcome.message}".strip())
    folder = study.folder / outcome.name
    if not paths:
        if (path := locate_input(overview.input_paths, folder)) is None:
            raise SubjectMissing(f"The data of {outcome.name} is no longer where it was.")
        paths = [path]
    recipe = read_recipe(folder)
    data = open_data(recipe, paths)
    if not recipe.was_recorded_from(data):
        raise SubjectMissing(f"That is not the data of {outcome.name} that the batch separated.")
    workspace = _reproduce_subject(recipe, data, overview)
    settings = workspace.run.result.settings if workspace.run else asdict(workspace.inputs.settings)
    return replace(workspace, settings=settings)


def reproduce_correction(folder: Path, data: Dataset) -> tuple[Workspace, Overview] | None:
    """The user's correction of this data, with its saved summary, if the folder holds one."""
    if (overview := corrected_overview(folder)) is None:
        return None
    if not (recipe := read_recipe(folder)).was_recorded_from(data):
        return None
    with progress_stage(0.4):
        return _reproduce_subject(recipe, data, overview), overview


def _reproduce_subject(recipe: Plan, data: Dataset, overview: Overview) -> Workspace:
    """Run a subject's own recipe, and restore the checks that compared it with the study."""
    workspace = run_plan(recipe, Subject(data))
    repeated = workspace.all_checks()
    return workspace.with_checks(*(c for c in overview.study_checks if c not in repeated))


def save_correction(out: Path, name: str, workspace: Workspace) -> None:
    """Replace a subject's results with the workspace, and mark them as manual and accepted."""
    folder = out / name
    with locked(out):
        batch, recipe, overview = read_batch(out), read_recipe(folder), read_overview(folder)
        if not recipe.was_recorded_from(workspace.data):
            raise SubjectMissing(f"The open data is not that of {name}. Open the subject again.")
        if recipe.separation and workspace.run is None:
            raise BssError(f"{name} has no maps now. Press Separate before saving it to the study.")
        match = _match_after_correction(overview.match, recipe, workspace)
        row = SubjectFolder(
            folder,
            batch.export_options,
            overview.input_paths,
            match,
            overview.region_hashes,
            manual=True,
            automatic_hashes=overview.automatic_hashes,
        ).write(workspace)
        outcomes = (replace(old, row=row) if old.name == name else old for old in batch.outcomes)
        write_batch(out, replace(batch, outcomes=tuple(outcomes)))
        update_review(out, {name: {"decision": "accepted"}})


def _match_after_correction(match: SourceMatch, recipe: Plan, workspace: Workspace) -> SourceMatch:
    """New sources stay in the study's order only if each is like the one that it replaces."""
    if not (recipe.sources and workspace.run):
        return match
    result = workspace.run.result
    if same_model(recipe.sources.model, result.fit.model):
        return match
    pairs = matches(recipe.sources, result)
    is_ordered = bool(pairs) and all(pair.source == i for i, pair in enumerate(pairs or ()))
    return SourceMatch(match.is_ordered and is_ordered, "manual")


def region_hashes(regions: Sequence[Region]) -> dict[str, str]:
    """A hash of each region's voxels, by which later edits are recognised."""
    return {
        region.name: hashlib.sha256(np.packbits(region.voxels).tobytes()).hexdigest()
        for region in regions
    }


def merge_regions(
    corrected: Sequence[Region], loaded: Sequence[Region], original: Mapping[str, str]
) -> tuple[list[Region], list[Check]]:
    """Combine a subject's corrected regions with those just loaded from its region files.

    `original` holds the hashes of the regions that the files gave before the correction. A region
    whose voxels the user has edited, or that was deleted, stays so. All others follow the files.
    """
    current, new = region_hashes(corrected), region_hashes(loaded)
    edited = {name for name in (*current, *original) if current.get(name) != original.get(name)}
    regions = [region for region in loaded if region.name not in edited]
    regions += [region for region in corrected if region.name in edited]
    checks = [
        Check("Regions", "warning", f"“{name}” changed in its file, but its correction was kept.")
        for name in new
        if name in edited and new[name] not in (original.get(name), current.get(name))
    ]
    return regions, checks
