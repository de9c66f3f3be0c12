"""Tables with a row for each source, which the export, the report and the command line share."""

from collections.abc import Sequence

from bss_gui.core.result import Result
from bss_gui.workflow.measure.curves import Cell, Table
from bss_gui.workflow.regions.classes import classes_of
from bss_gui.workflow.regions.size import voxel_measures
from bss_gui.workflow.workspace import Workspace


def verdict_table(result: Result, selected: Sequence[int]) -> Table:
    """The verdict on each selected source, beside the verdict on the whole result."""
    verdict = result.verdict
    return ["Source", "Verdict", "Reasons", "Whole result"], [
        [result.names[i], verdict.state_of(i), "; ".join(verdict.reasons[i]), verdict.state]
        for i in selected
    ]


def tissue_table(workspace: Workspace, selected: Sequence[int]) -> Table | None:
    """Each selected tissue's contrast pattern and size, or None if the sources are not tissues.

    A voxel is counted for its most probable tissue.
    """
    if workspace.run is None or not workspace.run.result.fit.model.gives_memberships:
        return None
    result, measures = workspace.run.result, voxel_measures(workspace)
    verdict, counts = result.verdict, classes_of(result).sizes
    patterns = result.fit.source_descriptions or [""] * len(counts)
    rows: list[list[Cell]] = []
    for i in selected:
        sizes = (float(f"{counts[i] * per_voxel:.6g}") for per_voxel in measures.values())
        rows.append([result.names[i], patterns[i], counts[i], *sizes, verdict.state_of(i)])
    return ["Tissue", "Contrast pattern", "Voxels", *measures, "Verdict"], rows
