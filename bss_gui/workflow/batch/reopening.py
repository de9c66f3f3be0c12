"""One subject of a study as a workspace, from its data and its folder of results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.batch.whereabouts import found_by
from bss_gui.workflow.recipe.file import Recipe, read_procedure
from bss_gui.workflow.recipe.follow_up import followed_up
from bss_gui.workflow.recipe.loading import load_for
from bss_gui.workflow.recipe.running import run_recipe
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.workspace import Workspace


class SubjectMissing(BssError):
    """Its data is no longer where it was."""


def open_subject(study: Study, index: int, paths: Sequence[Path] = ()) -> Workspace:
    """With the maps that the batch wrote. `paths` say where its data is, if that has moved."""
    outcome, overview = study.outcomes[index], study.overviews[index]
    if overview is None:
        raise BssError(f"{outcome.name} has no results to open. {outcome.message}".strip())
    folder = study.folder / outcome.name
    if not paths:
        if (path := found_by(overview.routes, folder)) is None:
            raise SubjectMissing(f"The data of {outcome.name} is no longer where it was.")
        paths = [path]
    recipe = read_procedure(folder)
    data = load_for(recipe, paths)
    if hash_of(data) != recipe.input.sha256:
        raise SubjectMissing(f"That is not the data of {outcome.name} that the batch separated.")
    regions: list[Region] = []
    checks = [Check("Study", "warning", outcome.outlier)] if outcome.outlier else []
    for file in overview.region_files:
        if path := found_by(file.routes, folder):
            regions += load_regions(path, data, name=file.name)
        else:
            checks.append(Check("Regions", "warning", f"The file of “{file.name}” has moved."))
    if not isinstance(recipe, Recipe):
        return followed_up(recipe, data, regions)
    result = run_recipe(recipe, data)
    result = replace(result, checks=(*checks, *result.checks))
    workspace = followed_up(recipe, result, regions)
    return replace(workspace, settings=recipe.settings)
