"""Curves over the channels, and stacked traces."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.ticker import MaxNLocator

from bss_gui.core.sample_axis import SampleAxis
from bss_gui.workflow.figure.paper import Area, Paper, power_of_ten

DASHES = ("solid", "dashed", "dotted", "dashdot")  # They tell apart curves of one colour.
MOST_MARKED = 16  # With more channels, a marker on each would hide the line.
TRACE_COLUMNS = 1500


@dataclass(frozen=True, eq=False)
class NamedCurve:
    name: str
    colour: str
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None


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
    em = paper.font_size
    area = area.inset(
        top=draw_key(paper, area.inset(left=em), [(c.name, c.colour) for c in curves])
    )
    axes = paper.axes(area.inset(top=0.4 * em, left=4.6 * em, right=em, bottom=2.9 * em))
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
            marker="o" if len(x) <= MOST_MARKED else "",
            markersize=2.4,
        )
    axes.update_datalim([(x[0], 0)])
    axes.margins(0.03, 0.04)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    factor, power = power_of_ten(float(np.abs(axes.dataLim.intervaly).max()))
    axes.yaxis.set_major_formatter(lambda y, _: f"{y / factor:z.6g}".replace("-", "−"))
    room = (area.width - 5.6 * em) / len(x)
    if x_names and max(map(paper.length_of, x_names)) < room:
        axes.set_xticks(x, x_names)
        axes.set_xlim(x.min() - 0.4, x.max() + 0.4)
    else:
        ticks = max(int(area.width / (5 * em)), 2)
        axes.xaxis.set_major_locator(
            MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=x.dtype.kind == "i")
        )
    axes.set(xlabel=x_label, ylabel=f"{y_label} {power}".strip())


def draw_key(paper: Paper, area: Area, entries: Sequence[tuple[str, str]]) -> float:
    """Set names and colours in lines across the top, and return the height that this takes."""
    em, x, y = paper.font_size, 0.0, 0.0
    for done, (name, colour) in enumerate(entries):
        name = paper.elided(name, area.width - 2 * em)
        length = paper.length_of(name) + 2.2 * em
        if x and x + length > area.width + em:
            x, y = 0, y + 1.25 * em
        if y > max(area.height / 3, 1.3 * em):
            paper.write(area.left, area.top + y + em, f"and {len(entries) - done} more")
            break
        paper.write(area.left + x, area.top + y + em, "●", color=colour)
        paper.write(area.left + x + 1.2 * em, area.top + y + em, name)
        x += length
    return y + 1.4 * em


def draw_traces(
    paper: Paper, area: Area, traces: Sequence[NamedCurve], axis: SampleAxis, first: int = 0
) -> None:
    """Each on its own scale. `first` is the number on the axis of the first sample given."""
    em = paper.font_size
    names = [paper.elided(trace.name, area.width / 4) for trace in traces]
    margin = max(map(paper.length_of, names), default=0) + em
    axes = paper.axes(area.inset(left=margin, right=1.5 * em, bottom=2.9 * em))
    for lane, trace in enumerate(traces):
        samples, y = envelope_of(trace.y)
        y = 0.9 * (y - (y.max() + y.min()) / 2) / (np.ptp(y) or 1) - lane
        axes.plot(axis.at(first + samples), y, color=trace.colour, linewidth=0.45)
        axes.set_xlim(*axis.at([first, first + len(trace.y) - 1]))
    axes.set_yticks(-np.arange(len(names)), names)
    axes.set(xlabel=axis.label, ylim=(0.4 - max(len(names), 1), 0.5))
    axes.spines["left"].set_visible(False)
    axes.tick_params(left=False)


def envelope_of(row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample numbers and values of a line that keeps each stretch's lowest and highest value."""
    starts = np.unique(np.linspace(0, len(row) - 1, TRACE_COLUMNS).astype(int))
    y = np.column_stack([np.fmin.reduceat(row, starts), np.fmax.reduceat(row, starts)])
    # Stretches are drawn up and down in turn, or joining them would fill the gaps between peaks.
    y[1::2] = y[1::2, ::-1]
    return np.repeat(starts, 2), np.nan_to_num(y.ravel().astype(float), posinf=0, neginf=0)
