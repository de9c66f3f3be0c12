"""Lists the figure panels that a workspace has data for, and chooses its default figure."""

from collections.abc import Iterator
from dataclasses import replace

from bss_gui.workflow.figure.layout import OVERLAYS, FigureLayout, FigurePanel
from bss_gui.workflow.layers import AREA_KINDS, layers_of
from bss_gui.workflow.workspace import Workspace

MAX_DEFAULT_MAPS = 12


def available_panels(workspace: Workspace) -> dict[FigurePanel, tuple[str, str]]:
    """Every panel that can be drawn, with its title and the unit of its colour bar."""
    data, run = workspace.data, workspace.run
    panels: dict[FigurePanel, tuple[str, str]] = {}
    is_volume = len(data.grid) == 3 and min(data.grid) > 1
    plain_kinds = ("map", "montage") if is_volume else ("map",)
    overlay_kinds = OVERLAYS if is_volume else ("overlay",)
    if not data.is_signal:
        for layer in layers_of(workspace):
            is_dimensionless = layer.kind == "measured" or layer.is_membership
            title = layer.name, layer.unit or ("" if is_dimensionless else "a.u.")
            kinds = plain_kinds if layer.kind == "channel" else plain_kinds + overlay_kinds
            panels |= {FigurePanel(kind, layer.key): title for kind in kinds}
        for key in (key for key in AREA_KINDS if getattr(workspace, key)):
            panels |= {FigurePanel(kind, key): (key.capitalize(), "") for kind in overlay_kinds}
    result = run.result if run else None
    has_simplex = result and result.fit.model.gives_abundances and len(result.names) > 1
    curves_title = "Source weights" if data.is_signal else "Source curves"
    if result and result.fit.model.gives_memberships:
        curves_title = "Mean intensities"
    possible = {
        "composite": ("All sources", result and not data.is_signal),
        "traces": ("Sources", result and data.is_signal),
        "channels": ("Channels", data.is_signal),
        "cleaned": ("Cleaned channels", run and run.removed and data.is_signal),
        "curves": (curves_title, result and result.mixing is not None),
        "regions": ("Region curves", workspace.regions and not data.is_signal),
        "polytope": ("Polytope", has_simplex),
        "scatter": ("Pixel scatter", has_simplex),
    }
    panels |= {
        FigurePanel(kind): (name, "")
        for kind, (name, is_possible) in possible.items()
        if is_possible
    }
    return panels | dict(_fit_panels(workspace))


def _fit_panels(workspace: Workspace) -> Iterator[tuple[FigurePanel, tuple[str, str]]]:
    """Each fit that can be drawn, with its title and an empty unit."""
    subjects = {f"region/{region.name}": region.name for region in workspace.regions}
    if workspace.display.position:
        subjects["cursor"] = "the voxel at the cursor"
    run = workspace.run
    if run and run.result.mixing is not None and run.result.fit.model.gives_abundances:
        subjects |= {f"source/{i}": run.result.names[i] for i in run.shown}
    for measurement in workspace.measurements:
        for key, name in subjects.items():
            panel = FigurePanel("fit", f"{measurement.request.model}/{key}")
            yield panel, (f"{measurement.label} fit of {name}", "")


def default_layout(workspace: Workspace) -> FigureLayout:
    """The visible sources and their curves, each measurement's first map, and the regions."""
    available, run = available_panels(workspace), workspace.run
    kind = "map" if workspace.display.backdrop == "none" else "overlay"
    wanted = [
        FigurePanel(kind, f"source/{i}") for i in (run.shown if run else [])[:MAX_DEFAULT_MAPS]
    ]
    wanted += [FigurePanel("map", f"measured/{next(iter(m.maps))}") for m in workspace.measurements]
    wanted.append(FigurePanel("overlay", "regions" if workspace.regions else "classes"))
    traces = "cleaned" if run and run.removed else "traces"
    wanted.append(FigurePanel(traces if workspace.data.is_signal else "curves"))
    panels = [panel for panel in wanted if panel in available] or list(available)[:1]
    return layout_like_window(workspace, tuple(panels))


def layout_like_window(workspace: Workspace, panels: tuple[FigurePanel, ...]) -> FigureLayout:
    """A layout with the plane, background channel and time range that the window shows."""
    shown = workspace.display
    return FigureLayout(
        panels, normal=shown.normal, anatomy=shown.channel, sample_range=shown.sample_range
    )


def drawable_layout(workspace: Workspace) -> FigureLayout | None:
    """The saved figure without the panels whose data is gone, or None if no panel is left."""
    if workspace.figure is None:
        return None
    available = available_panels(workspace)
    panels = tuple(panel for panel in workspace.figure.panels if panel in available)
    return replace(workspace.figure, panels=panels) if panels else None
