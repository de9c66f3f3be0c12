"""The sources as the figures of a report: PNG maps for images, and traces for signals."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape

import numpy as np

from bss_gui.core import rendering
from bss_gui.core.planes import Plane, acquired_normal, plane_of
from bss_gui.core.progress import Progress, tracked
from bss_gui.core.rendering import Levels
from bss_gui.core.result import Result
from bss_gui.workflow.report.charts import traces

LONGEST_SIDE = 768
MOST_SLICES = 3
MOST_MIXTURES = 8
CLOSE_UP_SAMPLES = 1600


def map_figures(result: Result, shown: list[int], progress: Progress) -> str:
    planes = _planes(result)
    step = -(-max(planes[0].shape) // LONGEST_SIDE)
    maps = np.stack([plane.cut(result.sources)[:, ::step, ::step] for plane in planes], 1)[shown]
    anatomy = np.array([_mean_image(result, plane, step) for plane in planes])
    levels = [rendering.levels_of(result.sources[i]) for i in shown]
    colours = [result.colours[i] for i in shown]
    grey_levels = rendering.levels_of(anatomy)
    grey = (255 * rendering.scaled(anatomy, grey_levels)).astype(np.uint8)
    figures = []
    for k, i in enumerate(tracked(shown, progress, "Drawing the maps")):
        stops = [f"#{bytes(stop).hex()}" for stop in rendering.ramp(colours[k])[::17]]
        picture = rendering.tinted(maps[k], colours[k], levels[k])
        figures.append(_figure(picture, planes[0], result.names[i], _colour_bar(stops, levels[k])))
    if len(shown) > 1:
        together = rendering.composite(maps, colours, levels)
        figures.append(_figure(together, planes[0], "Composite", ""))
    grey_bar = _colour_bar(["#000", "#fff"], grey_levels)
    figures.append(_figure(grey, planes[0], "Channel mean", grey_bar))
    roomy = len(planes) == 1 and len(figures) != 4 and len(figures) < 10
    columns = 3 if roomy else min(len(figures), 5)
    return (
        f'<div class="maps" style="--columns:{columns}">{"".join(figures)}</div>'
        f'<p class="note">{_slices_text(result, planes)}</p>'
    )


def trace_figures(result: Result, shown: list[int], progress: Progress) -> str:
    data = result.prepared
    axis = result.data.sample_axis
    labels = [result.names[i] for i in shown], [result.colours[i] for i in shown]

    progress(0, "Drawing the traces")
    parts = [traces(result.sources[shown], *labels, axis)]
    start = max((data.n_samples - CLOSE_UP_SAMPLES) // 2, 0)
    stop = start + CLOSE_UP_SAMPLES
    if data.n_samples > 2 * CLOSE_UP_SAMPLES:
        parts.append("<h3>Close-up</h3>")
        parts.append(traces(result.sources[shown, start:stop], *labels, axis, start))
    else:
        start, stop = 0, data.n_samples
    progress(0.7, "Drawing the traces")
    names = data.channel_names[:MOST_MIXTURES]
    some = f" (the first {len(names)} of {data.n_channels})" if data.n_channels > len(names) else ""
    mixtures = data.read(slice(len(names)), slice(start, stop))
    parts.append(f"<h3>Mixtures{some}</h3>")
    parts.append(traces(mixtures, names, ["#555c66"] * len(names), axis, start))
    return "".join(parts)


def _planes(result: Result) -> list[Plane]:
    """A few slices, spread over those that the fit looked at."""
    data, normal = result.data, acquired_normal(result.data)
    if normal is None:
        return [plane_of(data)]
    levels = np.arange(data.grid[normal])
    where = result.subject
    if where is not None and where.any():
        levels = levels[where.any(tuple(axis for axis in range(3) if axis != normal))]
    if len(levels) > MOST_SLICES:
        levels = levels[len(levels) * np.arange(1, MOST_SLICES + 1) // (MOST_SLICES + 1)]
    return [plane_of(data, normal, int(level)) for level in levels]


def _mean_image(result: Result, plane: Plane, step: int) -> np.ndarray:
    total = np.zeros(plane.shape, np.float32)[::step, ::step]
    for channel in range(result.data.n_channels):
        total += np.nan_to_num(plane.read(result.data, channel)[::step, ::step], posinf=0, neginf=0)
    return total / result.data.n_channels


def _slices_text(result: Result, planes: Sequence[Plane]) -> str:
    first, text = planes[0], ""
    if first.normal is not None and (count := result.data.grid[first.normal]) > 1:
        text = f"Slices {', '.join(str(plane.level + 1) for plane in planes)} of {count}. "
    if first.marks:
        top, left = first.marks[0], first.marks[2]
        text += f"{first.name} plane, with {top} at the top and {left} on the left. "
    return text + "Each map has its own scale."


def _figure(slices: np.ndarray, plane: Plane, title: str, key: str) -> str:
    from bss_gui.io.formats.pictures.writer import png_bytes

    png = png_bytes(np.concatenate(slices))
    height, width = np.multiply(plane.shape, plane.pixel_size)
    return (
        f'<figure><figcaption>{escape(title)}</figcaption><img alt="{escape(title)}" '
        f'style="aspect-ratio:{width / height / len(slices):.4f}" '
        f'src="data:image/png;base64,{b64encode(png).decode()}">{key}</figure>'
    )


def _colour_bar(stops: Sequence[str], levels: Levels) -> str:
    ends = "".join(f"<span>{float(f'{level:.3g}'):g}</span>" for level in levels)
    gradient = f"linear-gradient(90deg,{','.join(stops)})"
    return f'<div class="bar" style="background:{gradient}"></div><div class="ends">{ends}</div>'
