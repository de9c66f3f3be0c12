"""The diagrams on the manual's method pages, computed from the built-in examples."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

import bss_gui

WIDTH_INCHES, DOTS_PER_INCH = 9, 110


def _new_figure(height_inches: float) -> Figure:
    return Figure((WIDTH_INCHES, height_inches), DOTS_PER_INCH, layout="constrained")


def _show_image(axes: Axes, image: np.ndarray, title: str, **style: object) -> None:
    axes.imshow(image, **({"cmap": "gray", "vmin": 0} | style))
    axes.set_title(title, fontsize=11)
    axes.set_axis_off()


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.set_title(title, fontsize=11)
    axes.spines[["top", "right"]].set_visible(False)


def mixing_idea() -> Figure:
    """The frames of a series, and the maps and curves that they are separated into."""
    data = bss_gui.example("perfusion")
    result, times = bss_gui.separate(data), data.axis.values
    figure = _new_figure(4.6)
    top, bottom = figure.subfigures(2)
    top.suptitle("What you acquire: the channels", fontweight="bold")
    for axes, frame in zip(top.subplots(1, 4), (0, 4, 11, 23), strict=True):
        _show_image(axes, data.values[frame], f"{times[frame]:.0f} s", vmax=data.values.max())
    bottom.suptitle(
        "What the program finds: a map and a signature for each source", fontweight="bold"
    )
    *maps, curves = bottom.subplots(1, 4)
    for i, axes in enumerate(maps):
        _show_image(axes, result.sources[i], result.names[i])
        axes.title.set_color(result.colours[i])
        curves.plot(times, result.mixing[:, i], color=result.colours[i], linewidth=2)
    _label(curves, "Signatures", "Time (s)", "Weight")
    return figure


def camns_idea() -> Figure:
    """The voxels of a series fill a triangle whose corners are the signatures."""
    data = bss_gui.example("perfusion")
    result = bss_gui.separate(data)
    voxels = data.values[:, data.truth.sum(0) > 0.7][:, ::2]
    frames = [0, 23]
    points, corners = (100 * each[frames] / each.sum(0) for each in (voxels, result.mixing))
    figure = _new_figure(3.6)
    curves, scatter = figure.subplots(1, 2)
    curves.plot(data.axis.values, 100 * (voxels / voxels.sum(0))[:, ::60], "0.75", linewidth=0.5)
    scatter.scatter(*points, s=3, color="0.4", alpha=0.3, linewidths=0)
    scatter.fill(*corners, fill=False, edgecolor="0.2")
    for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True)):
        signature = 100 * result.mixing[:, i] / result.mixing[:, i].sum()
        curves.plot(data.axis.values, signature, color=colour, linewidth=2.5)
        scatter.scatter(*corners[:, i], s=110, color=colour, edgecolor="k", zorder=3, label=name)
    early, late = (f"Signal at {data.axis.values[frame]:.0f} s (%)" for frame in frames)
    _label(curves, "Voxel curves (grey) and signatures", "Time (s)", "Signal (% of curve's sum)")
    _label(scatter, "The same voxels as points", early, late)
    scatter.legend(frameon=False)
    return figure


def tissues_idea() -> Figure:
    """Two contrasts of an exam, their joint intensities, and the classes that are found in them."""
    data = bss_gui.example("exam")
    result = bss_gui.separate(data)
    labels = np.where(result.sources.any(0), result.sources.argmax(0) + 1, 0)
    gadolinium, flair = np.nan_to_num(result.prepared.values[[1, 3]])
    palette = ListedColormap(["black", *result.colours])
    by_class = {"cmap": palette, "vmin": 0, "vmax": len(result.colours)}
    shown = int((flair > np.percentile(flair, 99.5)).sum((1, 2)).argmax())
    inside = labels[shown] > 0
    figure = _new_figure(2.9)
    first, second, scatter, classes = figure.subplots(1, 4, width_ratios=[1, 1, 1.3, 1])
    _show_image(first, gadolinium[shown], "T1w with gadolinium")
    _show_image(second, flair[shown], "FLAIR")
    points = gadolinium[shown][inside], flair[shown][inside]
    scatter.scatter(*points, c=labels[shown][inside], s=3, linewidths=0, **by_class)
    _label(scatter, "One point per voxel", "T1w with gadolinium", "FLAIR")
    _show_image(classes, labels[shown], "Classes", interpolation="nearest", **by_class)
    return figure


def mcca_idea() -> Figure:
    """Mixtures are correlated with each other at some delays, and separated sources at none."""
    data = bss_gui.example("eeg")
    result = bss_gui.separate(data, "mcca")
    lags, shown = np.arange(33), slice(500)
    milliseconds = 1000 * np.arange(shown.stop) / data.sample_rate
    pairs = {"channels": data.values[[4, 8]], "sources": result.sources[[1, 2]]}
    figure = _new_figure(4.2)
    rows = figure.subplots(2, 2, width_ratios=[1.6, 1], sharex="col", sharey="col")
    for (traces, correlation), (name, pair) in zip(rows, pairs.items(), strict=True):
        first, second = (pair - pair.mean(1, keepdims=True)) / pair.std(1, keepdims=True)
        traces.plot(milliseconds, first[shown] + 3, milliseconds, second[shown] - 3, linewidth=1)
        traces.set_yticks([])
        correlation.axhline(0, color="0.8", linewidth=1)
        lagged = [np.mean(first * np.roll(second, lag)) for lag in lags]
        correlation.plot(milliseconds[lags], lagged, color="k")
        _label(traces, f"Two {name}", "Time (ms)", "")
        _label(correlation, "Correlation between them", "Lag (ms)", "")
    return figure


def draw_illustrations(folder: Path) -> None:
    for draw in (mixing_idea, camns_idea, tissues_idea, mcca_idea):
        draw().savefig(folder / f"{draw.__name__.replace('_', '-')}.png")
