"""The report's tables of regions and tissue classes, and its methods text about them."""

from collections.abc import Callable

from bss_gui.core.formatting import counted
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.measure.curves import Table
from bss_gui.workflow.regions import steps as kinds
from bss_gui.workflow.regions.steps import Step
from bss_gui.workflow.regions.table import RegionTable
from bss_gui.workflow.workspace import Workspace

STATISTIC_TITLES = ["Mean", "SD", "Median", "Q1", "Q3"]
_OPERATION_WORDS = {"join": "joined with", "intersect": "intersected with", "subtract": "less"}


def report_tables(table: RegionTable) -> list[Table]:
    """A table of sizes, and one of statistics for the regions or, without any, the classes."""
    if not table.rows:
        return []
    sizes: Table = ["Region", *table.size_titles], [[r.name, *table.sizes(r)] for r in table.rows]
    detailed = [row for row in table.rows if row.kind == "region"] or table.rows
    layers = [(i, layer) for i, layer in enumerate(table.layers) if not layer.is_membership]
    values = [
        [row.name if i == 0 else "", layer.label, *row.summaries[i].statistics]
        for row in detailed
        for i, layer in layers
    ]
    return [sizes, (["Region", "Map", *STATISTIC_TITLES], values)] if layers else [sizes]


def regions_methods(workspace: Workspace, cite: Callable[[str], int]) -> str:
    """Write the methods text. `cite` returns the number of a reference."""
    sentences = []
    if (classes := workspace.classes) and classes.model:
        sentences.append(classes.model.methods_text(len(classes.tissues), cite))
    for region in workspace.regions:
        sentences.append(f"The region “{region.name}” was {steps_text(region.steps, workspace)}.")
    if workspace.voxel_size and sentences:
        sizes = " × ".join(f"{size:g}" for size in workspace.voxel_size[::-1])
        sentences.append(f"The voxel size was entered as {sizes} mm.")
    return " ".join(sentences)


def steps_text(steps: tuple[Step, ...], workspace: Workspace) -> str:
    """Describe the steps, as in "the voxels with T2 (ms) at least 90, with holes filled"."""
    return ", ".join(_step_text(step, workspace) for step in steps)


def _step_text(step: Step, workspace: Workspace) -> str:
    labels = {layer.key: layer.label for layer in layers_of(workspace)}
    match step:
        case kinds.Threshold(key, low, high):
            bounds = (("at least", low), ("at most", high))
            limits = " and ".join(
                f"{words} {limit:g}" for words, limit in bounds if limit is not None
            )
            return f"the voxels with {labels.get(key, 'an earlier map')} {limits or 'defined'}"
        case kinds.Dominated(source):
            name = labels.get(f"source/{source}", "an earlier source")
            is_tissue = workspace.run and workspace.run.result.fit.model.gives_memberships
            measure = "membership" if is_tissue else "share"
            return f"the voxels in which {name} had the largest {measure}"
        case kinds.InClusters(clusters):
            tissues = workspace.classes.tissues if workspace.classes else ()
            names = [t.name for t in tissues if set(t.clusters) & set(clusters)]
            return f"the voxels classified as {' or '.join(names) or 'an earlier class'}"
        case kinds.LargestPart():
            return "reduced to the largest connected part"
        case kinds.LargeParts(min_voxels):
            return f"without parts of fewer than {min_voxels} voxels"
        case kinds.PartsAt(positions):
            return f"reduced to what was connected to {counted(len(positions), 'chosen voxel')}"
        case kinds.WithinDistance(_, distance, unit):
            return f"within {distance:g} {unit} of a chosen voxel"
        case kinds.FillHoles():
            return "with holes filled in each slice"
        case kinds.Margin(distance, unit):
            return f"{'grown' if distance > 0 else 'shrunk'} by {abs(distance):g} {unit}"
        case kinds.Invert():
            return "inverted"
        case kinds.Combine(operation, steps):
            return f"{_OPERATION_WORDS[operation]} ({steps_text(steps, workspace)})"
        case kinds.ByHand():
            return "drawn by hand or read from a file"
