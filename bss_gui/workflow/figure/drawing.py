"""A figure: its panels set in rows across the page, each under its letter and title."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked
from bss_gui.io.atomic import replacing
from bss_gui.workflow.figure.charts import chart_height, chart_of, draw_chart
from bss_gui.workflow.figure.images import draw_images, images_height
from bss_gui.workflow.figure.layout import PICTURES, TRACES, FigureLayout, FigurePanel, letter_of
from bss_gui.workflow.figure.lettering import LINE, draw_title, title_lines
from bss_gui.workflow.figure.panels import offered_panels
from bss_gui.workflow.figure.paper import POINTS_PER_MM, Area, Paper, paper
from bss_gui.workflow.figure.placing import GAP, rows_of
from bss_gui.workflow.figure.polytope import draw_polytope, polytope_height
from bss_gui.workflow.figure.slices import Slicer
from bss_gui.workflow.figure.traces import draw_traces, traces_height
from bss_gui.workflow.workspace import Workspace


def save_figure(workspace: Workspace, layout: FigureLayout, path: Path) -> None:
    """Write the figure to a file, in the layout's format."""
    with replacing(path, inputs=workspace.data) as temporary, drawn(workspace, layout) as sheet:
        temporary.write_bytes(sheet.encoded(layout.format, layout.resolution))


@contextmanager
def drawn(workspace: Workspace, layout: FigureLayout) -> Iterator[Paper]:
    """The figure, to be encoded within the block."""
    titles = offered_panels(workspace)
    if missing := [panel for panel in layout.panels if panel not in titles]:
        raise BssError(f"This data has no {missing[0].layer or missing[0].kind} for the figure.")
    slicer, em = Slicer(workspace, layout), layout.font_size
    is_lettered = layout.letters and len(layout.panels) > 1
    letters = (letter_of(i) * is_lettered for i in range(len(layout.panels)))
    with paper(layout.width * POINTS_PER_MM, 1, em, layout.ground) as sheet:
        sheet.on_draw = partial(report_progress, 1, "Drawing the figure")
        steps: list[Callable[[], None]] = []
        top = 0.0
        for row in rows_of(layout, sheet.width - em / 2):
            marks = [next(letters) for _ in row]
            names = [
                title_lines(sheet, letter, titles[panel], width)
                for letter, (panel, _, width) in zip(marks, row, strict=True)
            ]
            contents = [_content(sheet, slicer, panel, width) for panel, _, width in row]
            heading = (max(map(len, names)) * LINE + 0.25) * em
            height = heading + max(needed for needed, _ in contents)
            for (_, left, width), letter, lines, (_, draw) in zip(
                row, marks, names, contents, strict=True
            ):
                area = Area(left + em / 4, top, width, height)
                steps.append(partial(draw_title, sheet, area, letter, lines))
                steps.append(partial(draw, area.inset(top=heading)))
            top += height + GAP * em
        sheet.cut_to(top - GAP * em + em / 4)
        for step in tracked(steps, "Drawing the figure"):
            step()
        yield sheet


def _content(
    sheet: Paper, slicer: Slicer, panel: FigurePanel, width: float
) -> tuple[float, Callable[[Area], None]]:
    """The height that a panel needs at this width, and what draws it."""
    workspace, layout, em = slicer.workspace, slicer.layout, sheet.font_size
    if panel.kind in PICTURES:
        height = images_height(sheet, slicer, panel, width)
        return height, lambda area: draw_images(sheet, area, slicer, panel)
    if panel.kind in TRACES:
        height = traces_height(workspace, panel.kind, em)
        return height, lambda area: draw_traces(sheet, area, workspace, layout, panel.kind)
    if panel.kind == "polytope" and (run := workspace.run):
        height = polytope_height(sheet, run.result, width)
        return height, lambda area: draw_polytope(sheet, area, run.result)
    chart = chart_of(workspace, panel.kind)
    return chart_height(sheet, chart, width), lambda area: draw_chart(sheet, area, chart)
