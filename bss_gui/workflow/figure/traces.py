"""Draws a recording as stacked traces: its sources, or its channels before and after cleaning."""

import math
from dataclasses import dataclass

import numpy as np

from bss_gui.core.formatting import format_number
from bss_gui.workflow.cleaning import channel_weights
from bss_gui.workflow.figure.canvas import POINTS_PER_MM, FigureCanvas, Rect, draw_legend
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.workspace import Workspace

ENVELOPE_BINS = 1000
TRACE_HEIGHTS = 1.2, 2.6  # The minimum and preferred height, in multiples of the font size.
MAX_PANEL_HEIGHT = 170 * POINTS_PER_MM  # Beyond this, the traces are compressed to fit on a page.
BEFORE_COLOUR = "#d55e00"


@dataclass(frozen=True, eq=False)
class _Trace:
    """One row of the panel. `before` holds the values before cleaning, if they are shown."""

    name: str
    colour: str
    values: np.ndarray
    before: np.ndarray | None = None


def traces_height(workspace: Workspace, kind: str, font_size: float) -> float:
    count = _trace_count(workspace, kind)
    minimum, preferred = (count * height * font_size for height in TRACE_HEIGHTS)
    return (
        min(max(MAX_PANEL_HEIGHT, minimum), preferred)
        + (4.6 if kind == "cleaned" else 3.2) * font_size
    )


def draw_traces(
    canvas: FigureCanvas, area: Rect, workspace: Workspace, layout: FigureLayout, kind: str
) -> None:
    """Draw the traces. Channels with the same unit share a scale bar; others are scaled singly."""
    data, em, end = workspace.inputs.corrected, canvas.font_size, workspace.data.n_samples - 1
    first, last = np.clip(layout.stretch or (0, end), 0, end).astype(int).tolist()
    # The saved range may lie beyond the end of this recording.
    first, last = (first, last) if last > first else (0, end)
    traces = _traces(workspace, kind, slice(first, last + 1), canvas.foreground)
    if kind == "cleaned":
        draw_legend(
            canvas, area.inset(left=em), [("Before", BEFORE_COLOUR), ("After", canvas.foreground)]
        )
        area = area.inset(top=1.4 * em)
    units = set(data.channel_units)
    unit = units.pop() if len(units) == 1 and kind != "traces" else ""
    names = [canvas.elide(trace.name, area.width / 4) for trace in traces]
    margin = max(map(canvas.text_width, names), default=0) + em
    axes = canvas.axes(area.inset(left=margin, right=1.5 * em, bottom=2.9 * em))
    envelopes = [
        [min_max_envelope(row) for row in (trace.before, trace.values) if row is not None]
        for trace in traces
    ]
    heights = np.array([np.ptp(lines[0][1]) or 1 for lines in envelopes]) / 0.9
    if unit:
        heights[:] = np.median(heights)
    for row, (trace, lines, height) in enumerate(zip(traces, envelopes, heights, strict=True)):
        y = lines[-1][1]
        middle = np.median(y) if unit else (y.max() + y.min()) / 2
        for (samples, y), colour in zip(
            lines, (BEFORE_COLOUR, trace.colour)[-len(lines) :], strict=True
        ):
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
        transform, bar_bottom = axes.get_yaxis_transform(), axes.get_ylim()[0]
        ends = [bar_bottom, bar_bottom + size / heights[0]]
        axes.plot([1.008] * 2, ends, color=canvas.foreground, transform=transform, clip_on=False)
        label = f"Bar: {format_number(size, 1)} {unit}"
        canvas.write(area.left + area.width, area.top + area.height - 0.5 * em, label, ha="right")


def _trace_count(workspace: Workspace, kind: str) -> int:
    run = workspace.run
    return len(run.shown) if run and kind == "traces" else workspace.inputs.corrected.n_channels


def _traces(workspace: Workspace, kind: str, samples: slice, colour: str) -> list[_Trace]:
    """The sources for the kind "traces", and otherwise the corrected channels."""
    data, run = workspace.inputs.corrected, workspace.run
    if run and kind == "traces":
        result = run.result
        return [
            _Trace(result.names[i], result.colours[i], result.sources[i, samples])
            for i in run.shown
        ]
    names, values = data.channel_names, data.read(slice(None), samples)
    if run is None or kind == "channels":
        return [_Trace(name, colour, row) for name, row in zip(names, values, strict=True)]
    weights = channel_weights(run.result, run.removed).astype(values.dtype)
    cleaned = values - weights @ run.result.sources[list(run.removed), samples]
    return [_Trace(name, colour, cleaned[i], values[i]) for i, name in enumerate(names)]


def min_max_envelope(row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Decimate a signal for drawing, keeping the minimum and maximum of each bin.

    Returns the sample indices and the values, so that no spike is lost from the line.
    """
    if len(row) <= 2 * ENVELOPE_BINS + 1:
        return np.arange(len(row)), np.nan_to_num(row.astype(float), posinf=0, neginf=0)
    starts = np.unique(np.linspace(0, len(row) - 1, ENVELOPE_BINS).astype(int))
    y = np.column_stack([np.fmin.reduceat(row, starts), np.fmax.reduceat(row, starts)])
    # Bins are drawn alternately upwards and downwards, or the joins would fill the gaps between
    # peaks.
    y[1::2] = y[1::2, ::-1]
    return np.repeat(starts, 2), np.nan_to_num(y.ravel().astype(float), posinf=0, neginf=0)
