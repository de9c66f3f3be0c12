"""The figures and tables of a report. The figures are drawn by the same code as the user's own."""

from collections.abc import Iterator, Sequence

from bss_gui.core.progress import tracked
from bss_gui.core.result import Result
from bss_gui.workflow.figure.drawing import draw_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.figure.panels import available_panels, drawable_layout, layout_like_window
from bss_gui.workflow.layers import AREA_KINDS
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curves import Cell
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import Numbers, region_numbers, source_numbers
from bss_gui.workflow.regions.table import measure_regions
from bss_gui.workflow.regions.wording import report_tables
from bss_gui.workflow.report.markup import elements, note, section, table_of
from bss_gui.workflow.source_tables import tissue_table
from bss_gui.workflow.workspace import Run, Workspace

PAGE_WIDTH = 180  # Millimetres.
CLOSE_UP_SAMPLES = 1600
BANDS = "Bands show how much a curve varies between fits to different parts of the data."
MEMBERSHIPS = (
    "The maps are class memberships, not abundances: each gives the probability that a voxel "
    "belongs to one tissue, and they sum to 1. The sizes count each voxel for its most probable "
    "tissue. A contrast pattern is relative to the mean of all tissues, and is not a diagnosis."
)


def report_sections(workspace: Workspace) -> Iterator[str]:
    """Yield the HTML of each section that the workspace has results for."""
    if workspace.run:
        yield _verdict_section(workspace.run.result)
    if layout := drawable_layout(workspace):
        with draw_figure(workspace, layout) as canvas:
            # Scaling by this keeps its text the same size as that of the other figures.
            fraction = min(layout.width / PAGE_WIDTH, 1)
            yield section(
                "Figure", f'<div style="width: {fraction:.0%}">{canvas.inline_svg()}</div>'
            )
    if workspace.run:
        yield from _source_sections(workspace, workspace.run)
    for measurement in tracked(workspace.measurements):
        yield _measurement_section(workspace, measurement)
    if not workspace.data.is_signal:
        table = measure_regions(workspace)
        if table.rows:
            panels = [*(FigurePanel("overlay", key) for key in AREA_KINDS), FigurePanel("regions")]
            pictures = _figure(workspace, panels)
            yield section("Regions", pictures, *map(table_of, report_tables(table)))


def _verdict_section(result: Result) -> str:
    """The verdict, and a row for each group of sources that is unreliable for the same reasons."""
    verdict = result.verdict
    if verdict.state == "reliable":
        limits = "The checks test the method's assumptions, and cannot prove the sources right."
        return section(
            "Verdict", elements("p", ["Reliable: no check warns about a source."]), note(limits)
        )
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, reasons in zip(verdict.names, verdict.reasons, strict=True):
        groups.setdefault(reasons, []).append(name)
    rows: list[list[Cell]] = [
        [", ".join(names), "unreliable" if reasons else "reliable", ", ".join(reasons) or "–"]
        for reasons, names in sorted(groups.items())
    ]
    return section(
        "Verdict",
        elements("p", [f"{verdict.headline}."]),
        table_of((["Sources", "Verdict", "Checks that warn"], rows)),
        note("The Checks section explains each warning and says what to try."),
    )


def _figure(
    workspace: Workspace,
    wanted: Sequence[FigurePanel],
    sample_range: tuple[float, float] | None = None,
) -> str:
    """The available panels as inline SVG. `sample_range` is a recording's first and last sample."""
    available = available_panels(workspace)
    if not (panels := tuple(panel for panel in wanted if panel in available)):
        return ""
    base_layout = workspace.figure or layout_like_window(workspace, panels)
    layout = FigureLayout(
        panels,
        PAGE_WIDTH,
        columns=2 if len(panels) == 1 else None,  # A single image at full width would fill a page.
        letters=False,
        normal=base_layout.normal,
        slice=base_layout.slice,
        anatomy=base_layout.anatomy,
        sample_range=sample_range,
    )
    with draw_figure(workspace, layout) as canvas:
        return canvas.inline_svg()


def _source_sections(workspace: Workspace, run: Run) -> Iterator[str]:
    result = run.result
    panels = [FigurePanel("map", f"source/{i}") for i in run.shown]
    if len(panels) > 1:
        panels.append(FigurePanel("composite"))
    traces = [FigurePanel("traces")] if run.shown else []
    close_up = _close_up(workspace, run) if result.data.is_signal else ""
    if tissues := tissue_table(workspace, run.shown):
        yield section("Tissues", _figure(workspace, panels), note(MEMBERSHIPS), table_of(tissues))
        yield section("Mean intensities", _figure(workspace, [FigurePanel("curves")]))
        return
    yield section("Sources", _figure(workspace, panels + traces), close_up)
    if result.mixing is None:
        yield section("Curves", note("The model is not linear, so the sources have no curves."))
        return
    rows = source_numbers(result) if not workspace.measurements else []
    yield section(
        "Curves",
        _figure(workspace, [FigurePanel("curves"), FigurePanel("polytope")]),
        note(BANDS) if result.repeatability else "",
        _numbers([rows[i] for i in run.shown]) if rows else "",
    )


def _numbers(rows: Sequence[Numbers]) -> str:
    """A table of numbers with its remarks below it, because they are too long for a column."""
    if not rows:
        return ""
    header, body = tables.readable_table(rows)
    names: dict[Cell, list[str]] = {}
    for row, line in zip(rows, body, strict=True):
        names.setdefault(line[-1], []).append(row.name)
    remarks = (f"Values of {', '.join(group)}: {text}." for text, group in names.items() if text)
    return table_of((header[:-1], [line[:-1] for line in body])) + "".join(map(note, remarks))


def _close_up(workspace: Workspace, run: Run) -> str:
    """The sources and channels over a time range that is short enough to show their waveforms."""
    count = workspace.data.n_samples
    start, shown = max((count - CLOSE_UP_SAMPLES) // 2, 0), workspace.display.sample_range
    is_close = shown and shown[1] - shown[0] < count / 2
    sample_range = shown if is_close else (start, start + CLOSE_UP_SAMPLES)
    panels = [FigurePanel("traces")] if run.shown and count > CLOSE_UP_SAMPLES else []
    panels.append(FigurePanel("cleaned" if run.removed else "channels"))
    return "<h3>Close-up</h3>" + _figure(workspace, panels, sample_range)


def _measurement_section(workspace: Workspace, measurement: Measurement) -> str:
    run = workspace.run
    rows = source_numbers(run.result, measurement) if run else []
    rows = [rows[i] for i in run.shown] if run and rows else []
    rows += region_numbers(measurement, workspace.regions)
    maps = [FigurePanel("map", f"measured/{name}") for name in measurement.quantities]
    return section(
        measurement.label,
        _figure(workspace, maps),
        _numbers(rows),
        table_of(tables.maps_table(measurement)),
        table_of(tables.constants_table(measurement)),
    )
