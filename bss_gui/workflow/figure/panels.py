"""The panels that a workspace can fill, and the figure that it starts with."""

from dataclasses import replace

from bss_gui.core.errors import BssError
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.workspace import Workspace

MOST_FIRST_MAPS = 12


def offered_panels(workspace: Workspace) -> dict[FigurePanel, tuple[str, str]]:
    """Each with its title and the unit of its colour bar."""
    data, run = workspace.data, workspace.run
    panels: dict[FigurePanel, tuple[str, str]] = {}
    for layer in () if data.is_signal else layers_of(workspace):
        kinds = ["map"] if layer.kind == "channel" else ["map", "overlay"]
        kinds += ["montage"] * (len(data.grid) == 3 and min(data.grid) > 1)
        title = layer.name, layer.unit or "a.u." * (layer.kind != "measured")
        panels |= {FigurePanel(kind, layer.key): title for kind in kinds}
    result = run and run.result
    possible = {
        "composite": ("All sources", result and not data.is_signal),
        "traces": ("Sources", result and data.is_signal),
        "curves": ("Source curves", result and result.mixing is not None),
        "regions": ("Region curves", workspace.regions and not data.is_signal),
        "polytope": (
            "Polytope",
            result and result.fit.model.gives_amounts and len(result.names) > 1,
        ),
    }
    return panels | {FigurePanel(kind): (name, "") for kind, (name, can) in possible.items() if can}


def first_layout(workspace: Workspace) -> FigureLayout:
    """The sources on show with their curves, and the first map of each measurement."""
    offered, run = offered_panels(workspace), workspace.run
    kind = "map" if workspace.display.backdrop == "none" else "overlay"
    wanted = [
        FigurePanel(kind, f"source/{i}") for i in (run.shown if run else [])[:MOST_FIRST_MAPS]
    ]
    wanted += [FigurePanel("map", f"measured/{next(iter(m.maps))}") for m in workspace.measurements]
    wanted.append(FigurePanel("traces" if workspace.data.is_signal else "curves"))
    panels = [panel for panel in wanted if panel in offered] or list(offered)[:1]
    if not panels:
        raise BssError("There is nothing to draw yet. Separate the data first.")
    return FigureLayout(tuple(panels))


def possible_part(workspace: Workspace) -> FigureLayout | None:
    """The workspace's figure without the panels that it can no longer fill, if any are left."""
    if workspace.figure is None:
        return None
    offered = offered_panels(workspace)
    panels = tuple(panel for panel in workspace.figure.panels if panel in offered)
    return replace(workspace.figure, panels=panels) if panels else None
