"""Draws a recording as stacked traces: its sources, or its channels before and after cleaning."""

import math
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from bss_gui.core.formatting import format_number
from bss_gui.core.progress import tracked
from bss_gui.core.rendering import ColourScale, round_limits
from bss_gui.core.sample_axis import SampleAxis
from bss_gui.workflow.cleaning import channel_weights
from bss_gui.workflow.figure.canvas import POINTS_PER_MM, FigureCanvas, Rect, draw_legend
from bss_gui.workflow.figure.images import COLOUR_BAR_HEIGHT, draw_colour_bar, scale_bar_length
from bss_gui.workflow.figure.layout import FigureLayout
from bss_gui.workflow.workspace import Workspace

ENVELOPE_BINS = 1000
TRACE_HEIGHTS = 1.2, 2.6  # The minimum and preferred height, in multiples of the font size.
MAX_PANEL_HEIGHT = 170 * POINTS_PER_MM  # Beyond this, the traces are compressed to fit on a page.
# This covers 256-channel EEG and 306-channel MEG. More traces would make a figure over a metre
# tall, so they are drawn as a heat map that fits on a page.
MAX_TRACES = 340
HEAT_MAP_NAME_SPACING = 3  # In multiples of the font size.
HEAT_MAP_GROUP = 32  # This many traces are decimated between reports of progress.
HEAT_MAP_LEVELS = 32  # More greys look the same, but triple the size of a noisy image's file.
VERSIONS, BEFORE_COLOUR = ("Before", "After"), "#d55e00"


@dataclass(frozen=True, eq=False)
class _Trace:
    """One row of the panel. `before` holds the values before cleaning, if they are shown."""

    name: str
    colour: str
    values: np.ndarray
    before: np.ndarray | None = None

    @property
    def versions(self) -> list[np.ndarray]:
        return [self.values] if self.before is None else [self.before, self.values]


def traces_height(workspace: Workspace, kind: str, font_size: float) -> float:
    count = _trace_count(workspace, kind)
    if count > MAX_TRACES:
        return MAX_PANEL_HEIGHT
    minimum, preferred = (count * height * font_size for height in TRACE_HEIGHTS)
    axis_and_legend = (4.6 if kind == "cleaned" else 3.2) * font_size
    return min(max(MAX_PANEL_HEIGHT, minimum), preferred) + axis_and_legend


def draw_traces(
    canvas: FigureCanvas, area: Rect, workspace: Workspace, layout: FigureLayout, kind: str
) -> None:
    """Draw the traces. Channels with the same unit share a scale; others are scaled singly."""
    data, end = workspace.inputs.corrected, workspace.data.n_samples - 1
    first, last = np.clip(layout.sample_range or (0, end), 0, end).astype(int).tolist()
    # The saved range may lie beyond the end of this recording.
    first, last = (first, last) if last > first else (0, end)
    traces = _traces(workspace, kind, slice(first, last + 1), canvas.foreground)
    units = set(data.channel_units)
    unit = units.pop() if len(units) == 1 and kind != "traces" else ""
    draw = _draw_heat_maps if len(traces) > MAX_TRACES else _draw_lines
    draw(canvas, area, traces, data.sample_axis, (first, last), unit)


def _draw_lines(
    canvas: FigureCanvas,
    area: Rect,
    traces: list[_Trace],
    axis: SampleAxis,
    span: tuple[int, int],
    unit: str,
) -> None:
    """Draw a line for each trace. `span` holds the indices of their first and last sample."""
    em = canvas.font_size
    if any(trace.before is not None for trace in traces):
        legend = list(zip(VERSIONS, (BEFORE_COLOUR, canvas.foreground), strict=True))
        draw_legend(canvas, area.inset(left=em), legend)
        area = area.inset(top=1.4 * em)
    axes = _named_axes(canvas, area, dict(enumerate(trace.name for trace in traces)), axis, span)
    envelopes = [[min_max_envelope(row) for row in trace.versions] for trace in traces]
    heights = np.array([np.ptp(lines[0][1]) or 1 for lines in envelopes]) / 0.9
    if unit:
        heights[:] = np.median(heights)
    for row, trace in enumerate(tracked(traces)):
        lines, y = envelopes[row], envelopes[row][-1][1]
        middle = np.median(y) if unit else (y.max() + y.min()) / 2
        for (samples, y), colour in zip(
            lines, (BEFORE_COLOUR, trace.colour)[-len(lines) :], strict=True
        ):
            x, y = axis.at(span[0] + samples), (y - middle) / heights[row] - row
            axes.plot(x, y, color=colour, linewidth=0.45, clip_on=False)
        canvas.add_checkpoint(axes)
    bottom = 0.4 - max(len(traces), 1) - (0.6 if unit else 0)  # The scale bar needs more room.
    axes.set_ylim(min(bottom, axes.dataLim.y0), max(0.5, axes.dataLim.y1))
    if unit:
        size = scale_bar_length(heights[0])
        transform, bar_bottom = axes.get_yaxis_transform(), axes.get_ylim()[0]
        ends = [bar_bottom, bar_bottom + size / heights[0]]
        axes.plot([1.008] * 2, ends, color=canvas.foreground, transform=transform, clip_on=False)
        label = f"Bar: {format_number(size, 1)} {unit}"
        canvas.write(area.left + area.width, area.top + area.height - 0.5 * em, label, ha="right")


