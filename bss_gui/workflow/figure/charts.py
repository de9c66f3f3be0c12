"""The figure's plots of curves across the channels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bss_gui.core.formatting import power_of_ten
from bss_gui.workflow.figure.canvas import FigureCanvas, Rect, draw_legend, legend_height
from bss_gui.workflow.measure.source_curves import source_curves
from bss_gui.workflow.regions.table import mean_curves
from bss_gui.workflow.workspace import Workspace

# These distinguish curves that have the same colour.
LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
MAX_MARKERS = 16  # With more channels, a marker on each would hide the line.
MAX_CURVES_PER_PLOT = 8  # More curves than this are hard to follow in one plot.
CHART_HEIGHT, SMALL_WIDTH, SMALL_HEIGHT = 15, 9, 5  # In multiples of the font size.


@dataclass(frozen=True, eq=False)
class NamedCurve:
    """A value for each channel, with the lower and upper edge of an optional uncertainty band."""

    name: str
    colour: str
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    """Curves that share the channels' positions `x`. `x_names` may label those positions."""

    x: np.ndarray
    curves: Sequence[NamedCurve]
    x_label: str
    y_label: str
    x_names: Sequence[str] = ()

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [(curve.name, curve.colour) for curve in self.curves]


def chart_of(workspace: Workspace, kind: str) -> Chart:
    """The regions' mean curves if `kind` is "regions", and otherwise the sources' signatures."""
    if kind == "regions":
        means = mean_curves(workspace)
        pairs, data = zip(means.regions, means.values.T, strict=True), means.data
        curves = [NamedCurve(r.name, r.colour, curve) for r, curve in pairs if r.kind != "class"]
        if data.axis:
            return Chart(np.array(data.axis.values), curves, data.axis.label, "Mean signal")
        x = np.arange(data.n_channels) + 1
        return Chart(x, curves, "Channel", "Mean signal", data.channel_names)
    assert workspace.run is not None
    result = workspace.run.result
    signatures = source_curves(result)
    assert signatures is not None
    low, high = signatures.low, signatures.high
    curves = [
        NamedCurve(
            result.names[i],
            result.colours[i],
            signatures.values[:, i],
            None if low is None or high is None else (low[:, i], high[:, i]),
        )
        for i in workspace.run.shown
    ]
    names = () if result.prepared.axis else result.prepared.channel_names
    return Chart(np.asarray(signatures.x), curves, signatures.x_label, signatures.y_label, names)


def chart_height(canvas: FigureCanvas, chart: Chart, width: float) -> float:
    em = canvas.font_size
    if len(chart.curves) > MAX_CURVES_PER_PLOT:
        rows = math.ceil(len(chart.curves) / _small_columns(width, em))
        return (rows * SMALL_HEIGHT + 2.9) * em
    return max(CHART_HEIGHT * em, width / 3.6) + legend_height(canvas, chart.legend, width - em)


def draw_chart(canvas: FigureCanvas, area: Rect, chart: Chart) -> None:
    if len(chart.curves) > MAX_CURVES_PER_PLOT:
        _draw_small_multiples(canvas, area, chart)
    else:
        draw_curves(
            canvas, area, chart.x, chart.curves, chart.x_label, chart.y_label, chart.x_names
        )


def draw_curves(
    canvas: FigureCanvas,
    area: Rect,
    x: np.ndarray,
    curves: Sequence[NamedCurve],
    x_label: str,
    y_label: str,
    x_names: Sequence[str] = (),
) -> None:
    """Draw the curves in one plot under a legend. `x_names` label the ticks if they fit."""
    em, legend = canvas.font_size, [(curve.name, curve.colour) for curve in curves]
    draw_legend(canvas, area.inset(left=em), legend)
    top = legend_height(canvas, legend, area.width - em) + 0.4 * em
    area = area.inset(top=top, left=4.6 * em, right=em, bottom=2.9 * em)
    axes = canvas.axes(area)
    _plot(axes, x, curves, marked=len(x) <= MAX_MARKERS)
    power = _set_ticks([axes], x, 4, area.width / em)
    if x_names and max(map(canvas.text_width, x_names)) < area.width / len(x):
        x_label = ""
        axes.set_xticks(x, x_names)
        axes.set_xlim(x.min() - 0.4, x.max() + 0.4)
    axes.set(xlabel=x_label, ylabel=f"{y_label} {power}".strip())


def _small_columns(width: float, font_size: float) -> int:
    return max(int((width / font_size - 1.5) / SMALL_WIDTH), 1)


def _draw_small_multiples(canvas: FigureCanvas, area: Rect, chart: Chart) -> None:
    """Draw each curve in a small plot of its own."""
    em, count, plots = canvas.font_size, len(chart.curves), []
    columns = _small_columns(area.width, em)
    width, height = (area.width - 1.5 * em) / columns, SMALL_HEIGHT * em
    for i, curve in enumerate(chart.curves):
        row, column = divmod(i, columns)
        cell = Rect(area.left + 1.5 * em + column * width, area.top + row * height, width, height)
        cell = cell.inset(left=2.8 * em, top=1.7 * em, right=0.4 * em)
        canvas.write(cell.left, cell.top - 0.3 * em, canvas.elide(curve.name, cell.width))
        plots.append(canvas.axes(cell))
        _plot(plots[-1], chart.x, [curve], marked=False)
        plots[-1].tick_params(labelbottom=i >= columns * ((count - 1) // columns), bottom=True)
    power = _set_ticks(plots, chart.x, 2, width / em)
    bottom_edge = area.top + math.ceil(count / columns) * height
    y_label = f"{chart.y_label} {power}".strip()
    canvas.write(area.left + area.width / 2, bottom_edge + 2.5 * em, chart.x_label, ha="center")
    canvas.write(area.left, (area.top + bottom_edge) / 2, y_label, rotation=90, va="center")


def _plot(axes: Axes, x: np.ndarray, curves: Sequence[NamedCurve], *, marked: bool) -> None:
    order, colours = np.argsort(x, kind="stable"), [curve.colour for curve in curves]
    for i, curve in enumerate(curves):
        if curve.band is not None:
            low, high = (edge[order] for edge in curve.band)
            axes.fill_between(x[order], low, high, color=curve.colour, alpha=0.22, linewidth=0)
        axes.plot(
            x[order],
            curve.y[order],
            color=curve.colour,
            linestyle=LINE_STYLES[colours[:i].count(curve.colour) % len(LINE_STYLES)],
            marker="o" if marked else "",
            markersize=2.4,
        )
    axes.update_datalim([(x[0], 0)])
    axes.margins(0.03, 0.04)


def _set_ticks(plots: Sequence[Axes], x: np.ndarray, y_ticks: int, width_em: float) -> str:
    """Choose the ticks, and return the text of the power of ten that scales the y labels."""
    factor, power = power_of_ten(max(np.abs(axes.dataLim.intervaly).max() for axes in plots))
    x_ticks, steps = max(int(width_em / 4.5), 2), [1, 2, 5, 10]
    for axes in plots:
        axes.yaxis.set_major_locator(MaxNLocator(y_ticks, steps=steps))
        axes.yaxis.set_major_formatter(lambda y, _: f"{y / factor:z.6g}".replace("-", "−"))
        axes.xaxis.set_major_locator(MaxNLocator(x_ticks, steps=steps, integer=x.dtype.kind == "i"))
    return power
