"""Assembles a figure by arranging its panels in rows, each under its letter and title."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.atomic import replacing
from bss_gui.workflow.figure.canvas import (
    LINE_SPACING,
    POINTS_PER_MM,
    FigureCanvas,
    Rect,
    draw_title,
    open_canvas,
    title_lines,
)
from bss_gui.workflow.figure.charts import chart_height, chart_of, draw_chart
from bss_gui.workflow.figure.fits import FitPanel
from bss_gui.workflow.figure.images import draw_images, images_height
from bss_gui.workflow.figure.layout import (
    MONTAGES,
    PICTURES,
    SIMPLEX_PLOTS,
    TRACES,
    FigureLayout,
    FigurePanel,
    letter_of,
)
from bss_gui.workflow.figure.panels import available_panels
from bss_gui.workflow.figure.polytope import draw_polytope, draw_scatter, polytope_height
from bss_gui.workflow.figure.slices import Slicer
from bss_gui.workflow.figure.traces import draw_traces, traces_height
from bss_gui.workflow.workspace import Workspace

# In multiples of the font size. Narrower panels have no room for their labels.
PANEL_GAP, MIN_MAP_WIDTH, MIN_CHART_WIDTH = 0.8, 11.5, 22
CURVES = ("curves", "regions", "fit")


def save_figure(workspace: Workspace, layout: FigureLayout, path: Path) -> None:
    """Write the figure to a file, in the layout's format."""
    with (
        replacing(path, inputs=workspace.data) as temporary,
        draw_figure(workspace, layout) as canvas,
    ):
        temporary.write_bytes(canvas.encoded(layout.format, layout.resolution))


@contextmanager
def draw_figure(workspace: Workspace, layout: FigureLayout) -> Iterator[FigureCanvas]:
    """Yield a canvas with the figure drawn on it. It must be encoded within the block."""
    titles = available_panels(workspace)
    if missing := [panel for panel in layout.panels if panel not in titles]:
        raise BssError(
            f"This data has no {missing[0].layer or missing[0].kind} for the figure. Remove that "
            "panel from the figure."
        )
    slicer, em = Slicer(workspace, layout), layout.font_size
    is_lettered = layout.letters and len(layout.panels) > 1
    letters = (letter_of(i) if is_lettered else "" for i in range(len(layout.panels)))
    with open_canvas(layout.width * POINTS_PER_MM, 1, em, layout.background) as canvas:
        canvas.on_draw = partial(report_progress, 1, "Drawing the figure")
        steps: list[Callable[[], None]] = []
        top = 0.0
        for row in _arrange_rows(layout, canvas.width - em / 2):
            row_letters = [next(letters) for _ in row]
            names = [
                title_lines(canvas, letter, titles[panel], width)
                for letter, (panel, _, width) in zip(row_letters, row, strict=True)
            ]
            contents = [_plan_panel(canvas, slicer, panel, width) for panel, _, width in row]
            heading = (max(map(len, names)) * LINE_SPACING + 0.25) * em
            height = heading + max(needed for needed, _ in contents)
            for (_, left, width), letter, lines, (_, draw) in zip(
                row, row_letters, names, contents, strict=True
            ):
                area = Rect(left + em / 4, top, width, height)
                steps.append(partial(draw_title, canvas, area, letter, lines))
                steps.append(partial(draw, area.inset(top=heading)))
            top += height + PANEL_GAP * em
        canvas.set_height(top - PANEL_GAP * em + em / 4)
        for step in tracked(steps, "Drawing the figure"):
            step()
        yield canvas


def _plan_panel(
    canvas: FigureCanvas, slicer: Slicer, panel: FigurePanel, width: float
) -> tuple[float, Callable[[Rect], None]]:
    """The height that a panel needs at this width, and the function that draws it."""
    workspace, layout, em = slicer.workspace, slicer.layout, canvas.font_size
    if panel.kind in PICTURES:
        height = images_height(canvas, slicer, panel, width)
        return height, lambda area: draw_images(canvas, area, slicer, panel)
    if panel.kind in TRACES:
        height = traces_height(workspace, panel.kind, em)
        return height, lambda area: draw_traces(canvas, area, workspace, layout, panel.kind)
    if panel.kind in SIMPLEX_PLOTS and (run := workspace.run):
        height = polytope_height(canvas, run.result, width)
        draw = draw_polytope if panel.kind == "polytope" else draw_scatter
        return height, lambda area: draw(canvas, area, run.result)
    if panel.kind == "fit":
        fit = FitPanel(workspace, panel)
        return fit.height(canvas, width), lambda area: fit.draw(canvas, area)
    chart = chart_of(workspace, panel.kind)
    return chart_height(canvas, chart, width), lambda area: draw_chart(canvas, area, chart)


def _arrange_rows(
    layout: FigureLayout, width: float
) -> Iterator[list[tuple[FigurePanel, float, float]]]:
    """Yield each row as (panel, left edge, width) in points. Line charts fill any spare width."""
    em, columns = layout.font_size, layout.columns or _best_columns(layout, width)
    pitch = (width + PANEL_GAP * em) / columns
    chart_span = math.ceil(MIN_CHART_WIDTH * em / pitch)
    spans = dict.fromkeys((*MONTAGES, *TRACES), columns) | dict.fromkeys(CURVES, chart_span)
    spans |= dict.fromkeys(SIMPLEX_PLOTS, math.ceil(chart_span / 2))
    rows: list[list[tuple[FigurePanel, int]]] = [[]]
    for panel in layout.panels:
        span = min(spans.get(panel.kind, 1), columns)
        if sum(taken for _, taken in rows[-1]) + span > columns:
            rows.append([])
        rows[-1].append((panel, span))
    for row in rows:
        spare, left, placed = columns - sum(span for _, span in row), 0.0, []
        for panel, span in row:
            if panel.kind in CURVES:
                span, spare = span + spare, 0
            placed.append((panel, left, span * pitch - PANEL_GAP * em))
            left += span * pitch
        yield placed


def _best_columns(layout: FigureLayout, width: float) -> int:
    """The column count that gives the fewest, evenly filled rows of maps with legible labels."""
    count = sum(panel.kind in PICTURES and panel.kind not in MONTAGES for panel in layout.panels)
    max_columns = max(int(width / (MIN_MAP_WIDTH * layout.font_size)), 1)
    if count == len(layout.panels) or count > 2:
        return math.ceil(count / math.ceil(count / max_columns))
    return min(max_columns, 4 if count == 2 else 3 if count else 2)
