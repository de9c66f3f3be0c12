"""Curves over the channels: in one plot, or each in its own if they are many."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bss_gui.core.number_text import power_of_ten
from bss_gui.workflow.figure.lettering import draw_key, key_height
from bss_gui.workflow.figure.paper import Area, Paper
from bss_gui.workflow.measure.source_curves import source_curves
from bss_gui.workflow.regions.curves import mean_curves
from bss_gui.workflow.workspace import Workspace

DASHES = ("solid", "dashed", "dotted", "dashdot")  # They tell apart curves of one colour.
MOST_MARKED = 16  # With more channels, a marker on each would hide the line.
MOST_TOGETHER = 8  # More curves in one plot are a tangle.
CHART_HEIGHT, SMALL_WIDTH, SMALL_HEIGHT = 15, 9, 5  # In font sizes.


@dataclass(frozen=True, eq=False)
class NamedCurve:
    name: str
    colour: str
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    x: np.ndarray
    curves: Sequence[NamedCurve]
    x_label: str
    y_label: str
    x_names: Sequence[str] = ()

    @property
    def key(self) -> list[tuple[str, str]]:
        return [(curve.name, curve.colour) for curve in self.curves]


def chart_of(workspace: Workspace, kind: str) -> Chart:
    """The mean curves of the "regions", or the "curves" of the sources."""
    if kind == "regions":
        means = mean_curves(workspace)
        pairs, data = zip(means.regions, means.values.T, strict=True), means.data
        curves = [NamedCurve(r.name, r.colour, curve) for r, curve in pairs if r.kind != "class"]
        if data.axis:
            return Chart(np.array(data.axis.values), curves, data.axis.label, "Mean signal")
        x = np.arange(data.n_channels) + 1
        return Chart(x, curves, "Channel", "Mean signal", data.channel_names)
    assert workspace.run is not None
    result, found = workspace.run.result, source_curves(workspace.run.result)
    assert found is not None
    low, high = found.low, found.high
    curves = [
        NamedCurve(
            result.names[i],
            result.colours[i],
            found.values[:, i],
            None if low is None or high is None else (low[:, i], high[:, i]),
        )
        for i in workspace.run.shown
    ]
    names = () if result.prepared.axis else result.prepared.channel_names
    return Chart(np.asarray(found.x), curves, found.x_label, found.y_label, names)


def chart_height(paper: Paper, chart: Chart, width: float) -> float:
    em = paper.font_size
    if len(chart.curves) > MOST_TOGETHER:
        rows = math.ceil(len(chart.curves) / _small_columns(width, em))
        return (rows * SMALL_HEIGHT + 2.9) * em
    return max(CHART_HEIGHT * em, width / 3.6) + key_height(paper, chart.key, width - em)


def draw_chart(paper: Paper, area: Area, chart: Chart) -> None:
    if len(chart.curves) > MOST_TOGETHER:
        _draw_apart(paper, area, chart)
    else:
        draw_curves(paper, area, chart.x, chart.curves, chart.x_label, chart.y_label, chart.x_names)


def draw_curves(
    paper: Paper,
    area: Area,
    x: np.ndarray,
    curves: Sequence[NamedCurve],
    x_label: str,
    y_label: str,
    x_names: Sequence[str] = (),
) -> None:
    """With a key above. `x_names` label each x in place of its number, if there is room."""
    em, key = paper.font_size, [(curve.name, curve.colour) for curve in curves]
    draw_key(paper, area.inset(left=em), key)
    top = key_height(paper, key, area.width - em) + 0.4 * em
    area = area.inset(top=top, left=4.6 * em, right=em, bottom=2.9 * em)
    axes = paper.axes(area)
    _plot(axes, x, curves, marked=len(x) <= MOST_MARKED)
    power = _number_axes([axes], x, 4, area.width / em)
    if x_names and max(map(paper.length_of, x_names)) < area.width / len(x):
        x_label = ""
        axes.set_xticks(x, x_names)
        axes.set_xlim(x.min() - 0.4, x.max() + 0.4)
    axes.set(xlabel=x_label, ylabel=f"{y_label} {power}".strip())


def _small_columns(width: float, font_size: float) -> int:
    return max(int((width / font_size - 1.5) / SMALL_WIDTH), 1)


def _draw_apart(paper: Paper, area: Area, chart: Chart) -> None:
    em, count, plots = paper.font_size, len(chart.curves), []
    columns = _small_columns(area.width, em)
    width, height = (area.width - 1.5 * em) / columns, SMALL_HEIGHT * em
    for i, curve in enumerate(chart.curves):
        row, column = divmod(i, columns)
        cell = Area(area.left + 1.5 * em + column * width, area.top + row * height, width, height)
        cell = cell.inset(left=2.8 * em, top=1.7 * em, right=0.4 * em)
        paper.write(cell.left, cell.top - 0.3 * em, paper.elided(curve.name, cell.width))
        plots.append(paper.axes(cell))
        _plot(plots[-1], chart.x, [curve], marked=False)
        plots[-1].tick_params(labelbottom=i >= columns * ((count - 1) // columns), bottom=True)
    power = _number_axes(plots, chart.x, 2, width / em)
    foot, y_label = area.top + math.ceil(count / columns) * height, f"{chart.y_label} {power}"
    paper.write(area.left + area.width / 2, foot + 2.5 * em, chart.x_label, ha="center")
    paper.write(area.left, (area.top + foot) / 2, y_label.strip(), rotation=90, va="center")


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
            linestyle=DASHES[colours[:i].count(curve.colour) % len(DASHES)],
            marker="o" * marked,
            markersize=2.4,
        )
    axes.update_datalim([(x[0], 0)])
    axes.margins(0.03, 0.04)


def _number_axes(plots: Sequence[Axes], x: np.ndarray, y_ticks: int, characters: float) -> str:
    """Return the power of ten that the values are given in."""
    factor, power = power_of_ten(max(np.abs(axes.dataLim.intervaly).max() for axes in plots))
    x_ticks, steps = max(int(characters / 4.5), 2), [1, 2, 5, 10]
    for axes in plots:
        axes.yaxis.set_major_locator(MaxNLocator(y_ticks, steps=steps))
        axes.yaxis.set_major_formatter(lambda y, _: f"{y / factor:z.6g}".replace("-", "−"))
        axes.xaxis.set_major_locator(MaxNLocator(x_ticks, steps=steps, integer=x.dtype.kind == "i"))
    return power
