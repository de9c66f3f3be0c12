"""Each source's curve over the channels, as the window, the report and figures draw it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import baseline_of
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.measure.curves import channel_places, signal_title
from bss_gui.workflow.shares import shares_of

Scale = Literal["data", "change", "peak"]
SAMPLE_VOXELS = 10_000
PUREST_VOXELS = 200


@dataclass(frozen=True, eq=False)
class SourceCurves:
    """Curves and bands are (channels, n), over the channels of `result.prepared`."""

    x: np.ndarray
    x_label: str
    y_label: str
    values: np.ndarray
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    band_label: str = ""


def source_curves(
    result: Result, scale: Scale = "data", trial: np.ndarray | None = None
) -> SourceCurves | None:
    """The signatures, each as strong as its source is in its purest voxels. None if nonlinear.

    Args:
        result: A run.
        scale: "data" for the data's units, "change" to subtract each curve's baseline from that,
            or "peak" for a peak of 1.
        trial: Signatures to draw in place of the run's, within the run's bands.
    """
    mixing, data, gains = result.mixing, result.prepared, result.corrections.gains
    if mixing is None:
        return None
    sizes, band, band_label = np.ones(mixing.shape[1]), None, ""
    if result.fit.model.gives_amounts:
        sizes, band = _purest_curves(result, mixing)
        band_label = "middle half of the purest voxels"
    if refits := result.repeatability:
        band, band_label = np.array([refits.low, refits.high]), "range over repeated fits"
    if trial is not None and trial.shape != mixing.shape:
        sizes, band = np.full(trial.shape[1], np.median(sizes)), None
    units = sizes if gains is None else sizes / gains[:, None]
    values, title = units * (mixing if trial is None else trial), signal_title(data)
    if result.corrections.baseline_frames or scale == "change":
        title = title.replace("Signal", "Change in signal", 1)
    start = np.array([baseline_of(curve) for curve in values.T]) if scale == "change" else 0
    if scale == "peak":
        peaks = np.abs(values).max(0)
        units, values, title = (
            units / (peaks + (peaks == 0)),
            values / (peaks + (peaks == 0)),
            "Share of peak",
        )
    low, high = (None, None) if band is None else units * band - start
    x_label = data.axis.label if data.axis else "Channel"
    x = channel_places(result.data)[result.kept_channels]
    return SourceCurves(
        x, x_label, title, values - start, low, high, band_label * (band is not None)
    )


def _purest_curves(result: Result, mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each source's median amount in its purest voxels, and the quartiles of their curves.

    The curves are first scaled to the signature, so that the band shows shape and not brightness.
    A signature that leaves its band is extrapolated: no voxel holds that source alone.
    """
    amounts = result.sources.reshape(len(result.sources), -1)
    sizes, band = np.ones(len(amounts)), np.array([mixing, mixing])
    for i, positions in enumerate(_purest_positions(result, amounts)):
        curves, signature = result.prepared.samples(positions, float), mixing[:, i]
        lengths = signature @ curves / (signature @ signature or 1)
        usable = np.isfinite(lengths) & (lengths > 0) & (amounts[i, positions] > 0)
        if usable.any():
            sizes[i] = np.median(amounts[i, positions[usable]])
            band[:, :, i] = np.quantile(curves[:, usable] / lengths[usable], [0.25, 0.75], axis=1)
    return sizes, band


def _purest_positions(result: Result, amounts: np.ndarray) -> list[np.ndarray]:
    if result.fit.defining_samples:
        return [positions[:PUREST_VOXELS] for positions in result.fit.defining_samples]
    even = spread_positions(result.subject, amounts.shape[1], SAMPLE_VOXELS)
    # Dim voxels look pure by chance, so the amount counts too.
    merits = amounts[:, even] * shares_of(amounts[:, even], result.mixing) ** 4
    return [even[np.argsort(-merit)[: len(even) // 50 + 1]] for merit in merits]