def _draw_heat_maps(
    canvas: FigureCanvas,
    area: Rect,
    traces: list[_Trace],
    axis: SampleAxis,
    span: tuple[int, int],
    unit: str,
) -> None:
    """Draw each trace as a row of an image. Before and after cleaning are separate images."""
    em, count = canvas.font_size, len(traces)
    groups = [traces[start : start + HEAT_MAP_GROUP] for start in range(0, count, HEAT_MAP_GROUP)]
    deviations = [peak_deviations([trace.versions for trace in group]) for group in tracked(groups)]
    images = np.concatenate(deviations).swapaxes(0, 1)
    if not unit:
        peaks = np.abs(images[0]).max(1, keepdims=True)
        images /= np.where(peaks, peaks, 1)
    limit = float(np.median(np.abs(images[0]).max(1)) or np.abs(images).max() or 1)
    scale = ColourScale(round_limits((-limit, limit)))
    grey_step = 2 * limit / HEAT_MAP_LEVELS
    images = grey_step * np.rint(images / grey_step)
    height = (area.height - COLOUR_BAR_HEIGHT * em) / len(images)
    step = math.ceil(count * HEAT_MAP_NAME_SPACING * em / height)
    names = {row: traces[row].name for row in range(0, count, step)}
    for i, image in enumerate(images):
        cell = Rect(area.left, area.top + i * height, area.width, height)
        if len(images) > 1:
            canvas.write(cell.left + cell.width / 2, cell.top + em, VERSIONS[i], ha="center")
        axes = _named_axes(canvas, cell.inset(top=1.4 * em), names, axis, span)
        left, right = axes.get_xlim()
        extent = (left, right, 0.5 - count, 0.5)
        axes.imshow(scale.paint(image), aspect="auto", extent=extent, interpolation="none")
    bar = Rect(area.left, area.top + len(images) * height + 0.35 * em, area.width / 3, 0.6 * em)
    draw_colour_bar(canvas.axes(bar), scale, bar.width / em, is_overlay=False)
    canvas.write(bar.left + bar.width + em, bar.top + bar.height, unit or "Fraction of row's peak")


def _named_axes(
    canvas: FigureCanvas, area: Rect, names: dict[int, str], axis: SampleAxis, span: tuple[int, int]
) -> Axes:
    """Axes with time along the bottom. Row `i` lies at `y = -i`, and has `names[i]` on its left."""
    em = canvas.font_size
    labels = {row: canvas.elide(name, area.width / 4) for row, name in names.items()}
    margin = max(map(canvas.text_width, labels.values()), default=0) + em
    axes = canvas.axes(area.inset(left=margin, right=1.5 * em, bottom=2.9 * em))
    axes.set(xlabel=axis.label, xlim=tuple(axis.at(span)), yticks=[])
    axes.spines["left"].set_visible(False)
    # Plain text is several times cheaper than a tick, which is made of five artists.
    beside = offset_copy(axes.get_yaxis_transform(), canvas.figure, x=-em / 2, units="points")
    for row, label in labels.items():
        axes.text(0, -row, label, ha="right", va="center_baseline", transform=beside)
    return axes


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
    # Bins are drawn upwards and downwards in turn, or the joins would fill the gaps between peaks.
    y[1::2] = y[1::2, ::-1]
    return np.repeat(starts, 2), np.nan_to_num(y.ravel().astype(float), posinf=0, neginf=0)


def peak_deviations(signals: ArrayLike) -> np.ndarray:
    """Decimate signals (..., samples), keeping each bin's largest deviation from the baseline.

    A signal's baseline is the median of its bins' mid-ranges. Missing values give 0.
    """
    signals = np.asarray(signals)
    length = signals.shape[-1]
    starts = np.linspace(0, length, min(length, ENVELOPE_BINS), endpoint=False).astype(int)
    low, high = (
        extreme.reduceat(signals, starts, axis=-1).astype(float) for extreme in (np.fmin, np.fmax)
    )
    is_valid = np.isfinite(low) & np.isfinite(high)
    low, high = np.where(is_valid, low, np.nan), np.where(is_valid, high, np.nan)
    # Sorting puts NaN last. Unlike `nanmedian`, it is fast and accepts a signal with no values.
    middle = is_valid.sum(-1, keepdims=True) // 2
    baseline = np.take_along_axis(np.sort((low + high) / 2), middle, axis=-1)
    return np.nan_to_num(np.where(high - baseline > baseline - low, high, low) - baseline)
