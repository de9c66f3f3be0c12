"""A figure: its panels set in rows across the page, each under its letter and title."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.progress import Progress, silent, tracked
from bss_gui.io.atomic import replacing
from bss_gui.io.formats.outputs import refuse_inputs
from bss_gui.workflow.figure import images
from bss_gui.workflow.figure.charts import NamedCurve, draw_curves, draw_traces
from bss_gui.workflow.figure.layout import PICTURES, FigureLayout, FigurePanel, letter_of
from bss_gui.workflow.figure.panels import offered_panels
from bss_gui.workflow.figure.paper import POINTS_PER_MM, Area, Paper, paper
from bss_gui.workflow.figure.polytope import draw_polytope
from bss_gui.workflow.figure.slices import Slicer
from bss_gui.workflow.measure.source_curves import source_curves
from bss_gui.workflow.regions.curves import mean_curves
from bss_gui.workflow.workspace import Workspace

# In font sizes.
GAP, TITLE_ROOM, LANE = 0.8, 1.5, 2.6
NARROWEST_MAP, NARROWEST_CHART, CHART_HEIGHT = 11.5, 22, 16


@dataclass(frozen=True)
class _Cell:
    panel: FigurePanel
    area: Area


def save_figure(
    workspace: Workspace, layout: FigureLayout, path: Path, progress: Progress = silent
) -> None:
    refuse_inputs([path], workspace.data)
    with drawn(workspace, layout, progress) as sheet:
        content = sheet.encoded(layout.format, layout.resolution)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


@contextmanager
def drawn(
    workspace: Workspace, layout: FigureLayout, progress: Progress = silent
) -> Iterator[Paper]:
    """The figure, to be encoded within the block."""
    titles = offered_panels(workspace)
    if missing := [panel for panel in layout.panels if panel not in titles]:
        raise BssError(f"This data has no {missing[0].layer or missing[0].kind} for the figure.")
    slicer, em = Slicer(workspace, layout), layout.font_size
    cells = list(_cells(slicer))
    height = max(cell.area.top + cell.area.height for cell in cells) + em / 4
    first_picture = next((cell for cell in cells if cell.panel.kind in PICTURES), None)
    with paper(layout.width * POINTS_PER_MM, height, em, layout.ground) as sheet:
        for i, cell in enumerate(tracked(cells, progress, "Drawing the figure")):
            is_lettered = layout.letters and len(cells) > 1
            _heading(sheet, cell.area, letter_of(i) * is_lettered, titles[cell.panel])
            area = cell.area.inset(top=TITLE_ROOM * em)
            if cell.panel.kind in PICTURES:
                images.draw_images(sheet, area, slicer, cell.panel, cell is first_picture)
            else:
                _draw_chart(sheet, area, workspace, cell.panel.kind)
        yield sheet


def _heading(sheet: Paper, area: Area, letter: str, title: tuple[str, str]) -> None:
    """A long name is cut short, but never its unit."""
    em, (name, unit) = sheet.font_size, title
    indent = sheet.length_of(letter) + 0.7 * em if letter else 0
    unit = f" ({unit})" if unit else ""
    name = sheet.elided(name, area.width - indent - sheet.length_of(unit))
    sheet.write(area.left, area.top + em, letter, fontweight="bold")
    sheet.write(area.left + indent, area.top + em, name + unit)


def _cells(slicer: Slicer) -> Iterator[_Cell]:
    layout, em = slicer.layout, slicer.layout.font_size
    width, gap = layout.width * POINTS_PER_MM - em / 2, GAP * em
    columns = layout.columns or _best_columns(layout, width)
    pitch, top = (width + gap) / columns, 0.0
    for row in _rows(layout.panels, columns, math.ceil(NARROWEST_CHART * em / pitch)):
        cells, left = [], em / 4
        for panel, span in row:
            room = span * pitch - gap
            height = TITLE_ROOM * em + _height(slicer, panel, room)
            cells.append(_Cell(panel, Area(left, top, room, height)))
            left += span * pitch
        height = max(cell.area.height for cell in cells)
        yield from (replace(cell, area=replace(cell.area, height=height)) for cell in cells)
        top += height + gap


def _best_columns(layout: FigureLayout, width: float) -> int:
    """The fewest rows of maps that are wide enough for their labels, filled evenly."""
    count = sum(panel.kind in PICTURES and panel.kind != "montage" for panel in layout.panels)
    most = max(int(width / (NARROWEST_MAP * layout.font_size)), 1)
    if count == len(layout.panels) or count > 2:
        return math.ceil(count / math.ceil(count / most))
    return min(most, 4 if count == 2 else 3 if count else 2)


def _rows(
    panels: tuple[FigurePanel, ...], columns: int, chart_span: int
) -> Iterator[list[tuple[FigurePanel, int]]]:
    """Panels with the columns that each spans. Curves widen to fill their row."""
    spans = {"montage": columns, "traces": columns, "curves": chart_span, "regions": chart_span}
    rows: list[list[tuple[FigurePanel, int]]] = [[]]
    for panel in panels:
        span = min(
            spans.get(panel.kind, 1 if panel.kind in PICTURES else -(-chart_span // 2)), columns
        )
        if sum(taken for _, taken in rows[-1]) + span > columns:
            rows.append([])
        rows[-1].append((panel, span))
    for row in rows:
        spare = columns - sum(span for _, span in row)
        wide = next((i for i, (p, _) in enumerate(row) if p.kind in ("curves", "regions")), None)
        yield [(panel, span + spare * (i == wide)) for i, (panel, span) in enumerate(row)]


def _height(slicer: Slicer, panel: FigurePanel, width: float) -> float:
    em, run = slicer.layout.font_size, slicer.workspace.run
    if panel.kind in PICTURES:
        return images.height_of(slicer, panel, width, em)
    if panel.kind == "traces" and run:
        return (LANE * len(run.shown) + 3) * em
    return max(CHART_HEIGHT * em, width / 3)


def _draw_chart(sheet: Paper, area: Area, workspace: Workspace, kind: str) -> None:
    if kind == "regions":
        _draw_region_curves(sheet, area, workspace)
        return
    assert workspace.run is not None
    result, shown = workspace.run.result, workspace.run.shown
    if kind == "polytope":
        draw_polytope(sheet, area, result)
    elif kind == "traces":
        traces = [NamedCurve(result.names[i], result.colours[i], result.sources[i]) for i in shown]
        draw_traces(sheet, area, traces, result.data.sample_axis)
    elif found := source_curves(result):
        low, high = found.low, found.high
        curves = [
            NamedCurve(
                result.names[i],
                result.colours[i],
                found.values[:, i],
                None if low is None or high is None else (low[:, i], high[:, i]),
            )
            for i in shown
        ]
        names = () if result.prepared.axis else result.prepared.channel_names
        draw_curves(sheet, area, np.asarray(found.x), curves, found.x_label, found.y_label, names)


def _draw_region_curves(sheet: Paper, area: Area, workspace: Workspace) -> None:
    found = mean_curves(workspace)
    pairs = zip(found.regions, found.values.T, strict=True)
    curves = [
        NamedCurve(region.name, region.colour, curve)
        for region, curve in pairs
        if region.kind != "class"
    ]
    if axis := found.data.axis:
        draw_curves(sheet, area, np.array(axis.values), curves, axis.label, "Mean signal")
    else:
        x, names = np.arange(found.data.n_channels) + 1, found.data.channel_names
        draw_curves(sheet, area, x, curves, "Channel", "Mean signal", names)
