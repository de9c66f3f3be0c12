"""The panels that a workspace can fill, and the figure that it starts with."""

from dataclasses import replace

from bss_gui.workflow.areas import AREA_KINDS
from bss_gui.workflow.figure.layout import OVERLAYS, FigureLayout, FigurePanel
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.workspace import Workspace

MOST_FIRST_MAPS = 12


def offered_panels(workspace: Workspace) -> dict[FigurePanel, tuple[str, str]]:
    """Each with its title and the unit of its colour bar."""
    data, run = workspace.data, workspace.run
    panels: dict[FigurePanel, tuple[str, str]] = {}
    is_volume = len(data.grid) == 3 and min(data.grid) > 1
    alone, over = ("map", "montage")[: 1 + is_volume], OVERLAYS[: 1 + is_volume]
    if not data.is_signal:
        for layer in layers_of(workspace):
            title = layer.name, layer.unit or "a.u." * (layer.kind != "measured")
            kinds = alone if layer.kind == "channel" else alone + over
            panels |= {FigurePanel(kind, layer.key): title for kind in kinds}
        for key in (key for key in AREA_KINDS if getattr(workspace, key)):
            panels |= {FigurePanel(kind, key): (key.capitalize(), "") for kind in over}
    result = run and run.result
    possible = {
        "composite": ("All sources", result and not data.is_signal),
        "traces": ("Sources", result and data.is_signal),
        "channels": ("Channels", data.is_signal),
        "cleaned": ("Cleaned channels", run and run.removed and data.is_signal),
        "curves": (
            "Source weights" if data.is_signal else "Source curves",
            result and result.mixing is not None,
        ),
        "regions": ("Region curves", workspace.regions and not data.is_signal),
        "polytope": (
            "Polytope",
            result and result.fit.model.gives_amounts and len(result.names) > 1,
        ),
    }
    return panels | {FigurePanel(kind): (name, "") for kind, (name, can) in possible.items() if can}


def first_layout(workspace: Workspace) -> FigureLayout:
    """The sources on show with their curves, the first map of each measurement, and areas."""
    offered, run = offered_panels(workspace), workspace.run
    kind = "map" if workspace.display.backdrop == "none" else "overlay"
    wanted = [
        FigurePanel(kind, f"source/{i}") for i in (run.shown if run else [])[:MOST_FIRST_MAPS]
    ]
    wanted += [FigurePanel("map", f"measured/{next(iter(m.maps))}") for m in workspace.measurements]
    wanted.append(FigurePanel("overlay", "regions" if workspace.regions else "classes"))
    traces = "cleaned" if run and run.removed else "traces"
    wanted.append(FigurePanel(traces if workspace.data.is_signal else "curves"))
    panels = [panel for panel in wanted if panel in offered] or list(offered)[:1]
    return as_on_show(workspace, tuple(panels))


def as_on_show(workspace: Workspace, panels: tuple[FigurePanel, ...]) -> FigureLayout:
    """The panels in the window's plane, over its channel, or for its stretch of a recording."""
    shown = workspace.display
    return FigureLayout(panels, normal=shown.normal, anatomy=shown.channel, stretch=shown.stretch)


def possible_part(workspace: Workspace) -> FigureLayout | None:
    """The workspace's figure without the panels that it can no longer fill, if any are left."""
    if workspace.figure is None:
        return None
    offered = offered_panels(workspace)
    panels = tuple(panel for panel in workspace.figure.panels if panel in offered)
    return replace(workspace.figure, panels=panels) if panels else None
