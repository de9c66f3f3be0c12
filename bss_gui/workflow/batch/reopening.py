"""Opens one subject of a study as a workspace, by repeating its recipe on its data."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.workflow.batch.overview import locate_input
from bss_gui.workflow.batch.study import Study
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.recipe.file import read_recipe
from bss_gui.workflow.recipe.loading import open_data
from bss_gui.workflow.regions.files import load_regions
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.fingerprint import hash_of
from bss_gui.workflow.subject import Subject
from bss_gui.workflow.workspace import Workspace


class SubjectMissing(BssError):
    """The subject's data was not found, or differs from the data that the batch analysed."""


def open_subject(study: Study, index: int, paths: Sequence[Path] = ()) -> Workspace:
    """Reproduce the maps that the batch wrote. `paths` locates the data if it has moved."""
    outcome, overview = study.outcomes[index], study.overviews[index]
    if overview is None:
        raise BssError(f"{outcome.name} has no results to open. {outcome.message}".strip())
    folder = study.folder / outcome.name
    if not paths:
        if (path := locate_input(overview.routes, folder)) is None:
            raise SubjectMissing(f"The data of {outcome.name} is no longer where it was.")
        paths = [path]
    recipe = read_recipe(folder)
    data = open_data(recipe, paths)
    if recipe.input is None or hash_of(data) != recipe.input.sha256:
        raise SubjectMissing(f"That is not the data of {outcome.name} that the batch separated.")
    regions: list[Region] = []
    checks = [Check("Study", "warning", outcome.outlier)] if outcome.outlier else []
    for file in overview.region_files:
        if path := locate_input(file.routes, folder):
            regions += load_regions(path, data, name=file.name)
        else:
            checks.append(Check("Regions", "warning", f"The file of “{file.name}” has moved."))
    workspace = run_plan(recipe, Subject(data, regions=tuple(regions))).with_checks(*checks)
    settings = workspace.run.result.settings if workspace.run else asdict(workspace.inputs.settings)
    return replace(workspace, settings=settings)
