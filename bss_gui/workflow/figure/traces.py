"""Stacked traces of a recording: its sources, or its channels before and after cleaning."""

import math
from dataclasses import dataclass

import numpy as np

from bss_gui.core.number_text import brief
from bss_gui.workflow.cleaning import without_sources
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.figure.lettering import draw_key
from bss_gui.workflow.figure.paper import POINTS_PER_MM, Area, Paper
from bss_gui.workflow.workspace import Workspace

TRACE_COLUMNS = 1000
LANES = 1.2, 2.6  # The least and the usual height of a trace, in font sizes.
TALLEST = 170 * POINTS_PER_MM  # Lanes narrow to leave room on the page.
BEFORE = "#d55e00"


@dataclass(frozen=True, eq=False)
class _Lane:
    name: str
    colour: str
    values: np.ndarray
    before: np.ndarray | None = None


def traces_height(workspace: Workspace, kind: str, font_size: float) -> float:
    count = len(_rows(workspace, kind))
    least, usual = (count * lane * font_size for lane in LANES)
    return min(max(TALLEST, least), usual) + (4.6 if kind == "cleaned" else 3.2) * font_size


def draw_traces(
    paper: Paper, area: Area, workspace: Workspace, layout: FigureLayout, kind: str
) -> None:
    """Channels of one unit share a scale, which a bar gives. Others each have their own."""
    data, em, end = workspace.data, paper.font_size, workspace.data.n_samples - 1
    first, last = np.clip(layout.stretch or (0, end), 0, end).astype(int).tolist()
    first, last = (first, last) if last > first else (0, end)  # This recording is shorter.
    lanes = _lanes(workspace, kind, slice(first, last + 1), paper.ink)
    if kind == "cleaned":
        draw_key(paper, area.inset(left=em), [("Before", BEFORE), ("After", paper.ink)])
        area = area.inset(top=1.4 * em)
    units = {data.channel_units[i] for i in _rows(workspace, kind) if data.channel_units}
    unit = units.pop() if len(units) == 1 and kind != "traces" else ""
    names = [paper.elided(lane.name, area.width / 4) for lane in lanes]
    margin = max(map(paper.length_of, names), default=0) + em
    axes = paper.axes(area.inset(left=margin, right=1.5 * em, bottom=2.9 * em))
    outlines = [
        [envelope_of(row) for row in (lane.before, lane.values) if row is not None]
        for lane in lanes
    ]
    heights = np.array([np.ptp(lines[0][1]) or 1 for lines in outlines]) / 0.9
    if unit:
        heights[:] = np.median(heights)
    for row, (lane, lines, height) in enumerate(zip(lanes, outlines, heights, strict=True)):
        y = lines[-1][1]
        middle = np.median(y) if unit else (y.max() + y.min()) / 2
        for (samples, y), colour in zip(lines, (BEFORE, lane.colour)[-len(lines) :], strict=True):
            x = data.sample_axis.at(first + samples)
            axes.plot(x, (y - middle) / height - row, color=colour, linewidth=0.45, clip_on=False)
    axes.set_yticks(-np.arange(len(names)), names)
    bottom = 0.4 - max(len(names), 1) - 0.6 * bool(unit)
    top = max(0.5, axes.dataLim.y1)
    axes.set(xlabel=data.sample_axis.label, ylim=(min(bottom, axes.dataLim.y0), top))
    axes.set_xlim(*data.sample_axis.at([first, last]))
    axes.spines["left"].set_visible(False)
    axes.tick_params(left=False)
    if unit:
        power = 10 ** math.floor(math.log10(heights[0]))
        size = max(power * step for step in (1, 2, 5) if power * step <= heights[0])
        place, foot = axes.get_yaxis_transform(), axes.get_ylim()[0]
        ends = [foot, foot + size / heights[0]]
        axes.plot([1.008] * 2, ends, color=paper.ink, transform=place, clip_on=False)
        label = f"Bar: {brief(size, 1)} {unit}"
        paper.write(area.left + area.width, area.top + area.height - 0.5 * em, label, ha="right")


def _rows(workspace: Workspace, kind: str) -> list[int]:
    if run := workspace.run:
        return list(run.shown if kind == "traces" else run.result.kept_channels)
    return list(range(workspace.data.n_channels))


def _lanes(workspace: Workspace, kind: str, stretch: slice, ink: str) -> list[_Lane]:
    data, run, rows = workspace.data, workspace.run, _rows(workspace, kind)
    if run is None or kind == "channels":
        return [_Lane(data.channel_names[i], ink, data.read(i, stretch)) for i in rows]
    result = run.result
    if kind == "traces":
        return [_Lane(result.names[i], result.colours[i], result.sources[i, stretch]) for i in rows]
    before, after = (without_sources(result, removed) for removed in ((), run.removed))
    return [
        _Lane(data.channel_names[i], ink, after.read(i, stretch), before.read(i, stretch))
        for i in rows
    ]


def envelope_of(row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sample numbers and values of a line that keeps each stretch's lowest and highest value."""
    if len(row) <= 2 * TRACE_COLUMNS + 1:
        return np.arange(len(row)), np.nan_to_num(row.astype(float), posinf=0, neginf=0)
    starts = np.unique(np.linspace(0, len(row) - 1, TRACE_COLUMNS).astype(int))
    y = np.column_stack([np.fmin.reduceat(row, starts), np.fmax.reduceat(row, starts)])
    # Stretches are drawn up and down in turn, or joining them would fill the gaps between peaks.
    y[1::2] = y[1::2, ::-1]
    return np.repeat(starts, 2), np.nan_to_num(y.ravel().astype(float), posinf=0, neginf=0)
