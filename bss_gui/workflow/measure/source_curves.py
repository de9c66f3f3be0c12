"""The signatures of a separation, scaled for display in the window, the report and figures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bss_gui.core.result import Result
from bss_gui.methods.quantities.baseline import baseline_of
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.derived_maps import shares_of
from bss_gui.workflow.measure.curves import channel_positions, signal_title

Scale = Literal["data", "change", "peak"]
MAX_PUREST_VOXELS = 200
# If the fit did not record a source's purest voxels, they are the best 2% of a sample of this size.
SAMPLE_VOXELS = 10_000


@dataclass(frozen=True, eq=False)
class SourceCurves:
    """One curve for each source, with an optional uncertainty band from `low` to `high`.

    `x` has a value for each kept channel, and the other arrays are shaped (kept channels, sources).
    """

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
    """Scale each signature to the signal of its source's purest voxels.

    Args:
        result: A separation. If its model is nonlinear, there are no curves and None is returned.
        scale: "data" for the data's units, "change" to subtract each curve's baseline from that,
            or "peak" for a peak of 1.
        trial: Signatures that the user is editing. They are drawn instead of the result's, within
            the result's bands.
    """
    mixing, data, gains = result.mixing, result.prepared, result.corrections.gains
    if mixing is None:
        return None
    abundances = np.ones(mixing.shape[1])
    band, band_label = None, ""
    if result.fit.model.gives_abundances:
        abundances, band = _purest_voxel_statistics(result, mixing)
        band_label = "middle half of the purest voxels"
    if (refits := result.repeatability) and refits.low is not None:
        band, band_label = np.array([refits.low, refits.high]), "range over repeated fits"
    if trial is not None and trial.shape != mixing.shape:
        abundances = np.full(trial.shape[1], np.median(abundances))
        band, band_label = None, ""
    factors = abundances if gains is None else abundances / gains[:, None]
    values = factors * (mixing if trial is None else trial)
    y_label = signal_title(data)
    if result.corrections.baseline_frames or scale == "change":
        y_label = y_label.replace("Signal", "Change in signal", 1)
    baselines = np.array([baseline_of(curve) for curve in values.T]) if scale == "change" else 0
    if scale == "peak":
        peaks = np.abs(values).max(0)
        peaks[peaks == 0] = 1
        factors, values = factors / peaks, values / peaks
        y_label = "Fraction of peak"
    low, high = (None, None) if band is None else factors * band - baselines
    x_label = data.axis.label if data.axis else "Channel"
    x = channel_positions(result.data)[result.kept_channels]
    return SourceCurves(x, x_label, y_label, values - baselines, low, high, band_label)


def _purest_voxel_statistics(result: Result, mixing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Summarise the voxels in which each source is purest.

    Their curves are first scaled to the signature, so that the quartiles show differences in shape
    and not in brightness. A signature outside the quartiles is extrapolated, as no voxel is pure.

    Returns:
        The median abundance of each source there, (sources,), and the lower and upper quartiles of
        the curves, (2, channels, sources).
    """
    abundances = result.sources.reshape(len(result.sources), -1)
    medians, band = np.ones(len(abundances)), np.array([mixing, mixing])
    for i, positions in enumerate(_purest_positions(result, abundances)):
        curves, signature = result.prepared.samples(positions, float), mixing[:, i]
        scales = signature @ curves / (signature @ signature or 1)
        usable = np.isfinite(scales) & (scales > 0) & (abundances[i, positions] > 0)
        if usable.any():
            medians[i] = np.median(abundances[i, positions[usable]])
            band[:, :, i] = np.quantile(curves[:, usable] / scales[usable], [0.25, 0.75], axis=1)
    return medians, band


def _purest_positions(result: Result, abundances: np.ndarray) -> list[np.ndarray]:
    """For each source, the flat positions of the voxels in which it is purest."""
    if result.fit.defining_samples:
        return [positions[:MAX_PUREST_VOXELS] for positions in result.fit.defining_samples]
    sample = spread_positions(result.subject, abundances.shape[1], SAMPLE_VOXELS)
    # Dim voxels can look pure by chance, so the score includes the abundance as well as the purity.
    scores = abundances[:, sample] * shares_of(abundances[:, sample], result.mixing) ** 4
    return [sample[np.argsort(-score)[: len(sample) // 50 + 1]] for score in scores]
